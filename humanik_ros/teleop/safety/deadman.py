"""A hand controller's deadman and trigger."""

import math
from collections.abc import Sequence

from humanik_ros.devices.source import Buttons
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.safety.watchdog import Watchdog
from humanik_ros.teleop.thresholds import Thresholds

_WARM_UP = 0.25
"""Seconds after an outage in which no press counts. A backlog without stamps drains within them."""


class Deadman:
    """One Joy topic. A press counts only if the deadman was seen up just before it.

    Attributes:
        held: whether the deadman was down in the last message.
        trigger: from 0 to 1, or None if the last message had no such axis.
    """

    def __init__(self, topic: str, buttons: Buttons, thresholds: Thresholds) -> None:
        self.held = False
        self.trigger: float | None = None
        self._buttons = buttons
        self._watchdog, self._max_delay = Watchdog(topic, thresholds), thresholds.max_delay
        self._seen_up = self._pressed = self._released = False
        self._misconfigured: Fault | None = None

    def note(self, now: float, stamp: float, buttons: Sequence[int], axes: Sequence[float]) -> None:
        """Take a Joy message."""
        watchdog, before = self._watchdog, self._watchdog.sent
        if not watchdog.note(now, stamp):
            return
        deadman, trigger = self._buttons.read(buttons, axes)
        is_usable, is_down = not math.isnan(deadman), deadman == 1
        # The button went down between the last message and this one, and both must be recent.
        is_press = is_down and self._seen_up and now - before <= 2 * self._max_delay
        self._pressed = is_down and (self._pressed or (is_press and not self.refusal(now)))
        self._released |= not is_down
        self.held, self._seen_up = is_down, is_usable and not is_down
        self.trigger = None if math.isnan(trigger) else trigger
        self._misconfigured = None
        if not is_usable:
            reason = f"{watchdog.name} has no button {self._buttons.deadman} for the deadman"
            self._misconfigured = Fault(reason)

    def fault(self, now: float) -> Fault | None:
        """Why the deadman cannot be trusted, if it cannot."""
        if stale := self._watchdog.fault(now):
            return Fault(f"no deadman: {stale.reason}", stale.latches)
        return self._misconfigured

    def refusal(self, now: float) -> Fault | None:
        """Why a press would not count now, though the topic is fresh."""
        is_new = now - self._watchdog.alive_since < _WARM_UP
        return Fault(f"{self._watchdog.name} has only just begun to arrive") if is_new else None

    def prompt(self) -> str:
        """What the operator must do to engage."""
        action = "let go of the deadman and press it again" if self.held else "hold the deadman"
        return f"{action}: button {self._buttons.deadman} on {self._watchdog.name}"

    def take_edges(self) -> tuple[bool, bool]:
        """Whether the deadman was up, and whether it was then pressed, since the last call."""
        edges = self._released, self._pressed
        self._released = self._pressed = False
        return edges
