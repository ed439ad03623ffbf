"""What the tracker keeps track of outside the model: time, jumps of the origin, and size."""

import math
from collections.abc import Sequence

from humanik_ros.body.engine import FIRST, FORGETTING
from humanik_ros.body.sizing import SizeEstimator
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.errors import HumanikError

_SHORTEST_STEP = 1e-6
_ABSENCE = 5.0
"""Seconds without a head, after which someone else may be wearing the headset."""

Poses = Sequence[Sequence[float]]


class Session:
    """Follows a stream of frames. A frame counts once a later time shows that it was the last."""

    def __init__(self, skeleton: Skeleton | None) -> None:
        self._given, self._size = skeleton, SizeEstimator()
        self._before = self._seen = -math.inf
        self._head: Sequence[float] = ()
        self._pending: tuple[float, Poses, Sequence[bool]] = (-math.inf, (), ())

    @property
    def skeleton(self) -> Skeleton:
        """The skeleton that was given, or the estimate so far."""
        return self._given or self._size.skeleton

    def advance(self, time: float, poses: Poses, lost: Sequence[bool]) -> tuple[float, bool]:
        """Take a frame. Return its time step for the model, and whether its time is a new one."""
        latest = self._pending[0]
        if not math.isfinite(time):
            raise HumanikError(f"the time is {'NaN' if math.isnan(time) else 'infinite'}")
        if time < latest:
            raise HumanikError(f"time went backwards, from {latest:.6f} s to {time:.6f} s")
        if time > latest > -math.inf:
            self._commit(*self._pending)
        self._pending = time, poses, lost
        if self._before == -math.inf:
            if not self._given:
                self._size = SizeEstimator()
                self._size.observe(time, poses, lost)
            return FIRST, time > latest
        if not lost[0] and self._has_jumped(time, poses[0]):
            return FORGETTING, time > latest
        return min(max(time - self._before, _SHORTEST_STEP), FORGETTING), time > latest

    def _commit(self, time: float, poses: Poses, lost: Sequence[bool]) -> None:
        self._before = time
        if not lost[0]:
            if time - self._seen > _ABSENCE and self._head:
                self._size = SizeEstimator()
            self._seen, self._head = time, poses[0]
        if not self._given:
            self._size.observe(time, poses, lost)

    def _has_jumped(self, time: float, head: Sequence[float]) -> bool:
        """Whether the head has moved as no head can: the origin was moved, and the past is void."""
        if not self._head:
            return True
        dt, old, new = time - self._before, self._head[3:], head[3:]
        cosine = abs(sum(map(float.__mul__, old, new))) / (math.hypot(*old) * math.hypot(*new))
        turn = 2 * math.acos(min(cosine, 1.0))
        return math.dist(head[:3], self._head[:3]) > 0.12 + 10 * dt or turn > 0.4 + 25 * dt
