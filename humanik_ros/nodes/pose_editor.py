"""The pose_editor node: a body and handles in, the edited body and its arm targets out."""

from functools import partial
from pathlib import Path

import numpy as np

from humanik_ros.body.anatomy import SIDES, TRACKED, Side
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Body
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.editing.editor import PoseEditor
from humanik_ros.editing.handles import Handle
from humanik_ros.editing.live_edit import LiveEdit
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.poses import to_poses
from humanik_ros.motion.reading import read_motion
from humanik_ros.motion.resampling import grounded
from humanik_ros.motion.scripted import scripted_poses
from humanik_ros.msg import ArmTarget, BodyState, Handles, JointHandle
from humanik_ros.nodes.publishing.body import BodyPublisher
from humanik_ros.nodes.publishing.interactive_markers import InteractiveMarkers
from humanik_ros.nodes.publishing.preview_deadman import PreviewDeadmen
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.parameters import EditorParameters
from humanik_ros.teleop.safety.live_base import LiveBase

_RATE = 60.0
_SILENCE = 0.5
"""Seconds without a live body, after which the editor says that it has stopped."""


class PoseEditorNode(BaseNode):
    """Edits `human/body` once that arrives, and until then a pose from a file or the script."""

    def __init__(self) -> None:
        super().__init__("pose_editor")
        parameters = self.read_parameters(EditorParameters)
        # First, so that RViz has its fixed frame while the model loads.
        self._output = BodyPublisher(self, "edited", graph.EDITED_TARGETS, parameters)
        self._edit = LiveEdit(PoseEditor(parameters.device, parameters.weights), _base(parameters))
        self._markers = InteractiveMarkers(self, self._edit, self._output.floor)
        self._deadmen = PreviewDeadmen(self) if parameters.joy else None
        self._heard: float | None = None
        self.listen(BodyState, "human/body", self._on_body)
        self._live = LiveBase()
        for side in SIDES:
            self.listen(ArmTarget, graph.TARGETS.format(side), partial(self._on_target, side))
        self.listen(Handles, "edited/handles", self._on_handles, RELIABLE)
        self.create_timer(1 / _RATE, self._publish)
        self.diagnose(self._describe, graph.EDITOR_STATUS)

    def _on_body(self, message: BodyState) -> None:
        self._edit.rebase(messages.read_body(message, self._edit.goal.skeleton))
        self._heard = self.now()

    def _on_target(self, side: Side, message: ArmTarget) -> None:
        stamp, source_stamp, target = messages.read_target(message)
        self._live.note(side, self.now(), source_stamp or stamp, target)

    def _on_handles(self, message: Handles) -> None:
        self._edit.request(
            [*map(_handle, message.handles)], message.mode or "local", message.frozen
        )

    def _publish(self) -> None:
        body, now = self._edit.advance(1 / _RATE), self.now()
        ends = to_poses(body.positions[TRACKED], body.rotations[TRACKED])
        self._output.publish(body, ends, *self._live.verdict(now, self._heard))
        self._markers.publish()
        if self._deadmen:
            self._deadmen.publish(messages.to_stamp(now))

    def _describe(self) -> tuple[str, dict[str, str]]:
        has_stopped = self._heard is not None and self.now() - self._heard > _SILENCE
        trouble = "human/body has stopped" if has_stopped else self._edit.goal.problem
        return trouble, {"handles": ", ".join(h.joint for h in self._edit.handles) or "none"}


def _base(parameters: EditorParameters) -> Body:
    if parameters.motion:
        motion = grounded(read_motion(Path(parameters.motion).expanduser()))
        if parameters.time > motion.times[-1]:
            raise HumanikError(f"the time is past the motion's end, at {motion.times[-1]:.2f} s")
        return motion[int(np.abs(motion.times - parameters.time).argmin())]
    poses = scripted_poses(np.array([parameters.time]), parameters.height)[0]
    return BodyTracker(Skeleton.from_height(parameters.height)).step(0.0, *poses)


def _handle(message: JointHandle) -> Handle:
    pose = messages.read(message.position, message.orientation)
    sight, gaze = ((v.x, v.y, v.z) for v in (message.look_at, message.gaze))
    return Handle(
        message.joint,
        pose[:3] if message.has_position else None,
        pose[3:] if message.has_orientation else None,
        sight if message.has_look_at else None,
        gaze if any(gaze) else Handle.gaze,
    )


NODE = PoseEditorNode
