"""A waist that copies the chest's turn on the pelvis, and a neck the head's on the chest."""

import math

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.target import Target
from humanik_ros.robot import se3
from humanik_ros.robot.model import Robot
from humanik_ros.robot.se3 import dot, jit, norm, scaled, vec

_GAINS = {"waist": 3.0, "head": 10.0}
"""Per second. A waist carries the arms and follows an estimate, so it is slow."""
_HEAD_SPEED = 3.0
"""Times `engage_velocity`, once the head has eased in. A waist keeps to that velocity."""
_EASING = 2.0


class FollowerGoals:
    """One follower's joint goals."""

    def __init__(self, robot: Robot, name: str, engage_velocity: float) -> None:
        self._group, self._gentle, self._seconds = robot.groups[name], engage_velocity, 0.0
        self._axes = robot.frames(robot.ready)[self._group.joints + 1, :3, 2]

    def resume(self) -> None:
        """Ease in, after a press or a pause."""
        self._seconds = 0.0

    def follow(self, target: Target, motion: Floats, seconds: float, goal: Floats) -> None:
        """Write the group's part of `goal` (2, N), for joints in `motion` (3, N)."""
        group, speed = self._group, self._gentle
        self._seconds += seconds
        parent, child = target.pelvis, target.shoulder
        if group.name == "head":
            parent, child = target.shoulder, target.head
            speed *= 1 + (_HEAD_SPEED - 1) * min(max(self._seconds - _EASING, 0.0), 1.0)
        turns = _joint_turns(parent, child, self._axes)
        _approach(turns, group.limits, group.joints, motion, _GAINS[group.name], speed, goal)


@jit
def _approach(
    angles: Floats,
    ranges: Floats,
    joints: Indices,
    motion: Floats,
    gain: float,
    speed: float,
    goal: Floats,
) -> None:
    for slot, joint in enumerate(joints):
        error = min(max(angles[slot], ranges[0, slot] + 0.005), ranges[1, slot] - 0.005)
        error -= motion[0, joint]
        goal[0, joint], goal[1, joint] = motion[0, joint], min(max(gain * error, -speed), speed)


@jit
def _joint_turns(parent: Floats, child: Floats, joint_axes: Floats) -> Floats:
    """Angles about `joint_axes` (K, 3), in order, that take up the turn between two poses."""
    rest = se3.product(se3.inverse(se3.pose_to_transform(parent)), se3.pose_to_transform(child))
    angles = np.empty(len(joint_axes))
    for index in range(len(joint_axes)):
        turn, axis = se3.rotation_error(np.eye(4), rest), vec(joint_axes[index])
        angles[index] = 2 * math.atan(dot(turn, axis) / norm(turn) * math.tan(norm(turn) / 2))
        rest = se3.displaced(rest, (0.0, 0.0, 0.0), scaled(axis, -angles[index]))
    return angles
