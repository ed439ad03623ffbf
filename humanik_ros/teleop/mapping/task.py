"""An arm's task as weighted least squares. Its joint velocities v minimise

    |Jp v - p|^2 + wo^2 |Jo v - o|^2 + ws^2 (Js v - s)^2 + damping^2 |v - r|^2

where the J are the Jacobians of the tip's position, its orientation and the swivel, (p, o, s) is
what is `desired` of those seven rows, and r are velocities toward a reference `posture`.
"""

import math

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot.ik.kinematics import MAX_JOINTS, TASK_ROWS
from humanik_ros.robot.se3 import Vec, add_scaled, jit, jit_outlined, vec
from humanik_ros.teleop.mapping.least_squares import solve_constrained

_WEIGHTS = (1.0, 1.0, 1.0, 0.06, 0.06, 0.06, 0.02)
"""Of the task's rows: metres that a metre, a radian of turn and a radian of swivel count as."""
_DAMPING = 0.005


@jit
def task_hessian(jacobian: Floats) -> Floats:
    """(7, 7). The `jacobian` of a shorter arm is padded with zeros."""
    hessian = np.zeros((MAX_JOINTS, MAX_JOINTS))
    for row in range(TASK_ROWS):
        for i in range(MAX_JOINTS):
            for j in range(MAX_JOINTS):
                hessian[i, j] += _WEIGHTS[row] ** 2 * jacobian[row, i] * jacobian[row, j]
    for i in range(MAX_JOINTS):
        hessian[i, i] += _DAMPING**2
    return hessian


@jit_outlined
def solve_task(
    hessian: Floats, jacobian: Floats, desired: Floats, posture: Floats, constraints: Floats
) -> tuple[Floats, bool]:
    """The joint velocities, and whether any of the `constraints` is active."""
    gradient = _DAMPING**2 * posture
    for row in range(TASK_ROWS):
        for i in range(MAX_JOINTS):
            gradient[i] += _WEIGHTS[row] ** 2 * jacobian[row, i] * desired[row]
    return solve_constrained(hessian, gradient, constraints)


@jit
def add_rates(rates: Floats, row: int, change: Vec) -> None:
    """Add `change` to three rows of `rates`."""
    rates[row], rates[row + 1], rates[row + 2] = add_scaled(vec(rates, row), change, 1.0)


@jit
def task_rates(jacobian: Floats, velocity: Floats) -> Floats:
    """(7,): what the joints' `velocity` does to the task's rows."""
    rates = np.zeros(TASK_ROWS)
    for row in range(TASK_ROWS):
        for slot in range(MAX_JOINTS):
            rates[row] += jacobian[row, slot] * velocity[slot]
    return rates


@jit_outlined
def natural_frequency(
    hessian: Floats, jacobian: Floats, row: int, way: Vec, limits: Floats, joints: Indices
) -> float:
    """Per second: sqrt(acceleration / travel) of the joint that is slowest to go a `way` in three
    rows. It is low near a singularity, where a fixed gain could not be braked and would ring."""
    task, nothing, least = np.zeros(TASK_ROWS), np.zeros(MAX_JOINTS), math.inf
    add_rates(task, row, way)
    travel = solve_task(hessian, jacobian, task, nothing, np.empty((0, MAX_JOINTS + 1)))[0]
    for slot, joint in enumerate(joints):
        least = min(least, limits[1, joint] / (abs(travel[slot]) + 1e-12))
    return math.sqrt(least)
