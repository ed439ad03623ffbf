"""The operator as a whole: both hands' monitors, the headset, and the frame that they work in."""

import math

from humanik_ros.geometry.target import Target
from humanik_ros.robot.config import ARM_SIDES, Side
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
        sound: the newest targets of the arms that have no fault, as of the last `update`.
    """

    def __init__(self, thresholds: Thresholds, is_absolute: bool) -> None:
        self.monitors = {side: TargetMonitor(side, thresholds) for side in ARM_SIDES}
        self.work = WorkFrame(is_absolute)
        self.sound: dict[Side, Target] = {}
        self._faults = {side: monitor.fault(0.0) for side, monitor in self.monitors.items()}
        self._carried = (-math.inf, -math.inf)
        self._in_place: dict[Side, Target] = {}

    def update(self, now: float, is_working: bool) -> None:
        """Judge the targets at `now`. While an arm `is_working`, the frame goes along in a walk."""
        self.sound = sound = {}
        for side, monitor in self.monitors.items():
            self._faults[side] = fault = monitor.fault(now)
            if monitor.latest and not fault:
                sound[side] = monitor.latest
        left, right = self.monitors["left"].watchdog.stamp, self.monitors["right"].watchdog.stamp
        last_left, last_right = self._carried
        # Only a new pose of both hands shows whether the operator moved as a whole.
        if is_working and len(sound) == 2 and left != last_left and right != last_right:
            self._carried, hands = (left, right), (sound["left"].hand, sound["right"].hand)
            self.work.carry(sound["right"].head, *hands, left - last_left)

    def fault(self, side: Side) -> Fault | None:
        """Why an arm that is engaged must not go on, if it must not."""
        if (fault := self._faults[side]) or self.sound[side] is self._in_place.get(side):
            return fault
        fault = headset_fault(self.sound.values()) or self.work.fault(side, self.sound[side])
        if not fault:
            self._in_place[side] = self.sound[side]
        return fault

    def refusal(self, side: Side) -> Fault | None:
        """Why a press must not engage an arm, if it must not."""
        return self._faults[side] or headset_fault(self.sound.values(), at_press=True)

    def engage(self, side: Side, is_first: bool) -> None:
        """Note a press. The frame is set only if no other arm is working in it."""
        if is_first:
            self.work.set(self.sound)
        self.work.engage(side)
