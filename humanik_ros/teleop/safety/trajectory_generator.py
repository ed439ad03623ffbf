"""Joint motion within limits on velocity, acceleration and jerk, and its quickest brake.

A `motion` (3, N) holds the joints' positions, velocities and accelerations. The first three rows
of `limits` hold their greatest velocities, accelerations and jerks.
"""

import math

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot.se3 import jit

_State = tuple[float, float, float]
_RESPONSE = 0.012
"""The time constant, in seconds, with which a velocity approaches its goal."""
_LONGEST_STEP = 0.02
"""Seconds, at the lowest rate allowed."""
_POSITION_GAIN = 15.0
"""Per second."""
_GRID = 0.001
"""Seconds to which the changes of a brake's jerk are rounded up."""


@jit
def step_toward(
    motion: Floats, out: Floats, limits: Floats, joints: Indices, goal: Floats, seconds: float
) -> None:
    """Write to `out` the motion of `joints` after `seconds` toward the positions and velocities
    `goal` (2, N).

    Where one joint meets a limit, all are slowed alike, so that the arm keeps its direction.
    """
    wanted, excess = np.empty(len(joints)), 1.0
    for slot, joint in enumerate(joints):
        error = goal[0, joint] - motion[0, joint]
        approach = min(_POSITION_GAIN * abs(error), math.sqrt(limits[1, joint] * abs(error) / 2))
        wanted[slot] = goal[1, joint] + math.copysign(approach, error)
        excess = max(excess, abs(wanted[slot]) / limits[0, joint])

    # The acceleration is the velocity's error times a rate, low enough to be taken back in time.
    rate = 1 / max(_RESPONSE, seconds)
    for slot, joint in enumerate(joints):
        wanted[slot] = wanted[slot] / excess - motion[1, joint] - motion[2, joint] * seconds / 2
        size = abs(wanted[slot]) + 1e-12
        rate = min(rate, limits[1, joint] / size, math.sqrt(1.5 * limits[2, joint] / size))

    excess = 1.0
    for slot, joint in enumerate(joints):
        wanted[slot] = wanted[slot] * rate - motion[2, joint]
        excess = max(excess, abs(wanted[slot]) / (limits[2, joint] * seconds))

    for slot, joint in enumerate(joints):
        position, velocity, acceleration = motion[0, joint], motion[1, joint], motion[2, joint]
        top, jerk = limits[0, joint], limits[2, joint]
        coasting = velocity + acceleration * seconds / 2
        least = _reaching(-top - coasting, jerk, seconds)
        most = _reaching(top - coasting, jerk, seconds)
        new = min(max(acceleration + wanted[slot] / excess, least), most)
        jerk = min(max((new - acceleration) / seconds, -jerk), jerk)
        out[0, joint], out[1, joint], out[2, joint] = _integrated(
            (position, velocity, acceleration), jerk, seconds
        )


@jit
def braked(motion: Floats, limits: Floats, joint: int, seconds: float) -> _State:
    """A joint's position, velocity and acceleration, `seconds` into its brake."""
    jerk, ramp_up, hold, ramp_down = _brake_phases(motion, limits, joint)
    state = motion[0, joint], motion[1, joint], motion[2, joint]
    state = _integrated(state, -jerk, min(seconds, ramp_up))
    state = _integrated(state, 0.0, min(max(seconds - ramp_up, 0.0), hold))
    state = _integrated(state, jerk, min(max(seconds - ramp_up - hold, 0.0), ramp_down))
    return (state[0], 0.0, 0.0) if seconds >= ramp_up + hold + ramp_down else state


@jit
def brake_duration(motion: Floats, limits: Floats, joints: Indices) -> float:
    """The seconds until all of `joints` are at rest."""
    longest = 0.0
    for joint in joints:
        _, ramp_up, hold, ramp_down = _brake_phases(motion, limits, joint)
        longest = max(longest, ramp_up + hold + ramp_down)
    return longest


@jit
def brake(motion: Floats, limits: Floats, joints: Indices, seconds: float) -> None:
    """Advance `joints` along their brakes by `seconds`."""
    for joint in joints:
        state = braked(motion, limits, joint, seconds)
        motion[0, joint], motion[1, joint], motion[2, joint] = state


@jit
def brake_points(
    motion: Floats, limits: Floats, joints: Indices, spacing: float
) -> tuple[Floats, Floats]:
    """See `Command.brake`."""
    if spacing:
        times = spacing * np.arange(1, int(brake_duration(motion, limits, joints) / spacing) + 2)
    else:
        ticks = np.zeros(int(brake_duration(motion, limits, joints) / _GRID) + 2, np.bool_)
        for joint in joints:
            _, ramp_up, hold, ramp_down = _brake_phases(motion, limits, joint)
            for time in (ramp_up, ramp_up + hold, ramp_up + hold + ramp_down):
                ticks[int(time / _GRID) + 1] = True
        times = _GRID * np.flatnonzero(ticks)
    points = np.empty((len(times), 2, len(joints)))
    for point, time in enumerate(times):
        for slot, joint in enumerate(joints):
            points[point, 0, slot], points[point, 1, slot], _ = braked(motion, limits, joint, time)
    return times, points


@jit
def _brake_phases(motion: Floats, limits: Floats, joint: int) -> tuple[float, float, float, float]:
    """The time-optimal brake: its last phase's jerk, and the seconds for which the deceleration
    rises, holds and falls."""
    jerk = limits[2, joint]
    coasting = motion[1, joint] + motion[2, joint] * abs(motion[2, joint]) / (2 * jerk)
    sign = math.copysign(1.0, coasting)
    velocity, acceleration = sign * motion[1, joint], sign * motion[2, joint]
    unlimited_squared = max(jerk * velocity + acceleration**2 / 2, 0.0)
    peak = min(limits[1, joint], math.sqrt(unlimited_squared))
    hold = (unlimited_squared - peak**2) / (jerk * peak) if peak == limits[1, joint] else 0.0
    return sign * jerk, max(acceleration + peak, 0.0) / jerk, hold, peak / jerk


@jit
def _reaching(change: float, jerk: float, seconds: float) -> float:
    """The acceleration a after this step that changes the velocity by `change` in all, if it is
    then taken back: a t + a |a| / (2 jerk) = change, with t half of this step and of the next."""
    t = (seconds + _LONGEST_STEP) / 2
    return math.copysign(jerk * (math.sqrt(t**2 + 2 * abs(change) / jerk) - t), change)


@jit
def _integrated(state: _State, jerk: float, t: float) -> _State:
    position, velocity, acceleration = state
    return (
        position + t * (velocity + t * (acceleration / 2 + t * jerk / 6)),
        velocity + t * (acceleration + t * jerk / 2),
        acceleration + t * jerk,
    )
