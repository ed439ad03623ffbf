"""The browser page's 3D scene. It knows nothing of ROS."""

import io
from collections.abc import Mapping

import numpy as np
import trimesh
import viser
import yourdfpy
from viser.extras import ViserUrdf

from humanik_ros.body.anatomy import JOINT_NAMES, SIDES, TRACKED
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.drawing import body_capsules, swivel_circles
from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.poses import composed, to_poses
from humanik_ros.robot.description.placement import Box
from humanik_ros.robot.description.urdf import Description, resolve

_BLUE, _GREEN, _ORANGE = (96, 146, 212), (50, 200, 100), (255, 140, 25)
_WOOD = (158, 128, 92)
_WXYZ = [6, 3, 4, 5]
"""Where viser's quaternion w, x, y, z is in a pose."""


def set_pose(handle: viser.SceneNodeHandle, pose: Floats) -> None:
    """Put something in the scene at `pose` (7,) in its parent."""
    handle.position, handle.wxyz = pose[:3], pose[_WXYZ]


def get_pose(handle: viser.SceneNodeHandle) -> Floats:
    """The pose (7,) of something in the scene, in its parent."""
    pose = np.empty(7)
    pose[:3], pose[_WXYZ] = handle.position, handle.wxyz
    return pose


class Scene:
    """A floor, a person, a robot, its table and its hands' goals."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server, scene = server, server.scene
        camera = server.initial_camera
        camera.position, camera.look_at, camera.fov = (3.6, -0.5, 1.6), (0.2, 0.95, 0.88), 0.58
        scene.add_grid("/floor", 8, 8, cell_size=0.25, section_size=1.0, plane_opacity=0.0)
        self._roots = {
            name: scene.add_frame(f"/{name}", show_axes=False) for name in ("human", "robot")
        }
        self._joints = [scene.add_frame(f"/human/{name}", show_axes=False) for name in JOINT_NAMES]
        self._offsets: Floats | None = None
        self._robot: ViserUrdf | None = None
        self._urdf: yourdfpy.URDF | None = None
        self._table: list[Box] = []
        self._goals: dict[str, viser.FrameHandle] = {
            side: scene.add_frame(
                f"/robot/{side}_goal", axes_length=0.12, axes_radius=0.006, visible=False
            )
            for side in SIDES
        }

    def place(self, who: str, pose: Floats) -> None:
        """Put the "human"'s floor frame or the "robot"'s root at `pose`."""
        set_pose(self._roots[who], pose)

    def show_body(self, offsets: Floats, poses: Floats, flagged: Flags) -> None:
        """Draw the skeleton `offsets` with its joints at `poses` (22, 7), and flag any trackers."""
        if self._offsets is None or (offsets != self._offsets).any():
            self._build_body(Skeleton(offsets))
        circles = swivel_circles(poses[:, :3]).astype(np.float32)
        segments = np.stack([circles[:, :-1], circles[:, 1:]], axis=2).reshape(-1, 2, 3)
        with self._server.atomic():
            for handle, pose in zip(self._joints, poses, strict=True):
                set_pose(handle, pose)
            self._circles.points = segments
            for ball, flag in zip(self._trackers, flagged, strict=True):
                ball.color = _ORANGE if flag else _GREEN

    def load_robot(self, description: Description) -> None:
        """Replace the robot."""
        urdf = yourdfpy.URDF.load(
            io.BytesIO(description.with_file_meshes().encode()),
            filename_handler=lambda fname: str(resolve(fname, None)),
        )
        if self._robot:
            self._robot.remove()
        self._robot, self._urdf = ViserUrdf(self._server, urdf, root_node_name="/robot"), urdf

    def pose_robot(self, positions: Mapping[str, float]) -> None:
        """Move the robot's joints, by name."""
        if self._robot:
            names = self._robot.get_actuated_joint_names()
            with self._server.atomic():
                self._robot.update_cfg(np.array([positions.get(name, 0.0) for name in names]))

    def show_table(self, boxes: list[Box]) -> None:
        """Draw these boxes, in the frame of the robot's root."""
        if [np.r_[box].tolist() for box in boxes] == [np.r_[box].tolist() for box in self._table]:
            return
        self._table, scene = boxes, self._server.scene
        scene.remove_by_name("/robot/table")
        scene.add_frame("/robot/table", show_axes=False)
        for index, (pose, size) in enumerate(boxes):
            scene.add_box(f"/robot/table/{index}", _WOOD, size, position=pose[:3], wxyz=pose[_WXYZ])

    def show_goal(self, side: str, link: str, pose: Floats) -> None:
        """Draw axes at `pose` (7,) in the frame of `link`, where `pose_robot` last put that."""
        if not self._urdf or link not in self._urdf.link_map:
            self.hide_goal(side)
            return
        link_in_root = self._urdf.get_transform(link)
        pose = composed(to_poses(link_in_root[:3, 3], link_in_root[:3, :3]), pose)
        with self._server.atomic():
            set_pose(self._goals[side], pose)
            self._goals[side].visible = True

    def hide_goal(self, side: str) -> None:
        """Hide a hand's goal until it is next shown."""
        self._goals[side].visible = False

    def _build_body(self, skeleton: Skeleton) -> None:
        self._offsets, scene = skeleton.offsets, self._server.scene
        ball = trimesh.creation.icosphere(2).vertices
        for index, (joint, start, end, radius) in enumerate(body_capsules(skeleton)):
            points = np.vstack([start + radius * ball, end + radius * ball])
            name, mesh = f"/human/{JOINT_NAMES[joint]}/{index}", trimesh.convex.convex_hull(points)
            scene.add_mesh_simple(name, mesh.vertices, mesh.faces, color=_BLUE)
        self._circles = scene.add_line_segments(
            "/human/swivels", np.zeros((128, 2, 3)), _ORANGE, thickness=0.007
        )
        self._trackers = [
            scene.add_icosphere(f"/human/{JOINT_NAMES[joint]}/tracker", 0.045, _GREEN, opacity=0.6)
            for joint in TRACKED
        ]
