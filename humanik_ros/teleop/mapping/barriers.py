"""Velocity dampers: linear constraints that slow an arm near a joint limit or a self-collision."""

import math

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot.collision.distance import BODY, TABLE, Obstacles, contacts
from humanik_ros.robot.ik.kinematics import MAX_JOINTS
from humanik_ros.robot.se3 import add_scaled, column, cross, dot, jit, minus, norm, vec
from humanik_ros.teleop.safety.trajectory_generator import brake_duration

_REACTION = 0.05
"""Seconds that the command takes to answer, which a gap must last on top of the brake."""
_NEAR = 0.006
"""Metres beyond its clearance within which a pair is watched even at rest."""
_RETREAT, _JOINT_RETREAT = 0.01, 0.1
"""The m/s at which an arm leaves a gap that is too narrow, and the rad/s a joint's margin."""
_KEPT = 0.002
"""Radians kept from a joint's range, which the supervisor enforces exactly."""


@jit
def barriers(
    motion: Floats,
    limits: Floats,
    joints: Indices,
    ranges: Floats,
    frames: Floats,
    carriers: Indices,
    obstacles: Obstacles,
    gaps: Floats,
) -> Floats:
    """Rows (a, b) that ask a v >= b of the velocities v of `joints`.

    `ranges` (2, K) are those joints' own, `frames` the robot's bodies, `carriers` as from
    `Robot.carried`, and `gaps` the clearance of each pair of `obstacles`.
    """
    count, seconds = len(joints), brake_duration(motion, limits, joints) / 2 + _REACTION
    reach = (gaps.max() if len(gaps) else 0.0) + _NEAR + _fastest(motion, joints, frames) * seconds
    found = contacts(obstacles, frames, reach)
    rows = np.zeros((2 * count + len(found), MAX_JOINTS + 1))
    for slot, joint in enumerate(joints):
        for end, sign in enumerate((1.0, -1.0)):
            room = sign * (motion[0, joint] - ranges[end, slot]) - _KEPT
            speed = min(room / (2 * _REACTION), math.sqrt(limits[1, joint] * max(room, 0.0)))
            if math.isfinite(limits[3, joint]):
                later = max(room + sign * motion[1, joint] * _REACTION, 0.0)
                speed = min(speed, math.sqrt(2 * limits[3, joint] * later))
            rows[2 * slot + end, slot] = sign
            rows[2 * slot + end, -1] = min(-speed, _JOINT_RETREAT)
    for index in range(len(found)):
        pair, row = int(found[index, 0]), rows[2 * count + index]
        first, second = obstacles.pairs[pair, 0], obstacles.pairs[pair, 1]
        mover = carriers[int(obstacles.parts[first, BODY])]
        holder = -1 if second == TABLE else carriers[int(obstacles.parts[second, BODY])]
        for slot in range(holder + 1, mover + 1):
            frame = frames[joints[slot] + 1]
            lever = minus(vec(found[index], 2), column(frame, 3))
            row[slot] = dot(cross(column(frame, 2), lever), vec(found[index], 5))
        row[-1] = min((gaps[pair] - found[index, 1]) / seconds, _RETREAT)
    return rows


@jit
def _fastest(motion: Floats, joints: Indices, frames: Floats) -> float:
    """About the speed of the arm's fastest point: its last joint's, and a hand's length beyond."""
    end = column(frames[joints[-1] + 1], 3)
    linear = angular = (0.0, 0.0, 0.0)
    for joint in joints:
        axis, origin = column(frames[joint + 1], 2), column(frames[joint + 1], 3)
        linear = add_scaled(linear, cross(axis, minus(end, origin)), motion[1, joint])
        angular = add_scaled(angular, axis, motion[1, joint])
    return norm(linear) + 0.1 * norm(angular)
