"""Arm IK that keeps clear of the rest of the robot and of the table.

It goes in rounds. Each finds the parts that are close, puts a plane between them, and solves within
a range of angles small enough for those planes to hold. So the arm never passes through anything.
"""

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot import ik
from humanik_ros.robot.config import Side
from humanik_ros.robot.contacts import TABLE, Obstacles, contacts
from humanik_ros.robot.kernels import (
    along,
    compiled,
    inside,
    inverse,
    joined,
    product,
    unturned,
    vec,
)
from humanik_ros.robot.model import Robot

_RANGE = 0.02
"""Metres beyond the clearance within which a pair gets a plane."""
_STRIDE = 0.12
"""The most radians that a joint moves in one round."""
_ITERATIONS = 5
_SACRIFICE = 0.4
"""The most radians that a joint leaves the compromise by, for the sake of a greater goal."""


class ClearSolver:
    """One arm's solver, within its group's limits and `clearance` metres from all else."""

    def __init__(self, robot: Robot, side: Side, clearance: float) -> None:
        group = robot.groups[side]
        self._arm = robot.arms[side].packed.copy()
        self._arm[ik.LIMITS].reshape(2, 8)[:, :7] = group.limits
        # numba takes plain arrays faster than a tuple of them.
        self._world = (
            clearance,
            robot.carried(group),
            group.joints + 1,
            *robot.obstacles[side].afresh(),
        )
        self.in_free_space(np.eye(4), 0.0, robot.ready[group.joints])

    def compromise(
        self, tip: Floats, swivel: float, seed: Floats, frames: Floats, rounds: int
    ) -> tuple[Floats, float]:
        """Angles nearer all the goals than `seed`, among the robot's `frames`; and the misfit."""
        return _advance(self._arm, tip, swivel, seed, frames, 1, rounds, seed, np.inf, *self._world)

    def ranked(
        self, tip: Floats, swivel: float, seed: Floats, frames: Floats, compromise: Floats
    ) -> Floats:
        """Angles near a `compromise` that put position before orientation, and that before swivel.

        Without that bound, the last millimetre would fold the wrist and swing the elbow.
        """
        return _advance(
            self._arm, tip, swivel, seed, frames, 3, 2, compromise, _SACRIFICE, *self._world
        )[0]

    def in_free_space(self, tip: Floats, swivel: float, seed: Floats) -> Floats:
        """The compromise next to `seed` if nothing were in the way."""
        return ik.pursue(self._arm, tip, swivel, seed, 1, 5 * _ITERATIONS, np.empty((0, 11)))[0]


@compiled
def _barriers(
    arm: Floats,
    q: Floats,
    riders: Floats,
    carriers: Indices,
    obstacles: Obstacles,
    clearance: float,
) -> Floats:
    """The barriers at `q`. `riders` has each body's frame, in that of any joint carrying it."""
    links, frames = np.empty((8, 4, 4)), riders.copy()
    ik.link_frames(arm, q, links)
    for body in range(len(frames)):
        if carriers[body] >= 0:
            joined(links[carriers[body]], riders[body], 0.0, 0.0, frames[body])
    found = contacts(obstacles, frames, clearance + _RANGE)
    if len(found) > ik.MAX_BARRIERS:
        found = found[np.argsort(found[:, 1])[: ik.MAX_BARRIERS]]
    barriers = np.empty((len(found), 11))
    for index in range(len(found)):
        first, second = obstacles.pairs[int(found[index, 0])]
        mover = carriers[int(obstacles.parts[first, 8])]
        holder = -1 if second == TABLE else carriers[int(obstacles.parts[second, 8])]
        point, away = vec(found[index], 2), vec(found[index], 5)
        origin = along(point, away, clearance - found[index, 1])
        if holder >= 0:
            away, origin = unturned(links[holder], away), inside(links[holder], origin)
        values = (float(mover), float(holder), *inside(links[mover], point), *away, *origin)
        for entry in range(11):
            barriers[index, entry] = values[entry]
    return barriers


@compiled
def _advance(
    arm: Floats,
    tip: Floats,
    swivel: float,
    seed: Floats,
    frames: Floats,
    phases: int,
    rounds: int,
    centre: Floats,
    spread: float,
    clearance: float,
    carriers: Indices,
    bodies: Indices,
    parts: Floats,
    vertices: Floats,
    pairs: Indices,
    planes: Floats,
) -> tuple[Floats, float]:
    obstacles, riders = Obstacles(parts, vertices, pairs, planes), frames.copy()
    for body in range(len(frames)):
        if carriers[body] >= 0:
            riders[body] = product(inverse(frames[bodies[carriers[body]]]), frames[body])
    limits, narrowed = arm[ik.LIMITS].reshape(2, 8), arm.copy()
    window = narrowed[ik.LIMITS].reshape(2, 8)
    lower, upper = (
        np.maximum(limits[0, :7], centre - spread),
        np.minimum(limits[1, :7], centre + spread),
    )
    q = np.minimum(np.maximum(seed, lower), upper)
    barriers = _barriers(arm, q, riders, carriers, obstacles, clearance)
    misfit, stride = ik.misfit_at(arm, tip, swivel, q, phases, barriers), _STRIDE
    for _ in range(rounds):
        for joint in range(7):
            window[0, joint] = max(lower[joint], q[joint] - stride)
            window[1, joint] = min(upper[joint], q[joint] + stride)
        trial, exact = ik.pursue(narrowed, tip, swivel, q, phases, _ITERATIONS, barriers)
        moved = np.abs(trial - q).max()
        if exact and moved < _STRIDE / 4:
            return trial, 0.0
        trial_barriers = _barriers(arm, trial, riders, carriers, obstacles, clearance)
        trial_misfit = ik.misfit_at(arm, tip, swivel, trial, phases, trial_barriers)
        if trial_misfit < misfit - ik.WORTH_MOVING:
            q, barriers, misfit = trial, trial_barriers, trial_misfit
        else:
            stride = moved / 3
        if moved < _STRIDE / 4:
            break
    return q, misfit
