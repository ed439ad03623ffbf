"""A small quadratic program (QP) with inequality constraints, in numba."""

import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.robot.ik.kinematics import MAX_JOINTS
from humanik_ros.robot.se3 import jit

SIZE = MAX_JOINTS
"""The unknowns. A constant lets the compiler unroll the loops, so a shorter arm's are padded."""
_STIFFNESS = 1e3
_TOLERANCE = 1e-4
_ITERATIONS = 16


@jit
def solve_constrained(
    hessian: Floats, gradient: Floats, constraints: Floats
) -> tuple[Floats, bool]:
    """Minimise x H x / 2 - g x subject to a x >= b, for each row (a, b) of `constraints`.

    An active-set method in which a constraint acts as a stiff spring, so that constraints which
    contradict each other give a compromise. Returns x, and whether any constraint is active.
    """
    system, x = np.empty((SIZE, SIZE + 1)), np.empty(SIZE)
    is_active = np.zeros(len(constraints), np.bool_)
    for _ in range(_ITERATIONS):
        for i in range(SIZE):
            for j in range(SIZE):
                system[i, j] = hessian[i, j]
            system[i, SIZE] = gradient[i]
        for row in range(len(constraints)):
            if is_active[row]:
                for i in range(SIZE):
                    for j in range(SIZE + 1):
                        system[i, j] += _STIFFNESS * constraints[row, i] * constraints[row, j]
        _solve_positive_definite(system, x)
        row = _next_change(constraints, is_active, x)
        if row < 0:
            break
        is_active[row] = not is_active[row]
    return x, bool(is_active.any())


@jit
def _next_change(constraints: Floats, is_active: Flags, x: Floats) -> int:
    """The most violated constraint that is not active, or else an active one that pulls, or -1."""
    violated, pulling, most = -1, -1, _TOLERANCE
    for row in range(len(constraints)):
        violation = constraints[row, SIZE]
        for i in range(SIZE):
            violation -= constraints[row, i] * x[i]
        if is_active[row] and violation < -1e-11:
            pulling = row
        elif not is_active[row] and violation > most:
            violated, most = row, violation
    return violated if violated >= 0 else pulling


@jit
def _solve_positive_definite(system: Floats, x: Floats) -> None:
    """Gaussian elimination of the augmented `system` (n, n + 1), which needs no pivoting."""
    for i in range(SIZE):
        for k in range(i + 1, SIZE):
            factor = system[k, i] / system[i, i]
            for j in range(SIZE + 1):
                system[k, j] -= factor * system[i, j]
    for i in range(SIZE - 1, -1, -1):
        x[i] = system[i, SIZE]
        for j in range(i + 1, SIZE):
            x[i] -= system[i, j] * x[j]
        x[i] /= system[i, i]
