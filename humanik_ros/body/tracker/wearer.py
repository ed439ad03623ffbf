"""Following a stream of frames, to estimate the size of whoever is wearing the headset."""

import math

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.tracker.size_estimator import SizeEstimator
from humanik_ros.geometry.arrays import Floats

ABSENCE = 5.0
"""Seconds without a head, after which someone else may be wearing the headset."""


class WearerSize:
    """A frame counts once a later time shows that it was the last at its own."""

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
