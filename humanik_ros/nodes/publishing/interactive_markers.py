"""The editor's handles as interactive markers, which RViz and the browser page both drag."""

from typing import Any

import numpy as np
from tf2_msgs.msg import TFMessage
from visualization_msgs import msg as viz
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.srv import GetInteractiveMarkers

from humanik_ros.editing.live_edit import LiveEdit
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import IDENTITY, composed, inverted, to_poses
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode

_JOINTS = graph.ROTATABLE_JOINTS + graph.POSITION_ONLY_JOINTS
_LIST_SERVICE = f"{graph.MARKERS}/get_interactive_markers"
_BALL_RADII = {
    "head": 0.14,
    "pelvis": 0.16,
    "knee": 0.085,
    "ankle": 0.07,
    "elbow": 0.06,
    "wrist": 0.065,
}
"""Metres. RViz picks whatever is in front, so each ball has to stand out of the body."""


class InteractiveMarkers:
    """An interactive marker server. ROS's own is not among the wheels, and our markers are fixed.

    RViz reads one update a frame, and resets the markers when it falls behind. So each marker moves
    with a TF frame of its own, which is still during a drag, and an update follows only a drag.
    """

    def __init__(self, node: BaseNode, edit: LiveEdit, floor: str) -> None:
        self._node, self._edit, self._floor = node, edit, floor
        self._last = {joint: self._pose(joint) for joint in _JOINTS}
        # A marker's frame, in the floor's; and where in that frame the last drag has left it.
        self._frames, self._offsets = dict(self._last), dict.fromkeys(_JOINTS, IDENTITY)
        self._dragged = ""
        update = viz.InteractiveMarkerUpdate
        self._update = update(server_id=node.get_name(), type=update.UPDATE)
        self._poses_message = update(server_id=node.get_name(), type=update.UPDATE)
        self._tf_message = messages.tf_message((floor, _frame(j), IDENTITY) for j in _JOINTS)
        self._updates = node.create_publisher(update, f"{graph.MARKERS}/update", RELIABLE)
        self._poses = node.create_publisher(update, graph.MARKER_POSES, RELIABLE)
        self._tf = node.create_publisher(TFMessage, "/tf", RELIABLE)
        node.create_service(GetInteractiveMarkers, _LIST_SERVICE, self._list)
        node.listen(Feedback, graph.MARKER_FEEDBACK, self._on_feedback, RELIABLE)
        node.create_timer(0.05, self._publish_poses)

    def publish(self) -> None:
        """Move each marker that is not being dragged to its handle, or else to its joint."""
        for joint in (joint for joint in _JOINTS if joint != self._dragged):
            self._last[joint] = self._frames[joint] = pose = self._pose(joint)
            if self._offsets[joint] is not IDENTITY:
                self._frames[joint] = composed(pose, inverted(self._offsets[joint]))
        if self._tf.get_subscription_count():
            stamp = self._node.get_clock().now().to_msg()
            poses = [pose.tolist() for pose in self._frames.values()]
            messages.write_transforms(self._tf_message, stamp, poses)
            self._tf.publish(self._tf_message)

    def _pose(self, joint: str) -> Floats:
        return to_poses(*self._edit.handle_pose(joint))

    def _in_own_frame(self, message: Any) -> Any:
        return _with_pose(message, _frame(message.name), self._offsets[message.name])

    def _list(self, _: Any, response: GetInteractiveMarkers.Response) -> Any:
        response.sequence_number = self._update.seq_num
        response.markers = [self._in_own_frame(_marker(joint)) for joint in _JOINTS]
        return response

    def _publish_poses(self) -> None:
        if self._poses.get_subscription_count():
            self._poses_message.poses = [
                _with_pose(viz.InteractiveMarkerPose(name=joint), self._floor, pose)
                for joint, pose in self._last.items()
                if joint != self._dragged
            ]
            self._poses.publish(self._poses_message)

    def _on_feedback(self, feedback: Feedback) -> None:
        joint, event = feedback.marker_name, feedback.event_type
        if event == feedback.MENU_SELECT and feedback.menu_entry_id == graph.RELEASE_ALL:
            self._edit.request([])
        elif joint not in self._last:
            raise HumanikError(f"there is no marker {joint!r}; there are {', '.join(self._last)}")
        elif event == feedback.MENU_SELECT:
            self._edit.release(joint)
        elif event == feedback.MOUSE_DOWN:
            self._dragged = joint
        elif event == feedback.MOUSE_UP:
            self._dragged = ""
            self._update.seq_num += 1
            self._update.poses = [self._in_own_frame(viz.InteractiveMarkerPose(name=joint))]
            self._updates.publish(self._update)
        elif event == feedback.POSE_UPDATE:
            self._drag(joint, feedback)

    def _drag(self, joint: str, feedback: Feedback) -> None:
        """Moving a marker holds its joint's position, and turning it holds its orientation."""
        frame, pose = feedback.header.frame_id, messages.read_valid_pose(feedback.pose, "a drag")
        pose[3:], last = unit(pose[3:]), self._last[joint]
        if frame == _frame(joint):
            self._offsets[joint] = pose
            pose = composed(self._frames[joint], pose)
        elif frame != self._floor:
            raise HumanikError(f"a drag must be in {_frame(joint)} or {self._floor}, not {frame!r}")
        has_moved = not np.linalg.norm(pose[:3] - last[:3]) < 1e-4
        has_turned = joint in graph.ROTATABLE_JOINTS and not abs(pose[3:] @ last[3:]) > 1 - 1e-5
        if has_moved or has_turned:
            self._edit.drag(
                joint, pose[:3] if has_moved else None, pose[3:] if has_turned else None
            )
            self._last[joint] = self._pose(joint)


def _frame(joint: str) -> str:
    return f"{graph.MARKERS}/{joint}"


def _with_pose(message: Any, frame: str, pose: Floats) -> Any:
    # Without a stamp, RViz moves a marker with its frame, and reports a drag in that.
    message.header.frame_id = frame
    messages.write_pose(message.pose, pose.tolist())
    return message


def _marker(joint: str) -> viz.InteractiveMarker:
    """A ball to drag across the view, with a menu. The ends also get rings to turn."""
    ball, radius = viz.Marker(type=viz.Marker.SPHERE), _BALL_RADII[joint.split("_")[-1]]
    ball.scale.x = ball.scale.y = ball.scale.z = 2 * radius
    ball.color.r, ball.color.g, ball.color.b, ball.color.a = 1.0, 0.8, 0.1, 0.4
    control = viz.InteractiveMarkerControl
    # In a frame that is turned, RViz's MOVE_3D drags across the wrong plane.
    move = control(name="move", interaction_mode=control.MOVE_PLANE, markers=[ball])
    move.orientation_mode, move.always_visible = control.VIEW_FACING, True
    controls = [move]
    for axis in "xyz" if joint in graph.ROTATABLE_JOINTS else "":
        controls.append(control(name=f"turn_{axis}", interaction_mode=control.ROTATE_AXIS))
        controls[-1].orientation.w = 0.5**0.5
        setattr(controls[-1].orientation, axis, 0.5**0.5)
    titles = {graph.RELEASE: "Release", graph.RELEASE_ALL: "Release all"}
    menu = [viz.MenuEntry(id=entry, title=title) for entry, title in titles.items()]
    # The scale is the rings' inner diameter.
    return viz.InteractiveMarker(
        name=joint, scale=2 * radius + 0.08, controls=controls, menu_entries=menu
    )
