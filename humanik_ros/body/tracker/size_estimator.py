"""Estimating a person's size from how they stand and how far they reach."""

import math
from collections.abc import Sequence

import numpy as np

from humanik_ros.body.anatomy import joints
from humanik_ros.body.skeleton.bones import HEAD_SHARE, Skeleton
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import FARTHEST

TYPICAL = Skeleton.from_height(1.7)
ABSENCE = 5.0
"""Seconds without a head, after which someone else may be wearing the headset."""

_SAMPLE_PERIOD, _SAMPLES_PER_UPDATE = 0.1, 3
_BIN = 0.005
_STANDING = (1.27, 2.15)
"""The head joint's height on a standing adult. Lower down, the person sits or crouches."""
_HYSTERESIS = 0.008
_SHOULDER, _WRIST = TYPICAL.rest_positions[joints("left_shoulder", "left_wrist")] / TYPICAL.height


class SizeEstimator:
    """Starts from a typical adult, and changes `skeleton` in steps as evidence comes in."""

    def __init__(self) -> None:
        self.skeleton = TYPICAL
        self._size = TYPICAL.height, TYPICAL.height
        self._statures, self._reaches = np.zeros((2, int(_STANDING[1] / _BIN) + 1))
        self._time, self._level, self._samples = -math.inf, 0.0, 0

    def observe(self, time: float, tracked: Floats, lost: Sequence[bool]) -> None:
        """Take the head's and the wrists' world poses (3, 7), at `time` in seconds."""
        # The slack keeps rounding from deciding which frames of a regular stream are taken.
        if lost[0] or time - self._time < 0.97 * _SAMPLE_PERIOD:
            return
        poses = tracked.clip(-FARTHEST, FARTHEST).tolist()
        x, y, z, qx, qy, qz, qw = poses[0]
        is_level = qx * qx + qy * qy < 0.08 * (qz * qz + qw * qw)
        is_steady = self._time == -math.inf or abs(z - self._level) < 0.03
        self._time, self._level = time, z
        if not (is_level and is_steady):
            return
        if _STANDING[0] < z < _STANDING[1]:
            self._statures[round(z / _BIN)] += 1
        # Which way the chest faces is unknown, so measure from the ring that the shoulders lie on.
        height = self._size[0]
        for hand, is_lost in zip(poses[1:], lost[1:], strict=True):
            out = math.hypot(hand[0] - x, hand[1] - y) - _SHOULDER[1] * height
            reach = math.hypot(out, hand[2] - z + (HEAD_SHARE - _SHOULDER[2]) * height)
            if not is_lost and reach < 0.42 * height:
                self._reaches[round(reach / _BIN)] += 1
        if self._samples % _SAMPLES_PER_UPDATE == 0:
            self._update()
        self._samples += 1

    def _update(self) -> None:
        height = _quantile(self._statures, 0.85) / (0.99 * HEAD_SHARE) or TYPICAL.height
        # Someone who has not stretched an arm yet keeps typical ones.
        span = _quantile(self._reaches, 0.95) / (0.98 * (_WRIST[1] - _SHOULDER[1]))
        size = height, min(max(span, height), 1.15 * height, 2.5)
        if np.abs(np.log(np.divide(size, self._size))).max() > _HYSTERESIS:
            self._size, self.skeleton = size, Skeleton.from_height(*size)


def _quantile(counts: Floats, share: float) -> float:
    """Metres, from a histogram; zero if it is empty."""
    totals = counts.cumsum()
    return float(np.searchsorted(totals, share * totals[-1])) * _BIN


class WearerSize:
    """Estimates whoever wears the headset. A frame counts once no repeat can replace it."""

    def __init__(self) -> None:
        self._size = SizeEstimator()
        self._first = self._seen = math.nan
        self._pending: tuple[float, Floats, list[bool]] | None = None

    def advance(self, time: float, poses: Floats, lost: list[bool]) -> Skeleton:
        """Take a frame's head and hands (3, 7), and return the estimate so far."""
        if self._pending is None or time == self._first:
            self._first, self._size = time, SizeEstimator()
            self._size.observe(time, poses, lost)
        elif time > self._pending[0] and not self._pending[2][0]:
            if self._pending[0] - self._seen > ABSENCE:
                self._size = SizeEstimator()
            self._seen = self._pending[0]
            self._size.observe(*self._pending)
        self._pending = time, poses, lost
        return self._size.skeleton
