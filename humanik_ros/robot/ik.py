"""Inverse kinematics of a 7-DoF arm for a hand pose and a swivel, in numba.

Levenberg-Marquardt within the joint limits. When not everything can be met, the solver goes on
with the swivel left out, and then the orientation, so that a lesser goal never costs a greater
one. It leaves its seed only for something better, so a target that cannot be met leaves it still.

An arm is one array (11, 4, 4), because numba takes one argument faster than many:
    0 to 6   each joint's frame at zero, in the frame before it; joints turn about z
    7        the tip, in the last joint's frame
    8        rows for the shoulder, elbow and wrist: a point, and the joint that carries it
    9        rows for the swivel: its home and zero directions, then its sign and offset
    10       read as (2, 8): the lower and the upper limits

A barrier keeps a point on one side of a plane. It is eleven numbers: the joint that carries the
point, the earlier joint that carries the plane or -1, the point, the plane's normal, and a point
of the plane.
"""

import math

import numpy as np

from humanik_ros.geometry import swivel
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.kernels import (
    Vec,
    along,
    column,
    compiled,
    cross,
    dot,
    frame_of,
    joined,
    minus,
    norm,
    placed,
    scaled,
    turn_between,
    turned,
    vec,
    wrapped,
)

TIP, POINTS, SWIVEL, LIMITS = 7, 8, 9, 10
MAX_BARRIERS = 32
WORTH_MOVING = 2e-6
"""The least gain in misfit for which an arm leaves a posture."""

# Metres that a radian of orientation, and of swivel, counts for: first, and at each retreat.
_WEIGHTS = ((0.15, 0.07), (0.15, 0.0), (0.002, 0.0))
_BARRIER_WEIGHT = 15.0
_TOLERANCES = (2e-5, 5e-5, 5e-4)
_LONGEST_STEP = 0.35
_NUDGE = 1e-7

_zero_direction = compiled(swivel.zero_direction)


@compiled
def link_frames(arm: Floats, q: Floats, frames: Floats) -> None:
    """Write the seven joints' frames, then the tip's, to `frames` (8, 4, 4)."""
    cosine, sine = math.cos(q[0]), math.sin(q[0])
    for row in range(4):
        x, y = arm[0, row, 0], arm[0, row, 1]
        frames[0, row, 0], frames[0, row, 1] = cosine * x + sine * y, cosine * y - sine * x
        frames[0, row, 2], frames[0, row, 3] = arm[0, row, 2], arm[0, row, 3]
    for joint in range(1, 8):
        joined(frames[joint - 1], arm[joint], q[joint] if joint < 7 else 0.0, 0.0, frames[joint])


@compiled
def landmark(arm: Floats, frames: Floats, which: int) -> Vec:
    """The shoulder (0), the elbow (1) or the wrist (2)."""
    return placed(frames[int(arm[POINTS, which, 3])], vec(arm[POINTS, which]))


@compiled
def _elbow_direction(arm: Floats, shoulder: Vec, elbow: Vec, wrist: Vec) -> tuple[float, float]:
    """The sine and the cosine of the geometric swivel, times the radius of its circle."""
    span, upper = minus(wrist, shoulder), minus(elbow, shoulder)
    axis, home, zero = scaled(span, 1 / norm(span)), vec(arm[SWIVEL, 0]), vec(arm[SWIVEL, 1])
    on_home, on_zero = dot(axis, home), dot(axis, zero)
    zero = (
        _zero_direction(axis[0], home[0], zero[0], on_home, on_zero),
        _zero_direction(axis[1], home[1], zero[1], on_home, on_zero),
        _zero_direction(axis[2], home[2], zero[2], on_home, on_zero),
    )
    return dot(upper, cross(axis, zero)), dot(upper, zero)


@compiled
def swivel_of(arm: Floats, frames: Floats) -> float:
    """The swivel of an arm at `frames`."""
    shoulder, elbow = landmark(arm, frames, 0), landmark(arm, frames, 1)
    sine, cosine = _elbow_direction(arm, shoulder, elbow, landmark(arm, frames, 2))
    return wrapped(arm[SWIVEL, 2, 0] * math.atan2(sine, cosine) + arm[SWIVEL, 2, 1])


@compiled
def _carried(arm: Floats, frames: Floats, which: int, point: Vec, joint: int) -> Vec:
    """Where a landmark at `point` goes when `joint` is nudged."""
    if joint > arm[POINTS, which, 3]:
        return point
    lever = minus(point, column(frames[joint], 3))
    return along(point, cross(column(frames[joint], 2), lever), _NUDGE)


@compiled
def _task_errors(arm: Floats, frames: Floats, target: Floats, goal: float, rows: Floats) -> None:
    """Fill the last column of rows 0 to 6: the errors of position, orientation and swivel."""
    rows[0, 7], rows[1, 7], rows[2, 7] = minus(column(target, 3), column(frames[TIP], 3))
    rows[3, 7], rows[4, 7], rows[5, 7] = turn_between(frames[TIP], target)
    rows[6, 7] = wrapped(goal - swivel_of(arm, frames))


@compiled
def _task_slopes(arm: Floats, frames: Floats, rows: Floats) -> None:
    """Fill the rest of those rows: how each goal changes with each joint."""
    s, e, w = landmark(arm, frames, 0), landmark(arm, frames, 1), landmark(arm, frames, 2)
    sine, cosine = _elbow_direction(arm, s, e, w)
    gain = arm[SWIVEL, 2, 0] / (_NUDGE * (sine * sine + cosine * cosine + 1e-18))
    for joint in range(7):
        axis = column(frames[joint], 2)
        lever = minus(column(frames[TIP], 3), column(frames[joint], 3))
        rows[0, joint], rows[1, joint], rows[2, joint] = cross(axis, lever)
        rows[3, joint], rows[4, joint], rows[5, joint] = axis
        new_sine, new_cosine = _elbow_direction(
            arm,
            _carried(arm, frames, 0, s, joint),
            _carried(arm, frames, 1, e, joint),
            _carried(arm, frames, 2, w, joint),
        )
        rows[6, joint] = gain * (new_sine * cosine - new_cosine * sine)


@compiled
def _barrier_rows(frames: Floats, barriers: Floats, rows: Floats) -> None:
    """Fill a row from 7 on for each barrier. Its error is positive where the point is past it."""
    for index in range(len(barriers)):
        barrier = barriers[index]
        mover, holder = int(barrier[0]), int(barrier[1])
        point, away, origin = (
            placed(frames[mover], vec(barrier, 2)),
            vec(barrier, 5),
            vec(barrier, 8),
        )
        if holder >= 0:
            away, origin = turned(frames[holder], away), placed(frames[holder], origin)
        for joint in range(7):
            sweep = cross(column(frames[joint], 2), minus(point, column(frames[joint], 3)))
            rows[7 + index, joint] = dot(sweep, away) if holder < joint <= mover else 0.0
        rows[7 + index, 7] = dot(minus(origin, point), away)


@compiled
def _weight(row: int, phase: int) -> float:
    return 1.0 if row < 3 else _BARRIER_WEIGHT if row > 6 else _WEIGHTS[phase][row // 6]


@compiled
def _cost(rows: Floats, phase: int) -> float:
    cost = 0.0
    for row in range(len(rows)):
        if row < 7 or rows[row, 7] > 0:
            cost += (_weight(row, phase) * rows[row, 7]) ** 2
    return cost


@compiled
def _goals_met(rows: Floats) -> int:
    """How many of position, orientation and swivel are met, counting in that order."""
    for goal in range(3):
        for row in range(3 * goal, min(3 * goal + 3, 7)):
            if abs(rows[row, 7]) > _TOLERANCES[goal]:
                return goal
    return 3


@compiled
def _step(rows: Floats, phase: int, damping: float, room: Floats, work: Floats) -> None:
    """The damped least-squares step, into `work[7]`, within `room` (2, 7) of each joint.

    A joint that would pass a limit is pinned there, and a gap that would close is held open.
    """
    step, count, pinned, closing = work[7], len(rows), 0, 0
    step[:] = 0.0
    for row in range(7, count):
        closing |= int(rows[row, 7] > 0) << row
    for _ in range(8):
        for i in range(7):
            for j in range(8):
                work[i, j] = damping if i == j else 0.0
        for row in range(count):
            if row < 7 or closing >> row & 1:
                for i in range(7):
                    slope = _weight(row, phase) ** 2 * rows[row, i]
                    for j in range(8):
                        work[i, j] += slope * rows[row, j]
        for i in range(7):
            if pinned >> i & 1:
                work[i, :] = 0.0
                work[i, i], work[i, 7] = 1.0, step[i]
        # Gauss-Jordan needs no pivoting here: the free block is positive definite.
        for i in range(7):
            inverse = 1 / work[i, i]
            for k in range(7):
                factor = work[k, i] * inverse if k != i else 0.0
                for j in range(8):
                    work[k, j] -= factor * work[i, j]
        worst, excess, before = -1, 1e-12, closing
        for i in range(7):
            step[i] = work[i, 7] / work[i, i]
            if max(room[0, i] - step[i], step[i] - room[1, i]) > excess:
                worst, excess = i, max(room[0, i] - step[i], step[i] - room[1, i])
        for row in range(7, count):
            gain = 0.0
            for i in range(7):
                gain += rows[row, i] * step[i]
            closing |= int(gain < rows[row, 7]) << row
        for i in range(7):
            step[i] = min(max(step[i], room[0, i]), room[1, i])
        if worst < 0 and closing == before:
            return
        pinned |= 1 << worst if worst >= 0 else 0


@compiled
def _descend(
    arm: Floats,
    target: Floats,
    goal: float,
    q: Floats,
    phase: int,
    iterations: int,
    barriers: Floats,
) -> tuple[int, float]:
    """Move `q` toward the frame `target` and the swivel `goal`.

    Return how many goals are met, and the misfit.
    """
    frames, work, room = np.empty((8, 4, 4)), np.empty((9, 8)), np.empty((2, 7))
    count = 7 + len(barriers)
    rows, trial_rows = np.empty((count, 8)), np.empty((count, 8))
    limits, step, trial = arm[LIMITS].reshape(2, 8), work[7], work[8]
    step[:] = 0.0
    cost, caution = math.inf, 0.3
    for _ in range(iterations + 1):
        longest = 0.0
        for joint in range(7):
            longest = max(longest, abs(step[joint]))
        if longest < 1e-7 and cost < math.inf:
            break
        for joint in range(7):
            moved = q[joint] + step[joint] * min(1.0, _LONGEST_STEP / (longest + 1e-30))
            trial[joint] = min(max(moved, limits[0, joint]), limits[1, joint])
        link_frames(arm, trial, frames)
        _task_errors(arm, frames, target, goal, trial_rows)
        _barrier_rows(frames, barriers, trial_rows)
        trial_cost = _cost(trial_rows, phase)
        if trial_cost < cost or cost == math.inf:
            settled = trial_cost > cost * (1 - 1e-7)
            rows, trial_rows, cost = trial_rows, rows, trial_cost
            caution *= 0.3
            for joint in range(7):
                q[joint] = trial[joint]
                room[0, joint] = limits[0, joint] - q[joint]
                room[1, joint] = limits[1, joint] - q[joint]
            if settled or (_goals_met(rows) >= 3 - phase and cost < 1e-8):
                break
            _task_slopes(arm, frames, rows)
        else:
            caution = max(caution * 8, 0.1)
        _step(rows, phase, caution * cost + 1e-14, room, work)
    turn = norm((rows[3, 7], rows[4, 7], rows[5, 7]))
    return _goals_met(rows), math.sqrt(_cost(rows, phase)) + 2e-3 * turn + 2e-4 * abs(rows[6, 7])


@compiled
def misfit_at(
    arm: Floats, target: Floats, goal: float, q: Floats, phases: int, barriers: Floats
) -> float:
    """How badly `q` meets its goals, in metres, as `pursue` with as many `phases` would judge."""
    return _descend(arm, target, goal, q.copy(), phases - 1, 0, barriers)[1]


@compiled
def pursue(
    arm: Floats,
    target: Floats,
    goal: float,
    seed: Floats,
    phases: int,
    iterations: int,
    barriers: Floats,
) -> tuple[Floats, bool]:
    """The best angles next to `seed`, and whether they meet every goal.

    One phase gives a compromise between the goals. Three rank them strictly.
    """
    q, met = seed.copy(), 0
    for phase in range(phases):
        if met < 3 - phase:
            met = _descend(arm, target, goal, q, phase, iterations, barriers)[0]
    return q, met == 3


@compiled
def solve(arm: Floats, pose: Floats, goal: float, seed: Floats, restarts: Floats) -> Floats:
    """The angles for a pose in free space, or none if an input is not finite.

    Descends from `seed`. If that misses, tries each of `restarts` until one meets every goal.
    """
    target = frame_of(pose)
    if not abs(target.sum() + seed.sum() + goal) < 1e12:
        return np.empty(0)
    free = np.empty((0, 11))
    q, exact = pursue(arm, target, goal, seed, 3, 60, free)
    if exact:
        return q
    for start in restarts:
        other = start.copy()
        if _descend(arm, target, goal, other, 0, 40, free)[0] == 3:
            return other
    held = seed.copy()
    before = _descend(arm, target, goal, held, 2, 0, free)[1]
    return q if misfit_at(arm, target, goal, q, 3, free) < before - WORTH_MOVING else held
