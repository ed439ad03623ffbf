"""Inverse kinematics of a chain for the pose of its end effector and a swivel, in numba.

Levenberg-Marquardt within the joint limits: each step solves (J'WJ + damping I) dq = J'W residual.
The tasks have strict priorities. When not all can be met, the solver drops the swivel, and then the
orientation. It keeps its seed unless it finds a lower error, so that an arm whose target is out of
reach stays still.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot import se3
from humanik_ros.robot.ik import kinematics
from humanik_ros.robot.ik.kinematics import CHAIN, MAX_JOINTS, SWIVEL_ROW, TASK_ROWS, Chain
from humanik_ros.robot.se3 import column, jit, jit_outlined, minus, norm, vec

NOT_FINITE, MISSED, EXACT = range(3)
"""What `solve_local` returns."""

# The stages of a solve, and the metres that a radian of orientation and of swivel counts for in
# each. The third finds the nearest orientation, and the last removes what that cost the position.
_WITH_SWIVEL, _POSE, _POSITION_FIRST, _POSITION = range(4)
_WEIGHTS = ((0.15, 0.07), (0.15, 0.0), (0.004, 0.0), (0.0, 0.0))
_GOALS = (3, 2, 2, 1)
"""How many of position, orientation and swivel each stage tries to meet."""
_TOLERANCES = (2e-5, 5e-5, 5e-4)
_MAX_STEP = 0.35
_LEAST_IMPROVEMENT = 2e-6
"""The least fall in the ranked error, in metres, for which an arm leaves its seed."""
_POSITION_RESTARTS = 16

# The chain and all scratch memory, in one record: one argument, and sizes known to the compiler.
WORKSPACE = np.dtype(
    [
        ("chain", CHAIN),
        ("first_stage", np.int64),
        ("goals_met", np.int64),
        ("target", np.float64, (4, 4)),
        ("swivel", np.float64),
        ("frames", np.float64, (MAX_JOINTS + 1, 4, 4)),
        ("jacobian", np.float64, (TASK_ROWS, MAX_JOINTS + 1)),
        ("system", np.float64, (MAX_JOINTS, MAX_JOINTS + 1)),
        ("residual", np.float64, (TASK_ROWS,)),
        ("seed", np.float64, (MAX_JOINTS,)),
        ("trial", np.float64, (MAX_JOINTS,)),
        ("step", np.float64, (MAX_JOINTS,)),
    ],
    align=True,
)
_Workspace: TypeAlias = Any
_RESIDUAL = MAX_JOINTS
"""The column after the joints' holds the residual in `jacobian`, and J'W residual in `system`."""


@jit
def solve_local(workspaces: np.ndarray, pose: Floats, swivel: float | None, q: Floats) -> int:
    """Move the seed `q` (count,) to the nearby angles that best meet `pose` (7,) and `swivel`."""
    work = workspaces[0]
    chain = work.chain
    se3.write_transform(pose, work.target)
    work.swivel = 0.0 if swivel is None else swivel
    total = work.swivel
    for joint in range(chain.count):
        work.seed[joint] = q[joint]
        total += q[joint]
    for row in range(3):
        total += work.target[row, row] + work.target[row, 3]
    if not abs(total) < 1e12:
        return NOT_FINITE
    work.first_stage = _WITH_SWIVEL if swivel is not None and chain.has_swivel else _POSE
    work.goals_met = _minimize_by_priority(chain, work, q, work.first_stage)
    return EXACT if work.goals_met == _GOALS[work.first_stage] else MISSED


@jit_outlined
def _minimize_by_priority(chain: Chain, work: _Workspace, q: Floats, first: int) -> int:
    """Minimize from `q`, dropping the lowest-priority goal at each stage. Count those met."""
    met = 0
    for stage in range(first, _POSITION + 1):
        if met < _GOALS[stage]:
            met = _minimize(chain, work, q, stage, 60)
    return min(met, _GOALS[first])


@jit
def solve_global(workspaces: np.ndarray, q: Floats, restarts: Floats) -> None:
    """After `solve_local` has `MISSED`, replace its answer `q` by whatever is better.

    That is an exact answer from one of `restarts` (K, count), or else one that meets the position,
    or else the seed.
    """
    work = workspaces[0]
    chain, first, met, seed = work.chain, work.first_stage, work.goals_met, work.seed[: len(q)]
    other = np.empty_like(q)
    for start in restarts:
        _copy(start, other)
        if _minimize(chain, work, other, first, 40) >= _GOALS[first]:
            _copy(other, q)
            return
    # The orientation may have led to a local minimum at a limit, so try the position alone.
    for index in range(0 if met else 1 + min(len(restarts), _POSITION_RESTARTS)):
        _copy(restarts[index - 1] if index else seed, other)
        if _minimize(chain, work, other, _POSITION, 40):
            _copy(other, q)
            if _minimize_by_priority(chain, work, other, _POSITION_FIRST):
                _copy(other, q)
            met = 1
            break
    error = _ranked_error(chain, work, q, first)
    seed_met = _minimize(chain, work, seed, first, 0)
    if min(seed_met, 1) >= min(met, 1) and (
        _ranked_error(chain, work, seed, first) < error + _LEAST_IMPROVEMENT
    ):
        _copy(seed, q)


@jit
def _copy(source: Floats, destination: Floats) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@jit_outlined
def _ranked_error(chain: Chain, work: _Workspace, q: Floats, first: int) -> float:
    """The error at `q` in metres, weighted so that a lower-priority goal only breaks ties."""
    _evaluate(chain, work, q, first)
    residual = work.residual
    return norm(vec(residual)) + 2e-3 * norm(vec(residual, 3)) + 2e-4 * abs(residual[SWIVEL_ROW])


@jit_outlined
def _minimize(chain: Chain, work: _Workspace, q: Floats, stage: int, iterations: int) -> int:
    """Levenberg-Marquardt from `q`, in place. Return how many goals are met."""
    step, trial = work.step, work.trial
    step[:] = 0.0
    cost, damping, met = math.inf, 0.3, 0
    for _ in range(iterations + 1):
        longest = 0.0
        for joint in range(MAX_JOINTS):
            longest = max(longest, abs(step[joint]))
        if longest < 1e-7 and cost < math.inf:
            break
        share = min(1.0, _MAX_STEP / (longest + 1e-30))
        for joint in range(chain.count):
            moved = q[joint] + share * step[joint]
            trial[joint] = min(max(moved, chain.lower[joint]), chain.upper[joint])
        trial_cost = _evaluate(chain, work, trial, stage)
        if trial_cost < cost or cost == math.inf:
            settled = trial_cost > cost * (1 - 1e-7)
            cost, damping, met = trial_cost, 0.3 * damping, _goals_met(work.residual)
            for joint in range(chain.count):
                q[joint] = trial[joint]
            if settled or met >= _GOALS[stage]:
                break
            kinematics.fill_jacobian(chain, work.frames, work.jacobian)
            for row in range(TASK_ROWS):
                work.jacobian[row, _RESIDUAL] = work.residual[row]
        else:
            damping = max(damping * 8, 0.1)
        _damped_step(chain, work, q, stage, damping * cost + 1e-14)
    return met if stage == _WITH_SWIVEL else min(met, 2)


@jit
def _evaluate(chain: Chain, work: _Workspace, q: Floats, stage: int) -> float:
    """Fill the frames and the residual at `q`, and return the weighted sum of its squares."""
    kinematics.forward_kinematics(chain, q, work.frames)
    tip, residual = work.frames[chain.count], work.residual
    residual[0], residual[1], residual[2] = minus(column(work.target, 3), column(tip, 3))
    residual[3], residual[4], residual[5] = se3.rotation_error(tip, work.target)
    residual[SWIVEL_ROW] = 0.0
    if stage == _WITH_SWIVEL:
        residual[SWIVEL_ROW] = se3.wrapped(work.swivel - kinematics.swivel_of(chain, work.frames))
    cost = 0.0
    for row in range(TASK_ROWS):
        cost += (_weight(row, stage) * residual[row]) ** 2
    return cost


@jit
def _weight(row: int, stage: int) -> float:
    orientation, swivel = _WEIGHTS[stage]
    return 1.0 if row < 3 else orientation if row < SWIVEL_ROW else swivel


@jit
def _goals_met(residual: Floats) -> int:
    """How many of position, orientation and swivel are met, counting in that order."""
    for row in range(TASK_ROWS):
        if abs(residual[row]) > _TOLERANCES[row // 3]:
            return row // 3
    return 3


@jit
def _damped_step(chain: Chain, work: _Workspace, q: Floats, stage: int, damping: float) -> None:
    """The damped least-squares step from `q`. Joints at a limit join the `active` set.

    A shorter chain's spare columns are zero, so its spare joints get no step.
    """
    jacobian, system, step, active = work.jacobian, work.system, work.step, 0
    for _ in range(MAX_JOINTS + 1):
        for i in range(MAX_JOINTS):
            for j in range(MAX_JOINTS + 1):
                system[i, j] = damping if i == j else 0.0
        for row in range(TASK_ROWS):
            weight = _weight(row, stage) ** 2
            for i in range(MAX_JOINTS):
                entry = weight * jacobian[row, i]
                for j in range(MAX_JOINTS + 1):
                    system[i, j] += entry * jacobian[row, j]
        for i in range(MAX_JOINTS):
            if active >> i & 1:
                system[i, :] = 0.0
                system[i, i], system[i, _RESIDUAL] = 1.0, step[i]
        # Gauss-Jordan needs no pivoting here: the free block is positive definite.
        for i in range(MAX_JOINTS):
            inverse = 1 / system[i, i]
            for k in range(MAX_JOINTS):
                factor = system[k, i] * inverse if k != i else 0.0
                for j in range(MAX_JOINTS + 1):
                    system[k, j] -= factor * system[i, j]
        worst, excess = -1, 1e-12
        for i in range(chain.count):
            free = system[i, _RESIDUAL] / system[i, i]
            step[i] = min(max(free, chain.lower[i] - q[i]), chain.upper[i] - q[i])
            if abs(free - step[i]) > excess:
                worst, excess = i, abs(free - step[i])
        if worst < 0:
            return
        active |= 1 << worst
