"""The editor's handles as interactive markers, which RViz and the browser page both drag."""

from typing import Any

import numpy as np
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    InteractiveMarkerPose,
    InteractiveMarkerUpdate,
    Marker,
    MenuEntry,
)
from visualization_msgs.srv import GetInteractiveMarkers

from humanik_ros.editing.posing import Posing
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.poses import to_poses
from humanik_ros.nodes import messages
from humanik_ros.nodes.base import RELIABLE, BaseNode
from humanik_ros.nodes.graph import GRIPS, PLACED_GRIPS, RELEASE, RELEASE_ALL, TURNED_GRIPS

_PERIOD = 0.05


class Grips:
    """An interactive marker server. ROS's own is not among the wheels, and ours never change."""

    def __init__(self, node: BaseNode, posing: Posing, frame: str) -> None:
        self._posing, self._frame = posing, frame
        self._update = InteractiveMarkerUpdate(
            server_id=node.get_name(), type=InteractiveMarkerUpdate.UPDATE
        )
        self._updates = node.create_publisher(InteractiveMarkerUpdate, f"{GRIPS}/update", RELIABLE)
        self._last = {joint: self._pose(joint) for joint in TURNED_GRIPS + PLACED_GRIPS}
        self._held = ""
        node.create_service(GetInteractiveMarkers, f"{GRIPS}/get_interactive_markers", self._list)
        node.listen(InteractiveMarkerFeedback, f"{GRIPS}/feedback", self._on_feedback, RELIABLE)
        node.create_timer(_PERIOD, self._publish)

    def _pose(self, joint: str) -> np.ndarray:
        return to_poses(*self._posing.grip(joint))

    def _placed(self, message: Any) -> Any:
        # Without a stamp, RViz keeps a marker in this frame, and reports a drag in it.
        message.header.frame_id = self._frame
        messages.write_pose(message.pose, self._last[message.name].tolist())
        return message

    def _list(self, _: Any, response: GetInteractiveMarkers.Response) -> Any:
        response.sequence_number = self._update.seq_num
        response.markers = [self._placed(_marker(joint)) for joint in self._last]
        return response

    def _publish(self) -> None:
        free = [joint for joint in self._last if joint != self._held]
        self._last |= {joint: self._pose(joint) for joint in free}
        if self._updates.get_subscription_count():
            self._update.seq_num += 1
            self._update.poses = [self._placed(InteractiveMarkerPose(name=joint)) for joint in free]
            self._updates.publish(self._update)

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        joint, event = feedback.marker_name, feedback.event_type
        if event == feedback.MENU_SELECT and feedback.menu_entry_id == RELEASE_ALL:
            self._posing.request([])
        elif joint not in self._last:
            raise HumanikError(f"there is no marker {joint!r}; there are {', '.join(self._last)}")
        elif event == feedback.MENU_SELECT:
            self._posing.release(joint)
        elif event in (feedback.MOUSE_DOWN, feedback.MOUSE_UP):
            self._held = joint if event == feedback.MOUSE_DOWN else ""
        elif event == feedback.POSE_UPDATE:
            self._drag(joint, feedback)

    def _drag(self, joint: str, feedback: InteractiveMarkerFeedback) -> None:
        """Moving a marker holds its joint's position, and turning it holds its orientation."""
        if feedback.header.frame_id != self._frame:
            raise HumanikError(f"a drag must be in {self._frame}, not {feedback.header.frame_id!r}")
        pose, last = messages.read_pose(feedback.pose), self._last[joint]
        has_moved = not np.linalg.norm(pose[:3] - last[:3]) < 1e-4
        has_turned = joint in TURNED_GRIPS and not abs(pose[3:] @ last[3:]) > 1 - 1e-5
        if has_moved or has_turned:
            self._posing.drag(
                joint, pose[:3] if has_moved else None, pose[3:] if has_turned else None
            )
            self._last[joint] = self._pose(joint)


def _marker(joint: str) -> InteractiveMarker:
    """A ball to drag across the view, with a menu. The ends also get rings to turn."""
    ball = Marker(type=Marker.SPHERE)
    ball.scale.x = ball.scale.y = ball.scale.z = 0.13 if joint in TURNED_GRIPS else 0.11
    ball.color.r, ball.color.g, ball.color.b, ball.color.a = 1.0, 0.8, 0.1, 0.6
    control = InteractiveMarkerControl
    controls = [
        control(name="move", interaction_mode=control.MOVE_3D, always_visible=True, markers=[ball])
    ]
    for axis in "xyz" if joint in TURNED_GRIPS else "":
        controls.append(control(name=f"turn_{axis}", interaction_mode=control.ROTATE_AXIS))
        controls[-1].orientation.w = 0.5**0.5
        setattr(controls[-1].orientation, axis, 0.5**0.5)
    menu = [MenuEntry(id=RELEASE, title="Release"), MenuEntry(id=RELEASE_ALL, title="Release all")]
    return InteractiveMarker(name=joint, scale=0.22, controls=controls, menu_entries=menu)
