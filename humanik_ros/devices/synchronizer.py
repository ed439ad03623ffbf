"""Synchronizing poses that arrive on separate topics into frames, without waiting for a timer."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from humanik_ros.devices.frame import OperatorFrame
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats

_REWIND_MESSAGES = 5
"""This many old stamps in a row mean that the source has started again."""
_STALL_TIMEOUT = 0.12
"""Seconds of silence after which a topic is stalled, and is no longer waited for."""
_JITTER = 0.05
"""Seconds of silence that never make a topic late, though a burst has shortened its period."""


class PoseSet(NamedTuple):
    """The newest pose of each topic.

    Attributes:
        frame: its time never falls, unless `restarted`. The last pose of a head or a hand whose
            topic is stalled is repeated, as a guess.
        stamps: each pose's own stamp.
        restarted: the source's clock has been set back since the last set.
    """

    frame: OperatorFrame
    stamps: list[float]
    restarted: bool


@dataclass
class _Topic:
    pose: Floats = field(default_factory=lambda: np.zeros(7))
    stamp: float = 0.0
    time: float = -math.inf
    arrived: float = -math.inf
    period: float = 0.0
    is_new: bool = False
    rewinds: int = 0


class Synchronizer:
    """A set is complete when every topic that is due has delivered.

    A topic is due when about its own period has passed, so a slow topic delays no other. One that
    is late is skipped when another delivers twice. The head and the hands then repeat their last
    poses and stamps, so that a stalled link is not taken for lost tracking, until they are lost
    after `timeout` seconds. Any further topic is lost as soon as it is late: the tracker carries
    that joint along with the body, where a repeated pose would stay behind.
    """

    def __init__(self, names: list[str], timeout: float, further: tuple[str, ...] = ()) -> None:
        self.names, self._timeout, self._further = names, timeout, further
        self._stall_timeout = min(timeout, _STALL_TIMEOUT)
        self._topics = [_Topic() for _ in names]
        self._time, self._restarted, self._began = -math.inf, False, math.inf

    def add(self, index: int, now: float, stamp: float, pose: Floats) -> PoseSet | None:
        """Take a pose (7,) that arrived at `now`, and return the set that it completes, if any.

        A stamp of zero means that the source does not stamp. A bad pose raises, and is dropped.
        """
        topic, time = self._topics[index], stamp or now
        if np.isinf(pose).any():
            raise HumanikError(f"{self.names[index]} has an infinite value")
        if time < topic.time:
            topic.rewinds += 1
            if topic.rewinds < _REWIND_MESSAGES:
                raise HumanikError(f"time went backwards on {self.names[index]}")
            self._topics = [_Topic() for _ in self.names]
            self._time, self._restarted, self._began = -math.inf, True, math.inf
            return self.add(index, now, stamp, pose)

        self._began = min(self._began, now)
        overdue = topic.is_new and time > topic.time
        if 0 < time - topic.time < self._timeout:
            # Dropped messages must not lengthen it, or a busy node would answer each pose apart.
            topic.period = min(time - topic.time, 1.03 * topic.period or math.inf)
        topic.pose, topic.stamp, topic.time, topic.arrived = pose, stamp, time, now
        topic.is_new, topic.rewinds = True, 0
        if not overdue and any(self._is_awaited(other, now, time) for other in self._topics[:3]):
            return None
        return self._close(now)

    def silent(self, now: float) -> list[str]:
        """Those of the head's and the hands' topics that are not arriving."""
        named = zip(self.names[:3], self._topics[:3], strict=True)
        return [name for name, topic in named if not self._is_live(topic, now)]

    def _is_live(self, topic: _Topic, now: float) -> bool:
        return now - topic.arrived <= self._timeout

    def _is_fresh(self, topic: _Topic, now: float) -> bool:
        return now - topic.arrived <= self._stall_timeout

    def _is_on_time(self, topic: _Topic, now: float) -> bool:
        # A pose that came just after the last set closed is already one period old.
        return now - topic.arrived <= min(max(2.5 * topic.period, _JITTER), self._stall_timeout)

    def _is_awaited(self, topic: _Topic, now: float, time: float) -> bool:
        if topic.time == -math.inf:
            return now - self._began <= self._stall_timeout
        return (
            self._is_fresh(topic, now)
            and not topic.is_new
            and time - topic.time > 0.75 * topic.period
        )

    def _close(self, now: float) -> PoseSet:
        live = [self._is_live(topic, now) for topic in self._topics[:3]]
        fresh = [self._is_fresh(topic, now) for topic in self._topics[:3]]
        stalled = None if live == fresh else np.not_equal(live, fresh)
        live += [self._is_on_time(topic, now) for topic in self._topics[3:]]
        newest = max(topic.time for topic in self._topics if topic.is_new)
        # Topics may be stamped a little apart. Only a large step back is another clock.
        restarted, self._restarted = self._restarted or newest < self._time - 1.0, False
        self._time = newest if restarted else max(newest, self._time)
        poses = np.array([topic.pose for topic in self._topics])
        poses[np.logical_not(live)] = 0.0
        for topic in self._topics:
            topic.is_new = False
        stamps = [topic.stamp for topic in self._topics]
        is_guessed = None if stalled is None else np.pad(stalled, (0, len(poses) - 3))[None]
        frame = OperatorFrame(np.array([self._time]), poses[None], self._further, is_guessed)
        return PoseSet(frame, stamps, restarted)
