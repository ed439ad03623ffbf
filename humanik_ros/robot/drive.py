"""Moving a group of joints within velocity, acceleration and jerk limits, always able to stop.

The drive holds a brake: a trajectory from its present state to rest, already found safe. It takes
a step toward its goal only if the brake from there is safe too. Otherwise it follows the old one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import ruckig

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.thresholds import Thresholds

State = tuple[list[float], list[float], list[float]]
"""Positions, velocities and accelerations."""


class Brake(NamedTuple):
    """A trajectory that has `remaining` seconds to go, and ends at rest at `end`."""

    trajectory: ruckig.Trajectory
    remaining: float
    end: list[float]

    @classmethod
    def along(cls, trajectory: ruckig.Trajectory) -> "Brake":
        """The whole of `trajectory`."""
        duration = trajectory.duration
        return cls(trajectory, duration, trajectory.at_time(duration)[0])

    def after(self, seconds: float) -> State:
        """The state `seconds` from now."""
        if seconds >= self.remaining:
            return self.end, [0.0] * len(self.end), [0.0] * len(self.end)
        state: State = self.trajectory.at_time(self.trajectory.duration - self.remaining + seconds)
        return state


class Drive:
    """The commanded motion of one group, with velocity limits `speeds`."""

    def __init__(self, speeds: Floats, thresholds: Thresholds) -> None:
        self._count, self._coasted = len(speeds), 0.0
        self._generator = ruckig.Ruckig(self._count)
        self._seeking, self._stopping = (ruckig.InputParameter(self._count) for _ in range(2))
        self._stopping.control_interface = ruckig.ControlInterface.Velocity
        for request in (self._seeking, self._stopping):
            # Joints that wait for each other can overshoot, and so pass a limit.
            request.synchronization = ruckig.Synchronization.No
            request.max_velocity = speeds.tolist()
            request.max_acceleration = [thresholds.max_acceleration] * self._count
            request.max_jerk = [thresholds.max_jerk] * self._count
        self.rest_at([0.0] * self._count)

    def rest_at(self, positions: list[float]) -> None:
        """Start afresh, at rest at `positions`."""
        self.brake = Brake(ruckig.Trajectory(self._count), 0.0, positions)
        self.state = self._before = self.brake.after(0.0)

    def coast(self, seconds: float) -> None:
        """Follow the brake for `seconds`."""
        trajectory, remaining, end = self.brake
        self._before, self.state, self._coasted = self.state, self.brake.after(seconds), seconds
        self.brake = Brake(trajectory, max(remaining - seconds, 0.0), end)

    def seek(self, goal: Sequence[float], is_safe: Callable[[State, Brake], bool]) -> bool:
        """Replace the last coasting by a step toward `goal`, if `is_safe` allows it."""
        self._seeking.target_position = goal
        if way := self._plan(self._seeking, self._before):
            state = way.after(self._coasted)
            if (brake := self._plan(self._stopping, state)) and is_safe(state, brake):
                self.state, self.brake = state, brake
                return True
        return False

    def end_at(self, positions: Sequence[float]) -> None:
        """Make the brake end at `positions`."""
        self._seeking.target_position = positions
        self.brake = self._plan(self._seeking, self.state) or self.brake

    def _plan(self, request: ruckig.InputParameter, state: State) -> Brake | None:
        request.current_position, request.current_velocity, request.current_acceleration = state
        trajectory = ruckig.Trajectory(self._count)
        try:
            result = self._generator.calculate(request, trajectory)
        except ruckig.RuckigError:
            return None
        return Brake.along(trajectory) if result == ruckig.Result.Working else None
