"""Passing a live operator's faults through the pose editor, whose own targets would hide them."""

from humanik_ros.body.anatomy import SIDES, Side
from humanik_ros.geometry.target import Target
from humanik_ros.teleop.safety.faults import worst
from humanik_ros.teleop.safety.target_monitor import TargetMonitor
from humanik_ros.teleop.thresholds import GRACE, Thresholds


class LiveBase:
    """Watches the tracker's targets while the editor's base is the live body.

    An edited target is stamped with the time at which its live one was last fresh, so a pose that
    stalls or freezes pauses the robot as soon as it would without the editor. After a fault that
    latches, that is its `inhibit_reason` for long enough that the edited body has glided past.
    """

    def __init__(self) -> None:
        self._operators = {side: TargetMonitor(side, Thresholds()) for side in SIDES}
        self._stamps, self._inhibits = dict.fromkeys(SIDES, 0.0), dict.fromkeys(SIDES, (0.0, ""))
        self._is_live = False

    def note(self, side: Side, now: float, stamp: float, target: Target) -> None:
        """Take one of the tracker's targets."""
        self._operators[side].note(now, stamp, target)

    def verdict(self, now: float, heard: float | None) -> tuple[list[float], list[str]]:
        """Each edited arm's stamp, and why no robot may follow it, if none may.

        `heard` is when the live body last came, or None if the base is not live.
        """
        for side, operator in self._operators.items():
            fresh = now if heard is None else min(operator.fresh_at, heard)
            self._stamps[side] = max(self._stamps[side], fresh)
            fault = worst(operator.take_alarm(), operator.fault(now))
            if heard is not None and not self._is_live:
                self._inhibits[side] = now + GRACE, "the edited body is gliding to the operator's"
            elif heard is not None and fault and fault.latches:
                self._inhibits[side] = now + GRACE, fault.reason
        self._is_live = heard is not None
        reasons = [reason if now < until else "" for until, reason in self._inhibits.values()]
        return [*self._stamps.values()], reasons
