"""The viewer node: the body, the robot, its goals and the status, on a browser page."""

from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.body.anatomy import SIDES
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.msg import BodyState, TeleopStatus
from humanik_ros.nodes.page.gizmos import Gizmos
from humanik_ros.nodes.page.panel import Panel
from humanik_ros.nodes.page.private_server import PrivateServer
from humanik_ros.nodes.page.scene import Scene
from humanik_ros.nodes.page.thread import PageThread
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import LATCHED, BaseNode
from humanik_ros.nodes.runtime.meter import figures
from humanik_ros.nodes.runtime.parameters import ViewerParameters
from humanik_ros.robot.description.placement import Box
from humanik_ros.robot.description.urdf import Description

_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_FRAME_RATE = 30


class Viewer(BaseNode):
    """Keeps the newest of each message, and draws them while a browser is open.

    Every callback runs on the server's thread, which alone touches the page and the state here.
    """

    def __init__(self) -> None:
        super().__init__("viewer")
        parameters = self.read_parameters(ViewerParameters)
        self._server = PrivateServer(parameters.host, parameters.port)
        self._body: BodyState | None = None
        self._joints: dict[str, float] = {}
        self._static: dict[str, np.ndarray] = {}
        self._goals: dict[str, tuple[float, str, Floats]] = {}
        self._root = self._floor = ""
        page = PageThread(self, self._server)
        page.call(self._build)
        page.listen(BodyState, "human/body", self._on_body)
        page.listen(JointState, "joint_states", self._on_joints)
        page.listen(String, "robot_description", self._on_description, LATCHED)
        page.listen(TFMessage, "/tf_static", self._on_static, _STATIC)
        page.listen(MarkerArray, graph.ROBOT_MARKERS, self._on_markers)
        page.listen(TeleopStatus, "teleop_status", self._on_status)
        page.listen(DiagnosticStatus, graph.TRACKER_STATUS, self._on_tracker)
        for side in SIDES:
            page.listen(PoseStamped, graph.HAND_GOALS.format(side), partial(self._on_goal, side))
        self._gizmos = Gizmos(self, page, self._server)
        page.repeat(1 / _FRAME_RATE, self._draw)
        self.get_logger().info(f"Open http://{parameters.host}:{self._server.get_port()}")

    def _build(self) -> None:
        gui = self._server.gui
        gui.configure_theme(show_share_button=False, show_logo=False)
        self._scene, self._panel, self._html = Scene(self._server), Panel(), gui.add_html("")

    def _on_body(self, message: BodyState) -> None:
        self._body = message
        if message.header.frame_id != self._floor:
            self._floor = message.header.frame_id
            self._on_static(TFMessage())

    def _on_joints(self, message: JointState) -> None:
        self._joints.update(
            (n, q) for n, q in zip(message.name, message.position, strict=False) if np.isfinite(q)
        )

    def _on_goal(self, side: str, message: PoseStamped) -> None:
        pose = messages.read_valid_pose(message.pose, graph.HAND_GOALS.format(side))
        link = message.header.frame_id.removeprefix(graph.PREVIEW_FRAMES)
        self._goals[side] = self.now(), link, pose

    def _on_description(self, message: String) -> None:
        description = Description(message.data)
        self._scene.load_robot(description)
        self._root = description.root
        self._on_static(TFMessage())

    def _on_static(self, message: TFMessage) -> None:
        for entry in message.transforms:
            position, rotation = entry.transform.translation, entry.transform.rotation
            self._static[entry.child_frame_id] = messages.read(position, rotation)
        prefixes = graph.DISPLAY_FRAMES, graph.PREVIEW_FRAMES, ""
        origins = [prefix + graph.ROBOT_ORIGIN for prefix in prefixes]
        for who, frames in (("human", [self._floor]), ("robot", [*origins, self._root])):
            if found := [frame for frame in frames if frame in self._static]:
                self._scene.place(who, self._static[found[0]])

    def _on_markers(self, message: MarkerArray) -> None:
        cubes = [marker for marker in message.markers if marker.type == Marker.CUBE]
        poses = [messages.read_valid_pose(cube.pose, graph.ROBOT_MARKERS) for cube in cubes]
        sizes = [np.array([cube.scale.x, cube.scale.y, cube.scale.z]) for cube in cubes]
        self._scene.show_table([*map(Box, poses, sizes)])

    def _on_tracker(self, status: DiagnosticStatus) -> None:
        troubles = [] if status.level == DiagnosticStatus.OK else [status.message]
        facts = [f"{entry.key} {entry.value}" for entry in status.values]
        node = status.name.rpartition("/")[2]
        self._panel.note(graph.TRACKER_STATUS, node, self.now(), facts, troubles)

    def _on_status(self, status: TeleopStatus) -> None:
        facts = [f"output {status.output}"]
        facts += [" ".join(figure) for figure in figures(status.rate, status.latency).items()]
        facts += [f"{g.name} {g.phase}{g.reason and f' ({g.reason})'}" for g in status.groups]
        self._panel.note("teleop_status", "retargeter", self.now(), facts, status.advice)

    def _draw(self) -> None:
        if not self._server.get_clients():
            return
        self._html.content = self._panel.html(self.now())
        self._scene.pose_robot(self._joints)
        for side, (heard, link, pose) in self._goals.items():
            if 0 <= self.now() - heard < graph.GOAL_SILENCE:
                self._scene.show_goal(side, link, pose)
            else:
                self._scene.hide_goal(side)
        if body := self._body:
            poses = np.array([messages.read_pose(joint) for joint in body.joints])
            flagged = np.logical_or(body.estimated, body.missed)
            try:
                self._scene.show_body(np.reshape(body.offsets, (-1, 3)), poses, flagged)
            except HumanikError as error:
                self.warn(f"Dropped a body: {error}")

    def destroy_node(self) -> None:
        """Close the page's server. That can take seconds, so it waits until after any brake."""
        self._server.stop()
        super().destroy_node()


NODE = Viewer
