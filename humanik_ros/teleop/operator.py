"""The operator as a whole: both hands' monitors, the headset, and the frame that they work in."""

from operator import ne

from humanik_ros.body.anatomy import SIDES, Side
from humanik_ros.geometry.target import Target
from humanik_ros.teleop.mapping.work_frame import WorkFrame
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.safety.headset import headset_fault
from humanik_ros.teleop.safety.target_monitor import TargetMonitor
from humanik_ros.teleop.thresholds import Thresholds


class Operator:
    """Both hands are watched even for a robot with one arm, since they show how the operator faces.

    Attributes:
        monitors: take each arm's targets.
        work: the frame in which the hands are read.
        valid: the newest targets of the arms that have no fault, as of the last `update`.
    """

    def __init__(self, thresholds: Thresholds, is_absolute: bool) -> None:
        self.monitors = {side: TargetMonitor(side, thresholds) for side in SIDES}
        self.work = WorkFrame(is_absolute)
        self.valid: dict[Side, Target] = {}
        self._faults = {side: monitor.fault(0.0) for side, monitor in self.monitors.items()}
        self._stamps: list[float] = []
        self._headset_fault: Fault | None = None

    def update(self, now: float, is_working: bool) -> None:
        """Judge the targets at `now`. While an arm `is_working`, they are judged against the frame
        too."""
        self.valid = valid = {}
        for side, monitor in self.monitors.items():
            self._faults[side] = fault = monitor.fault(now)
            if monitor.latest and not fault:
                valid[side] = monitor.latest
        if is_working and valid:
            # Only a new pose of each hand shows whether the operator moved as a whole.
            stamps = [self.monitors[side].watchdog.stamp for side in valid]
            if all(map(ne, stamps, self._stamps)):
                self._stamps, self._headset_fault = stamps, headset_fault(valid.values())
                self.work.update(valid, stamps[0])

    def fault(self, side: Side) -> Fault | None:
        """Why an arm that is engaged must not go on, if it must not."""
        return self._faults[side] or self._headset_fault or self.work.fault(side)

    def refusal(self, side: Side) -> Fault | None:
        """Why a press must not engage an arm, if it must not."""
        return self._faults[side] or headset_fault(self.valid.values(), at_press=True)

    def engage(self, side: Side, is_first: bool) -> None:
        """Note a press. The frame is set only if no other arm is working in it."""
        if is_first:
            self.work.set(self.valid)
        self.work.engage(side)
        self._headset_fault = None
