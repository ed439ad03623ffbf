"""Whether an arm's targets come from a tracked person who is wearing the headset."""

import math
from typing import Any

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import FARTHEST
from humanik_ros.geometry.target import Target
from humanik_ros.robot.description.dynamics import GRAVITY
from humanik_ros.robot.se3 import jit, minus, norm, vec
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.safety.watchdog import Watchdog
from humanik_ros.teleop.thresholds import GRACE, Thresholds

_HAND, _HEAD = range(2)
_ACCELERATIONS = ((20.0, 300.0), (10.0, 110.0))
"""The most that a working hand, and a head, accelerate: m/s^2 and rad/s^2."""
_JITTER = 0.03
"""Seconds by which a stamp can be wrong, as when a bridge stamps a pose on its arrival."""
_SAMPLES, _SPACING = 20, 0.009
_LOOK_BACK, _SPEED_SECONDS = 0.1, 0.04

_LEEWAY = 0.25
"""The share by which a drop may differ from free fall, down or to the side."""
_SUSPECT_FALL, _CERTAIN_FALL = 0.05, 0.14
"""Seconds of falling freely after which an arm pauses, and after which it stops."""
_SWING = 0.1
_POSED_SLACK = 6.0
"""How many times further the editor's body may jump, since it starts to glide at full speed."""
_BEYOND_ARM = 0.55
"""Metres by which a wrist can be further from the head than the arm is long."""

_TRACK = np.dtype(
    [
        # A ring of recent samples: their stamps, poses, and linear and angular speeds.
        ("count", np.int64),
        ("stamps", np.float64, _SAMPLES),
        ("poses", np.float64, (_SAMPLES, 7)),
        ("speeds", np.float64, (_SAMPLES, 2)),
        # The newest pose, the first with its position, and when its position and its orientation
        # last changed.
        ("pose", np.float64, 7),
        ("still_pose", np.float64, 7),
        ("changed", np.float64, 2),
        ("sampled", np.float64),
        ("gap_ended", np.float64),
        ("jump", np.float64, 2),
        ("acceleration", np.float64, 2),
    ],
    align=True,
)
_VALID, _INVALID, _HEAD_JUMPED, _HAND_JUMPED, _DROPPED, _FALLING, _TOO_FAR = range(7)


class TargetMonitor:
    """One arm's targets: fresh, measured, alive, and moving as a person can.

    Attributes:
        latest: the newest target.
        watchdog: of their topic.
    """

    def __init__(self, side: str, thresholds: Thresholds) -> None:
        self.latest: Target | None = None
        self.watchdog = Watchdog(f"{side}_arm_target", thresholds)
        self._thresholds, self._tracks = thresholds, np.zeros(2, _TRACK)
        self._tracks["jump"] = [
            (thresholds.hand_jump, thresholds.hand_turn),
            (thresholds.head_jump, thresholds.head_turn),
        ]
        self._tracks["acceleration"] = _ACCELERATIONS
        self._faults = {
            _INVALID: Fault(f"{side}_arm_target has a NaN, infinite or impossible value"),
            _HEAD_JUMPED: Fault("the head jumped, or the headset was recentred"),
            _HAND_JUMPED: Fault(f"the {side} hand jumped, or swung faster than a robot can"),
            _DROPPED: Fault(f"the {side} controller was dropped"),
            _FALLING: Fault(f"the {side} controller seems to be falling", latches=False),
            _TOO_FAR: Fault(f"the {side} hand is further from the headset than an arm reaches"),
        }
        self._lost = Fault(f"the {side} hand or the head is lost")
        self._frozen = [
            f"{part} {what} is frozen"
            for part in (f"the {side} hand's", "the head's")
            for what in ("position", "orientation")
        ]
        self._present: Fault | None = None
        self._alarm: Fault | None = None
        self._changed = -math.inf

    @property
    def fresh_at(self) -> float:
        """The last time, on our clock, at which the poses were both new and alive."""
        return min(self.watchdog.sent, self._changed)

    def note(self, now: float, stamp: float, target: Target) -> None:
        """Take a target. One that is not a person's stops the arm, and raises."""
        if not _is_valid(*target[:6]):
            self._alarm = self._faults[_INVALID]
            raise HumanikError(self._alarm.reason)
        if not self.watchdog.note(now, stamp):
            return
        self.latest = target
        is_posed, stamp = self._thresholds.posed and target.posed, self.watchdog.stamp
        finding, self._changed = _examine(
            self._tracks, target.hand, target.head, target.length, is_posed, stamp, now
        )
        if is_posed:
            self._tracks["changed"] = self._changed = now
        self._present = self._faults.get(finding) if target.measured else self._lost
        if target.inhibit_reason:
            self._present = Fault(target.inhibit_reason)
        if self._present and self._present.latches:
            self._alarm = self._alarm or self._present

    def fault(self, now: float) -> Fault | None:
        """Why the arm must not follow now, if it must not."""
        stale = self.watchdog.fault(now)
        if stale or now - self._changed <= self._thresholds.timeout:
            return stale or self._present
        frozen = self._frozen[int(self._tracks["changed"].argmin())]
        latches = now - self._changed > GRACE + self._thresholds.timeout
        return worst(self._present, Fault(frozen, latches))

    def take_alarm(self) -> Fault | None:
        """A fault that latches and has happened since the last call, even if it has passed."""
        alarm, self._alarm = self._alarm, None
        return alarm


@jit
def _is_valid(
    hand: Floats, shoulder: Floats, head: Floats, pelvis: Floats, length: float, swivel: float
) -> bool:
    are_poses = _is_pose(hand) and _is_pose(shoulder) and _is_pose(head) and _is_pose(pelvis)
    return are_poses and 0.1 < length < 2 and abs(swivel) < FARTHEST


@jit
def _is_pose(pose: Floats) -> bool:
    size = 0.0
    for value in pose:
        size += abs(value)
    return size <= FARTHEST and norm(vec(pose, 3)) + abs(pose[6]) > 1e-6


@jit
def _examine(
    tracks: Any, hand: Floats, head: Floats, length: float, is_posed: bool, stamp: float, now: float
) -> tuple[int, float]:
    """What is wrong with these poses, and when the most frozen part of them last changed."""
    finding = _TOO_FAR if norm(minus(vec(hand), vec(head))) > length + _BEYOND_ARM else _VALID
    fall = 0.0 if is_posed else _seconds_of_fall(tracks[_HAND], hand, stamp)
    slack = _POSED_SLACK if is_posed else 1.0
    if fall >= _SUSPECT_FALL:
        finding = _DROPPED if fall >= _CERTAIN_FALL else finding or _FALLING
    if _follow(tracks[_HAND], hand, slack, stamp, now):
        finding = _HAND_JUMPED
    if _follow(tracks[_HEAD], head, slack, stamp, now):
        finding = _HEAD_JUMPED
    return finding, min(tracks[_HAND].changed.min(), tracks[_HEAD].changed.min())


@jit
def _follow(track: Any, pose: Floats, slack: float, stamp: float, now: float) -> bool:
    """Add a sample to `track`. True if it is further from a recent one than a person gets:
    distance > slack jump + speed (t + jitter) + acceleration t^2 / 2."""
    has_moved = vec(pose) != vec(track.pose)
    has_turned = vec(pose, 3) != vec(track.pose, 3) or pose[6] != track.pose[6]
    track.pose[:] = pose
    if has_moved:
        track.still_pose[:] = pose
    # A position in whole millimetres repeats while it is merely slow, but not while it turns far.
    is_slow = has_turned and _is_rounded(pose) and _distances(track.still_pose, pose)[1] < _SWING
    if has_moved or is_slow:
        track.changed[0] = now
    if has_turned:
        track.changed[1] = now
    if not (has_moved or has_turned):
        return False
    if stamp < track.sampled:
        track.count = 0
    if stamp - track.sampled > _LOOK_BACK:
        track.gap_ended = stamp
    track.sampled = stamp

    has_jumped, speeds, span = False, (0.0, 0.0), 0.0
    for back in range(min(track.count, _SAMPLES)):
        slot = (track.count - 1 - back) % _SAMPLES
        age, distances = stamp - track.stamps[slot], _distances(track.poses[slot], pose)
        if back and age > _LOOK_BACK:
            break
        for kind in range(2):
            explained = track.speeds[slot, kind] * (age + _JITTER)
            explained += track.acceleration[kind] * age**2 / 2
            has_jumped |= distances[kind] > slack * track.jump[kind] + explained
        if span < _SPEED_SECONDS:
            span, speeds = age, (distances[0] / (age + 1e-9), distances[1] / (age + 1e-9))

    # After a gap, a backlog may arrive stamped all at once, which would look like a jump.
    newest = track.stamps[(track.count - 1) % _SAMPLES]
    is_due = stamp - newest >= _SPACING and not 0 <= stamp - track.gap_ended < _SPEED_SECONDS
    if has_jumped:
        track.count = 0
    if is_due or not track.count:
        slot, unseen = track.count % _SAMPLES, max(span - _LOOK_BACK, 0.0) / 2
        track.stamps[slot], track.poses[slot], track.count = stamp, pose, track.count + 1
        for kind in range(2):
            track.speeds[slot, kind] = speeds[kind] + track.acceleration[kind] * unseen
    return has_jumped


@jit
def _is_rounded(pose: Floats) -> bool:
    x, y = 1000 * pose[0], 1000 * pose[1]
    return abs(x - round(x)) + abs(y - round(y)) < 1e-6


@jit
def _seconds_of_fall(track: Any, pose: Floats, stamp: float) -> float:
    """For how long the hand has been dropping about as fast as it would if let go."""
    newest, longest = (track.count - 1) % _SAMPLES, 0.0
    step = stamp - track.stamps[newest] + 1e-9
    sinking = (track.poses[newest, 2] - pose[2]) / step
    for slot in range(min(track.count, _SAMPLES)):
        age, drop = stamp - track.stamps[slot], track.poses[slot, 2] - pose[2]
        carried, free = track.speeds[slot, 0] * (age + _JITTER), GRAVITY * age**2 / 2
        aside = math.hypot(pose[0] - track.poses[slot, 0], pose[1] - track.poses[slot, 1])
        is_straight = aside < carried + _LEEWAY * free and drop < carried + (1 + _LEEWAY) * free
        is_fast = drop > carried + (1 - _LEEWAY) * free
        if is_straight and is_fast and sinking > (1 - _LEEWAY) * GRAVITY * (age - step / 2):
            longest = max(longest, age)
    return longest


@jit
def _distances(a: Floats, b: Floats) -> tuple[float, float]:
    """The metres and the radians between two poses."""
    agreement = squared_a = squared_b = 0.0
    for index in range(3, 7):
        agreement += a[index] * b[index]
        squared_a, squared_b = squared_a + a[index] ** 2, squared_b + b[index] ** 2
    cosine = abs(agreement) / math.sqrt(squared_a * squared_b + 1e-300)
    return norm(minus(vec(a), vec(b))), 2 * math.acos(min(cosine, 1.0))
