"""Deciding whether an input can be trusted. No two machines' clocks are ever compared."""

import math
from collections.abc import Sequence

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import FARTHEST
from humanik_ros.geometry.target import Target
from humanik_ros.robot.kernels import along, compiled, frame_of, minus, norm, turn_between, vec
from humanik_ros.robot.model import LIMIT_MARGIN, Robot
from humanik_ros.robot.thresholds import Thresholds

_DRIFT = 1e-3
"""How fast two clocks may drift apart, in seconds a second."""
_SILENCE, _REWIND = 10.0, 1.0
"""Seconds of silence, or of stamps going back, that mean a new source with a new clock."""


class Stream:
    """The freshness of one topic, from its arrivals on our clock and its stamps on its own."""

    def __init__(self, name: str, thresholds: Thresholds) -> None:
        self.name, self._thresholds = name, thresholds
        self._arrived = self._advanced = self._stamp = -math.inf
        self._least_delay, self._extra_delay = math.inf, 0.0

    def note(self, now: float, stamp: float) -> bool:
        """Count a message, and say whether it is to be used: one out of order is not.

        A stamp of zero means that the sender does not stamp, and then only arrivals count.
        """
        stamp = stamp or now
        if now - self._arrived > _SILENCE or stamp < self._stamp - _REWIND:
            self._stamp, self._least_delay = -math.inf, math.inf
        self._arrived = now
        if stamp > self._stamp:
            drifted = self._least_delay + _DRIFT * (now - self._advanced)
            self._least_delay = min(drifted, now - stamp)
            self._extra_delay = now - stamp - self._least_delay
            self._stamp, self._advanced = stamp, now
        return stamp == self._stamp

    def fault(self, now: float) -> str:
        """Why the topic is stale, or an empty string."""
        if now - self._arrived > self._thresholds.timeout:
            return f"{self.name} is not arriving"
        if now - self._advanced > self._thresholds.timeout:
            return f"the stamps of {self.name} have stopped"
        if self._extra_delay > self._thresholds.max_delay:
            return f"the delay of {self.name} has grown by over {self._thresholds.max_delay:g} s"
        return ""


class JointWatch:
    """The robot's joint states, which may come from several senders.

    Attributes:
        measured: (N,), each joint's last position, or NaN if it has never been reported.
    """

    def __init__(self, robot: Robot, thresholds: Thresholds) -> None:
        self.measured = np.full(len(robot.ready), np.nan)
        self._is_heard = False
        self._limits = robot.description.limits + np.array([[-LIMIT_MARGIN], [LIMIT_MARGIN]])
        self._indices = {name: index for index, name in enumerate(robot.description.joint_names)}
        self._streams = {
            group: Stream(f"joint_states for {group.controller}", thresholds)
            for group in robot.groups.values()
        }

    def note(
        self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        """Take the positions of any joints. A group counts only if all of its joints are sound."""
        if len(names) != len(positions):
            raise HumanikError(
                f"joint_states has {len(names)} names and {len(positions)} positions"
            )
        self._is_heard = True
        given = {n: q for n, q in zip(names, positions, strict=True) if abs(q) < FARTHEST}
        for group, stream in self._streams.items():
            if not (all(name in given for name in group.joint_names) and stream.note(now, stamp)):
                given = {n: q for n, q in given.items() if n not in group.joint_names}
        for name in given.keys() & self._indices.keys():
            self.measured[self._indices[name]] = given[name]

    def fault(self, now: float) -> str:
        """Why some group's joint states are stale, or an empty string."""
        for group, stream in self._streams.items():
            if stale := stream.fault(now):
                if self._is_heard and np.isnan(self.measured[group.joints]).any():
                    return f"{stale}: no message has all of {', '.join(group.joint_names)}"
                return stale
        return ""

    def misplaced(self) -> str:
        """Names a driven joint well past its limits, which means another URDF or other units."""
        for group in self._streams:
            for joint, name in zip(group.joints, group.joint_names, strict=True):
                if not self._limits[0, joint] <= self.measured[joint] <= self._limits[1, joint]:
                    return f"{name} is at {self.measured[joint]:.2f}, outside the URDF's limits"
        return ""


class TargetWatch:
    """One arm's targets: fresh, measured, alive, and free of jumps."""

    def __init__(self, side: str, thresholds: Thresholds) -> None:
        self.latest: Target | None = None
        self._side, self._thresholds = side, thresholds
        self._stream = Stream(f"{side}_arm_target", thresholds)
        # For the hand and the head: the last pose, its velocities, its stamp, and when it came.
        self._tracks = np.zeros((2, 15))
        self._tracks[:, 6], self._tracks[:, 13:] = 1.0, -math.inf

    def note(self, now: float, stamp: float, target: Target) -> str:
        """Take a target. Return why it must stop the arm at once, or an empty string."""
        if not _is_sound(*target[:6]):
            raise HumanikError(f"{self._stream.name} has a NaN, infinite or impossible value")
        if not self._stream.note(now, stamp):
            return ""
        self.latest, limits, stamp = target, self._thresholds, stamp or now
        hand = _jumped(self._tracks[0], target.hand, stamp, now, limits.hand_jump, limits.hand_turn)
        head = _jumped(self._tracks[1], target.head, stamp, now, limits.head_jump, limits.head_turn)
        if not target.measured:
            return self.fault(now)
        if head:
            return "the head jumped, or the headset was recentred"
        return f"the {self._side} hand jumped" if hand else ""

    def fault(self, now: float) -> str:
        """Why the arm cannot follow now, or an empty string."""
        if stale := self._stream.fault(now):
            return stale
        if self.latest is None or not self.latest.measured:
            return f"the {self._side} hand or the head is lost"
        if now - self._tracks[0, 14] > self._thresholds.timeout and not self._thresholds.posed:
            return f"the {self._side} hand's pose is frozen"
        return ""


@compiled
def _is_sound(
    hand: Floats, shoulder: Floats, head: Floats, pelvis: Floats, length: float, swivel: float
) -> bool:
    for pose in (hand, shoulder, head, pelvis):
        if not (np.abs(pose) <= FARTHEST).all() or not np.abs(pose[3:]).max() > 1e-6:
            return False
    return 0.1 < length < 2 and abs(swivel) < FARTHEST


@compiled
def _jumped(
    track: Floats, pose: Floats, stamp: float, now: float, metres: float, radians: float
) -> bool:
    """Whether `pose` is far both from the last one and from where that was heading."""
    if (pose == track[:7]).all():
        return False
    shift, turn = minus(vec(pose), vec(track)), turn_between(frame_of(track), frame_of(pose))
    dt = min(max(stamp - track[13], 1e-3), 0.1)
    off_course = min(norm(shift), norm(along(shift, vec(track, 7), -dt)))
    off_turn = min(norm(turn), norm(along(turn, vec(track, 10), -dt)))
    track[:7], track[13], track[14] = pose, stamp, now
    for axis in range(3):
        track[7 + axis], track[10 + axis] = shift[axis] / dt, turn[axis] / dt
    return off_course > metres or off_turn > radians
