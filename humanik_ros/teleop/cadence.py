"""The beat of a controller that applies the last command once a cycle, without interpolating."""

import math

_FASTEST = 0.0016
"""Seconds between ticks at the least. A faster controller gets one every few cycles."""
_PHASE_GAIN, _CYCLE_GAIN = 10.0, 3.0
"""Per second."""


class Cadence:
    """A phase-locked loop on the arrivals of joint states, which the controller sends each cycle.

    A tick at each of its beats gives every cycle one command, and all are steps of equal time.
    """

    def __init__(self, period: float) -> None:
        self._longest, self._cycle = 1.1 * period, period
        self._beat = self._ticked = self._arrived = -math.inf

    def note(self, now: float) -> float | None:
        """Take an arrival. Return the time to tick for, or None if there should be no tick."""
        interval, self._arrived = min(abs(now - self._arrived), 3 * self._longest), now
        self._cycle += _CYCLE_GAIN * self._cycle * (interval - self._cycle)
        error = now - self._beat - self._cycle
        is_locked = abs(error) < self._longest
        self._beat = now - (1 - _PHASE_GAIN * self._cycle) * error if is_locked else now
        if not self.is_beating(now) or 0 <= self._beat - self._ticked < _FASTEST:
            return None
        self._ticked = self._beat
        return self._beat

    def is_beating(self, now: float) -> bool:
        """Whether the next beat will come in time, so that nothing else need cause a tick."""
        return self._cycle < self._longest and 0 <= now - self._arrived < 1.5 * self._longest
