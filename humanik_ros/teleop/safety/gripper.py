"""A gripper under a trigger, which never drops what it holds unless the operator lets go."""

import math

from humanik_ros.robot.config import Gripper

_DEAD_ZONE = 0.05
"""The share at each end of the trigger's travel that counts as that end."""
_LEAST_CHANGE = 0.02
_SAME = 0.05
"""Two closures within this are the same."""
_SETTLED, _LONGEST_GOAL = 0.15, 3.0
"""Seconds after which a trigger is at rest, and a goal that has not ended is given up."""


class GripperControl:
    """Closures run from 0 (open) to 1 (closed), as the trigger does.

    After a press the trigger takes over only by squeezing up to the gripper's closure. A gripper
    that is partly closed, and not by our command, may be pressing on a load, so that takes a full
    squeeze.

    One that does not pre-empt its goals gets one at a time, once the trigger is at rest or at an
    end.
    """

    def __init__(self, gripper: Gripper) -> None:
        self._open, self._travel = gripper.open, gripper.closed - gripper.open
        self._sent, self._preempts = math.nan, gripper.preempts
        self._resting, self._sent_at = (math.inf, -math.inf), -math.inf
        self.release()

    def finish(self) -> None:
        """The last goal has ended."""
        self._sent_at = -math.inf

    def release(self) -> None:
        """Leave the gripper as it is until the trigger takes it over again."""
        self._is_leading, self._loosest = False, math.inf

    def command(self, now: float, trigger: float | None, position: float) -> float | None:
        """The position to send, if any. `position` is the measured one, or NaN if unknown."""
        if trigger is None:
            return None
        asked = trigger if _DEAD_ZONE < trigger < 1 - _DEAD_ZONE else float(round(trigger))
        if abs(asked - self._resting[0]) >= _LEAST_CHANGE:
            self._resting = asked, now
        closure = (position - self._open) / self._travel
        if self._is_leading and self._sent < asked < closure - _SAME:
            # Something else has closed the gripper, and this squeeze would open it.
            self._is_leading, self._loosest = False, self._sent
        if not self._is_leading:
            self._take_over(asked, closure)
        elif abs(asked - self._sent) < _LEAST_CHANGE and asked not in (0, 1):
            return None
        if not self._is_leading or asked == self._sent or self._must_wait(now, asked):
            return None
        self._sent, self._sent_at = asked, now
        return self._open + asked * self._travel

    def _must_wait(self, now: float, asked: float) -> bool:
        is_moving = asked not in (0, 1) and now - self._resting[1] < _SETTLED
        return not self._preempts and (is_moving or 0 <= now - self._sent_at < _LONGEST_GOAL)

    def _take_over(self, asked: float, closure: float) -> None:
        is_unloaded = closure < _SAME or abs(closure - self._sent) < _SAME
        self._loosest = min(self._loosest, asked)
        if asked >= (min(closure, 1) if is_unloaded else 1) and asked > self._loosest:
            self._is_leading, self._sent = True, math.nan
        elif asked == 1 and closure > 1 - _SAME:
            self._is_leading, self._sent = True, asked
