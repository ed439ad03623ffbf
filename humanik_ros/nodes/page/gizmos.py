"""The editor's markers on the browser page: a client of `InteractiveMarkers`, as RViz is."""

import viser
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import InteractiveMarkerUpdate

from humanik_ros.nodes.page.scene import get_pose, set_pose
from humanik_ros.nodes.page.thread import PageThread
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode

_EVENTS = {"start": Feedback.MOUSE_DOWN, "update": Feedback.POSE_UPDATE, "end": Feedback.MOUSE_UP}


class Gizmos:
    """Shows nothing until an editor is heard."""

    def __init__(self, node: BaseNode, page: PageThread, server: viser.ViserServer) -> None:
        self._server, self._frame, self._dragged = server, "", ""
        self._gizmos: dict[str, viser.TransformControlsHandle] = {}
        self._feedback = node.create_publisher(Feedback, graph.MARKER_FEEDBACK, RELIABLE)
        page.listen(InteractiveMarkerUpdate, graph.MARKER_POSES, self._on_update)

    def _on_update(self, update: InteractiveMarkerUpdate) -> None:
        for marker in update.poses:
            self._frame, pose = marker.header.frame_id, messages.read_pose(marker.pose)
            if marker.name != self._dragged:
                set_pose(self._gizmos.get(marker.name) or self._added(marker.name), pose)

    def _added(self, joint: str) -> viser.TransformControlsHandle:
        if not self._gizmos:
            release = Feedback(event_type=Feedback.MENU_SELECT, menu_entry_id=graph.RELEASE_ALL)
            self._server.gui.add_button("Release all").on_click(
                lambda _: self._feedback.publish(release)
            )
        turns = joint in graph.ROTATABLE_JOINTS
        self._gizmos[joint] = gizmo = self._server.scene.add_transform_controls(
            f"/human/marker_{joint}",
            0.2 if turns else 0.1,
            disable_rotations=not turns,
            depth_test=False,
        )

        # viser calls a coroutine in the order of the events, but a plain function from any thread.
        @gizmo.on_update
        async def _(event: viser.TransformControlsEvent) -> None:
            self._dragged = "" if event.phase == "end" else joint
            feedback = Feedback(marker_name=joint, event_type=_EVENTS[event.phase])
            feedback.header.frame_id = self._frame
            messages.write_pose(feedback.pose, get_pose(gizmo).tolist())
            self._feedback.publish(feedback)

        return gizmo
