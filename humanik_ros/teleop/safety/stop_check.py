"""The last check on a step: its brake passes no joint limit and leads into no self-collision."""

import math

import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.robot.collision.clearance import Clearance
from humanik_ros.robot.collision.distance import Obstacles, contacts
from humanik_ros.robot.model import Robot
from humanik_ros.robot.se3 import jit, tree_frames
from humanik_ros.teleop.safety.trajectory_generator import brake_duration, braked

_STRIDE = 0.04
"""About the most radians between two checked postures."""
_SHARE = 1 / 3
"""The share of its clearance that a brake must keep. Goals keep it all, and must be reachable."""
_ROUGHNESS = 0.0003, 0.1
"""How wrong a measured gap can be: metres, and a share of the pair's clearance."""


class StopCheck:
    """Checks the motion of the driven joints against the rest of the robot and the table."""

    def __init__(
        self, robot: Robot, limits: Floats, clearance: float, tracking_error: float
    ) -> None:
        tree, base = robot.description, robot.description.mount(robot.config.base)
        ranges = tree.limits.copy()
        for group in robot.groups.values():
            ranges[:, group.joints] = group.limits
        obstacles, gaps = Clearance.of(robot, robot.groups, clearance + tracking_error)
        gaps = np.maximum(gaps - (1 - _SHARE) * clearance, _SHARE * gaps)
        # numba takes plain arrays faster than a tuple of them.
        self._fixed = (
            *(limits, ranges, gaps, gaps.copy()),
            *(tree.parents, tree.origins, tree.slides, base.body, base.transform),
            *obstacles,
        )

    def allows(self, motion: Floats, joints: Indices, present: Floats) -> bool:
        """Whether `joints` may go to `motion` (3, N), and all brake from there.

        `present` (N,) is the robot before this tick. One that starts too near a collision or past a
        limit may move, as long as that gets no worse.
        """
        return _allows(motion, joints, present, *self._fixed)


@jit
def _allows(
    motion: Floats,
    joints: Indices,
    present: Floats,
    limits: Floats,
    ranges: Floats,
    gaps: Floats,
    floors: Floats,
    parents: Indices,
    origins: Floats,
    slides: Flags,
    body: int,
    mount: Floats,
    parts: Floats,
    vertices: Floats,
    pairs: Indices,
    planes: Floats,
) -> bool:
    obstacles, q = Obstacles(parts, vertices, pairs, planes), present.copy()
    duration, travel = brake_duration(motion, limits, joints), 0.0
    for joint in joints:
        rest = braked(motion, limits, joint, duration)[0]
        travel = max(travel, abs(rest - motion[0, joint]))
        if not math.isfinite(rest) or _nears_a_limit_too_fast(motion, limits, ranges, joint):
            return False
    count, is_measured = int(travel / _STRIDE) + 1, False
    widest = gaps.max() if len(gaps) else 0.0
    for sample in range(count + 1):
        # A brake covers most of its way early on.
        time = duration * (1 - math.sqrt(sample / count))
        for joint in joints:
            q[joint] = braked(motion, limits, joint, time)[0]
            lower = min(ranges[0, joint], present[joint])
            upper = max(ranges[1, joint], present[joint])
            if not lower - 1e-9 <= q[joint] <= upper + 1e-9:
                return False
        found = contacts(obstacles, tree_frames(parents, origins, slides, q, body, mount), widest)
        if len(found) and not is_measured:
            frames = tree_frames(parents, origins, slides, present, body, mount)
            _update_floors(floors, gaps, contacts(obstacles, frames, widest))
            is_measured = True
        for row in found:
            if row[1] < floors[int(row[0])]:
                return False
    return True


@jit
def _nears_a_limit_too_fast(motion: Floats, limits: Floats, ranges: Floats, joint: int) -> bool:
    """Whether v^2 > 2 d x on a joint's brake, for its limit deceleration d and the distance x to
    the limit ahead. That is worst before the brake has reached its full strength."""
    if math.isinf(limits[3, joint]):
        return False
    for time in np.linspace(0, 2 * limits[1, joint] / limits[2, joint], 9):
        position, velocity, _ = braked(motion, limits, joint, time)
        room = ranges[1, joint] - position if velocity > 0 else position - ranges[0, joint]
        if velocity**2 > 2 * limits[3, joint] * max(room, 0.0) + 1e-6:
            return True
    return False


@jit
def _update_floors(floors: Floats, gaps: Floats, present: Floats) -> None:
    """Set the least gap that each pair may have, given its `present` contacts.

    One that is too near already keeps what it has, less what the search can be wrong by. Its floor
    only rises with it, so that allowance does not add up.
    """
    before = floors.copy()
    floors[:] = gaps
    for row in present:
        pair, gap = int(row[0]), row[1]
        lowest = gap - _ROUGHNESS[0] - _ROUGHNESS[1] * gaps[pair]
        floors[pair] = min(max(before[pair], lowest) if before[pair] <= gap else lowest, gaps[pair])
