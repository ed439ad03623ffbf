"""A watchdog for one topic. No two machines' clocks are ever compared."""

import math

from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.thresholds import GRACE, Thresholds

_DRIFT = 1e-3
"""How fast two clocks may drift apart, in seconds a second."""
_NEW_CLOCK = 1.0
"""Seconds for which stamps that went back must keep pace with our clock before they are believed.
A single old message, or a backlog that drains, does not."""
_SLOW_GAPS = 4
"""So many gaps in a row, each longer than the timeout, are a low rate and not a hiccup."""


class Watchdog:
    """Judges one topic by its arrivals on our clock and its stamps on its own.

    A message's delay is its arrival less its stamp. That includes the clocks' unknown offset, so
    only its excess over the least delay counts. The least is kept through any silence, or what
    queued up during an outage would pass for fresh.

    Attributes:
        stamp: the newest stamp.
        sent: when the newest message would have arrived with the least delay, on our clock.
        alive_since: when messages began to arrive after the last outage.
    """

    def __init__(self, name: str, thresholds: Thresholds) -> None:
        self.name, self._timeout, self._max_delay = name, thresholds.timeout, thresholds.max_delay
        self.stamp = self.sent = self._arrived = self._advanced = -math.inf
        self.alive_since = self._least_delay = self._rewound_delay = self._rewound_at = math.inf
        self._gaps, self._gaps_since = 0, -math.inf

    def note(self, now: float, stamp: float) -> bool:
        """Count a message, and say whether it is to be used: one out of order is not.

        A stamp of zero means that the sender does not stamp, and then only arrivals count.
        """
        stamp = stamp or now
        if not 0 <= now - self._arrived <= GRACE:
            self.alive_since = now
        if self._timeout < now - self._arrived < 2 * GRACE:
            self._gaps += 1
        else:
            self._gaps, self._gaps_since = 0, now
        self._arrived, delay = now, now - stamp
        is_suspect = stamp < self.stamp or self._rewound_delay < math.inf
        if is_suspect and self._is_new_clock(now, stamp, delay):
            self.stamp, self._least_delay, self.alive_since = -math.inf, math.inf, now
        if stamp > self.stamp:
            self._least_delay = min(self._least_delay + _DRIFT * abs(now - self._advanced), delay)
            self.stamp, self.sent, self._advanced = stamp, stamp + self._least_delay, now
        return stamp == self.stamp

    def fault(self, now: float) -> Fault | None:
        """Why the topic is stale, if it is."""
        if self._gaps >= _SLOW_GAPS and now - self._arrived < 2 * GRACE:
            rate, needed = self._gaps / (self._arrived - self._gaps_since), 1.5 / self._timeout
            return Fault(f"{self.name} comes at {rate:.0f} Hz, and must come at {needed:.0f} Hz")
        if now - self._arrived > self._timeout:
            latches = now - self._arrived > GRACE + self._timeout
            return Fault(f"{self.name} is not arriving", latches)
        if now - self._advanced > self._timeout:
            latches = now - self._advanced > GRACE + self._timeout
            return Fault(f"the stamps of {self.name} have stopped", latches)
        if (excess := self._advanced - self.sent) > self._max_delay:
            reason = f"the delay of {self.name} has grown by over {self._max_delay:g} s"
            if excess > GRACE + self._max_delay:
                return Fault(f"{reason}; if its sender's clock was reset, restart the retargeter")
            return Fault(reason, latches=False)
        return None

    def _is_new_clock(self, now: float, stamp: float, delay: float) -> bool:
        if abs(delay - self._rewound_delay) > self._max_delay:
            went_back = stamp < self.stamp - self._max_delay
            self._rewound_delay, self._rewound_at = delay if went_back else math.inf, now
        elif now - self._rewound_at > _NEW_CLOCK:
            self._rewound_delay = math.inf
            return True
        return False
