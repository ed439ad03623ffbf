"""The pose_player node: a recorded or scripted head and hands, in a headset's place."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped

from humanik_ros.devices.source import POSE_TOPICS, Source
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.formats import CAPTURES, format_of
from humanik_ros.motion.reading import naming, read_motion
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.motion.resampling import grounded, resampled
from humanik_ros.motion.scripted import DURATION, scripted_poses
from humanik_ros.nodes.publishing.preview_deadman import PreviewDeadmen
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.parameters import PlayerParameters


class PosePlayer(BaseNode):
    """Plays in real time: a late tick skips frames, as a headset's would."""

    def __init__(self) -> None:
        super().__init__("pose_player")
        self._settings = parameters = self.read_parameters(PlayerParameters)
        self._count, self._poses_in = _frames(parameters)
        self._poses = [self.create_publisher(PoseStamped, topic, RELIABLE) for topic in POSE_TOPICS]
        self._deadmen = PreviewDeadmen(self) if parameters.joy else None
        self._message = PoseStamped()
        self._message.header.frame_id = "human/floor"
        self._start, self._frame = 0.0, -1
        self.create_timer(1 / parameters.rate, self._play)

    def _play(self) -> None:
        now, rate = self.now(), self._settings.rate
        if self._frame < 0 or now < self._start:
            self._start, self._frame = now, -1
        # A frame's stamp is its own time, however late the timer is.
        self._frame = max(self._frame + 1, int((now - self._start) * rate))
        if self._frame >= self._count and not self._settings.loop:
            return
        self._message.header.stamp = stamp = messages.to_stamp(self._start + self._frame / rate)
        poses = self._poses_in(self._frame % self._count).tolist()
        for publisher, pose in zip(self._poses, poses, strict=True):
            messages.write_pose(self._message.pose, pose)
            publisher.publish(self._message)
        if self._deadmen:
            self._deadmen.publish(stamp)


def _frames(parameters: PlayerParameters) -> tuple[int, Callable[[int], Floats]]:
    """How many frames there are to play, and what gives each one's poses (3, 7)."""
    path, rate = Path(parameters.motion).expanduser(), parameters.rate
    if not parameters.motion:
        frames = scripted_poses(np.arange(0, DURATION, 1 / rate))
    elif format_of(path) in CAPTURES:
        # Captures come at as few as 12 frames a second, which only a spline makes smooth.
        frames = np.stack(grounded(resampled(read_motion(path), rate)).tracked_poses(), axis=1)
    else:
        setup = Setup(Source.load(parameters.source))
        with naming(path):
            recording = Recording(path, setup)
        start = recording.times[:1]
        return recording.count(rate), lambda frame: recording.at(start + frame / rate).poses[0]
    return len(frames), frames.__getitem__


NODE = PosePlayer
