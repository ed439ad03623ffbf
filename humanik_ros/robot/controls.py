"""A hand controller's deadman and trigger."""

import math
from collections.abc import Sequence

from humanik_ros.devices.source import Buttons
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.config import Gripper
from humanik_ros.robot.thresholds import Thresholds
from humanik_ros.robot.watching import Stream

_PICKUP = 0.1
_LEAST_CHANGE = 0.02


class Controls:
    """One Joy topic. A press counts only if the deadman was seen up just before it."""

    def __init__(self, topic: str, buttons: Buttons, thresholds: Thresholds) -> None:
        self.held = False
        self.trigger: float | None = None
        self._buttons = buttons
        self._stream = Stream(topic, thresholds)
        self._seen_up = self._pressed = self._released = False
        self._complaint = ""

    def note(self, now: float, stamp: float, buttons: Sequence[int], axes: Sequence[float]) -> None:
        """Take a Joy message."""
        # Nobody knows what the button did during a gap, or when a late message was sent.
        trusted = not self._stream.fault(now)
        if not self._stream.note(now, stamp):
            return
        deadman, axis = self._buttons.deadman, self._buttons.trigger_axis
        usable = deadman < len(buttons)
        self._complaint = (
            "" if usable else f"{self._stream.name} has no button {deadman} for the deadman"
        )
        self.held = usable and buttons[deadman] > 0
        self._pressed = self.held and (self._pressed or (trusted and self._seen_up))
        self._released |= not self.held
        self._seen_up = usable and not self.held
        self.trigger = axes[axis] if axis < len(axes) and 0 <= axes[axis] <= 1 else None

    def fault(self, now: float) -> str:
        """Why the controls cannot be trusted, or an empty string."""
        stale = self._stream.fault(now)
        return f"no deadman: {stale}" if stale else self._complaint

    def prompt(self) -> str:
        """What the operator must do to engage."""
        action = "let go of the deadman and press it again" if self.held else "hold the deadman"
        return f"{action}: button {self._buttons.deadman} on {self._stream.name}"

    def take_edges(self) -> tuple[bool, bool]:
        """Whether the deadman was released, and whether then pressed, since the last call."""
        edges = self._released, self._pressed
        self._released = self._pressed = False
        return edges


class Grip:
    """A gripper under a trigger. Its closure runs from 0 to 1, as the trigger does.

    After a press the trigger takes over only once it has come to where the gripper is, so that
    engaging with a loose trigger does not drop what the robot holds.
    """

    def __init__(self, gripper: Gripper, joint: int) -> None:
        self._open, self._travel, self._joint = gripper.open, gripper.closed - gripper.open, joint
        self._closure: float | None = None

    def engage(self, measured: Floats) -> None:
        """Start from the last command, or the robot's `measured` joints, or else a closed grip."""
        found = float(measured[self._joint] - self._open) / self._travel
        found = 1.0 if math.isnan(found) else min(max(found, 0.0), 1.0)
        self._start = found if self._closure is None else self._closure
        self._first: float | None = None
        self._following = False

    def follow(self, trigger: float | None) -> float | None:
        """The position to command, or None if there is nothing new."""
        if trigger is None:
            return None
        if not self._following:
            self._first = trigger if self._first is None else self._first
            low, high = sorted((self._first, trigger))
            reached = low - _PICKUP <= self._start <= high + _PICKUP
            self._following = reached and high - low > _LEAST_CHANGE
        closure = self._start if self._closure is None else self._closure
        if not self._following or abs(trigger - closure) < _LEAST_CHANGE:
            return None
        self._closure = trigger
        return self._open + trigger * self._travel
