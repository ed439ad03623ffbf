"""One group's motion as a function of time, for ros2_control's joint_trajectory_controller.

That controller gets the way to a message's first point wrong in every release: Humble's stands
still for a cycle, Jazzy's skips one, and by default both start from the measured position. So each
message is stamped on the controller's own clock, and its first point is already past. It repeats
what is being played, adds the newest step, and ends in that step's brake. Changing to it then
changes nothing that the hardware can see.
"""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.model import Group
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.safety.watchdog import Watchdog
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import Command, OutputTraits, TickResult

TRAITS = OutputTraits(finishes_brakes=True, headroom=0.03)
SPACING = 0.04
"""Seconds between the points of a brake that the next message will most likely replace."""
_LONGEST_CYCLE = 0.01
"""Humble's controller reports less often than it runs, so a longer interval is not its cycle."""
_MISSED_REPORTS, _SHORTEST_SILENCE = 4, 0.03
"""A silence of so many reports, and seconds, may be one in which our messages are lost too."""
_OVERLAP, _MEMORY = 0.005, 0.3
"""Seconds of the past that a message repeats at least, and that are kept to check reports by."""
_SAME_TIME, _STILL = 1e-4, 1e-6
_TOLERANCE, _STAMP_ERROR = 0.002, 0.003
"""Radians by which a report may differ from what was sent, and seconds by which its stamp may."""
_DRIFT, _SHIFT = 0.001, 1e-6
"""Seconds that the two clocks may drift apart, and radians by which a message makes that up."""

Point = list[list[float]]
"""Positions and velocities."""


class Trajectory(NamedTuple):
    """A message: `points` at `times` after `stamp`, in nanoseconds on the controller's clock."""

    stamp: int
    times: list[float]
    points: list[Point]


class TrajectoryStream:
    """Makes a controller's messages, and checks by its reports that it plays them.

    Attributes:
        setpoint: (K,), where the controller is or will be at rest, or NaN if that is not known.
    """

    def __init__(self, group: Group, thresholds: Thresholds) -> None:
        self._group, self._least_delay = group, 1 / thresholds.rate + thresholds.transit
        self._watchdog = Watchdog(f"{group.controller}/controller_state", thresholds)
        self._interval, self._arrived, self._extended = _LONGEST_CYCLE, -math.inf, -math.inf
        # Times count from the supervisor's time `_origin`, which is `_stamp` to the controller.
        self._times: list[float] = []
        self._points: list[Point] = []
        self._origin, self._stamp, self._past = 0.0, 0, 0.0
        self._is_astray = self._has_given_up = False
        self.setpoint: Floats = np.full(len(group.joints), np.nan)
        self._reference = self.setpoint

    def count_report(self, now: float) -> None:
        """Take the arrival of a report, which need not be read."""
        self._interval += 0.05 * (min(abs(now - self._arrived), _MEMORY) - self._interval)
        self._arrived = now

    def note(self, now: float, stamp: float, reference: Floats) -> None:
        """Take the controller's `reference` positions (K,) at `stamp`, on its clock."""
        if not self._watchdog.note(now, stamp) or self._has_given_up:
            return
        is_at_rest = bool((abs(reference - self._reference) < _STILL).all())
        self._reference, time = reference, stamp - self._stamp / 1e9
        if not self._times:
            self.setpoint, self._is_astray = reference, not is_at_rest
        elif time >= _MEMORY:
            sent, speeds = self._at(time)
            tolerance = _TOLERANCE + _STAMP_ERROR * abs(speeds)
            self._is_astray = bool((abs(reference - sent) > tolerance).any())
            is_over = time > self._times[-1] + (0 if self._is_astray else _MEMORY)
            if is_over and is_at_rest:
                # A motion that is over too early has met a jump of the controller's clock.
                self._has_given_up = self._is_astray or 0 <= now - self._extended < _MEMORY / 2
                self._times, self._points, self.setpoint = [], [], reference
        elif time < 0:
            self._times, self._points = [], []

    def take_fault(self, now: float) -> Fault | None:
        """Why nothing may be sent: a message could then find the controller somewhere else.

        It latches once, when the controller has come to rest away from where it was sent.
        """
        name, latches, self._has_given_up = self._group.controller, self._has_given_up, False
        stale = self._watchdog.fault(now)
        if latches or (self._is_astray and not stale):
            how = "does not play what it was sent" if latches or self._times else "is moving"
            return Fault(f"{name} {how}", latches)
        if stale and not stale.reason.endswith("not arriving"):
            return stale
        if stale or now - self._arrived > max(_MISSED_REPORTS * self._interval, _SHORTEST_SILENCE):
            reason = f"{name}/controller_state is not arriving; is that controller active?"
            return Fault(reason, bool(stale and stale.latches))
        return None

    def extend(self, now: float, result: TickResult, command: Command) -> Trajectory:
        """The message for one `command` of a tick's `result`."""
        joints, start = self._group.joints, result.time - result.seconds
        # A step must be there before it is due, and a controller may look one cycle ahead.
        delay = self._least_delay + min(self._interval, _LONGEST_CYCLE)
        due = self._controller_time(now) + delay
        before, after = command.start[:2, joints].tolist(), command.motion[:2, joints].tolist()
        if self._continues(start, before):
            self._follow_clock(due - (result.time - self._origin), max(map(abs, after[1])))
        else:
            self._origin = start - _MEMORY
            self._stamp = round(1e9 * (due - result.seconds - _MEMORY))
            self._times, self._points = [0.0], [before]
        times, points, time = self._times, self._points, result.time - self._origin
        kept = bisect_left(times, time - result.seconds - _SAME_TIME)
        ahead, brake = command.brake(0.0 if command.is_braking else SPACING)
        times[kept:], points[kept:] = [time - result.seconds, time], [before, after]
        if result.seconds < _SAME_TIME:
            del times[-2], points[-2]
        times += (time + ahead).tolist()
        points += brake.tolist()
        forgotten = max(bisect_left(times, time - _MEMORY) - 1, 0)
        del times[:forgotten], points[:forgotten]
        self.setpoint, self._past = brake[-1, 0], time - delay - _OVERLAP
        self._extended = now
        return self._message()

    def remainder(self, now: float) -> Trajectory | None:
        """The last message, held for long enough to be accepted now; or None if it is long over."""
        if not self._times:
            return None
        stamp, times, points = self._message()
        time = self._controller_time(now) - stamp / 1e9
        return Trajectory(stamp, [*times, max(time, times[-1]) + 0.1], [*points, points[-1]])

    def _controller_time(self, now: float) -> float:
        """What the controller's clock shows at `now`, less its reports' least delay."""
        return now - self._watchdog.sent + self._watchdog.stamp

    def _message(self) -> Trajectory:
        first = max(bisect_right(self._times, self._past) - 1, 0)
        return Trajectory(self._stamp, self._times[first:], self._points[first:])

    def _continues(self, start: float, before: Point) -> bool:
        """Whether a step from `before` at `start` belongs to the motion that was last sent."""
        if not self._times or start - self._origin > self._times[-1] + _MEMORY:
            return False
        return start - self._origin < self._times[-1] or before == self._points[-1]

    def _follow_clock(self, origin: float, speed: float) -> None:
        """Move the motion's stamp toward `origin`, by too little at a time for a joint to jump."""
        error = origin - self._stamp / 1e9
        if abs(error) > _DRIFT:
            self._stamp += round(1e9 * math.copysign(_SHIFT / max(speed, 0.01), error))

    def _at(self, time: float) -> tuple[Floats, Floats]:
        """The positions at `time` on the cubic spline, and the velocities at a point near it."""
        times = self._times
        index = min(max(bisect_right(times, time), 1), len(times) - 1)
        (q0, v0), (q1, v1) = np.array(self._points[index - 1 : index + 1])
        h = times[index] - times[index - 1]
        s = min(max((time - times[index - 1]) / h, 0.0), 1.0)
        return q0 + s * s * (3 - 2 * s) * (q1 - q0) + h * s * (1 - s) * ((1 - s) * v0 - s * v1), v0
