"""Where each group of joints should be, given the operator."""

from typing import Protocol

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.target import Target
from humanik_ros.robot.avoidance import ClearSolver
from humanik_ros.robot.config import Side
from humanik_ros.robot.mapping import BodyMapping, ClutchMapping, Mapping, joint_turns
from humanik_ros.robot.model import Group, Robot

_STUCK = 3e-3
"""The misfit, in metres, above which an arm looks for a better posture."""
ANOTHER_POSTURE = 0.8
"""Radians by which some joint differs, when the same hand is met in quite another way."""
_RETRY_TICKS = 8


class Goals(Protocol):
    """Is engaged once, then asked on every tick."""

    def engage(self, target: Target, q: Floats) -> None:
        """Start from the group's measured positions `q`."""

    def next(self, target: Target, frames: Floats, seconds: float) -> Floats:
        """The group's goal `seconds` after the last, with the whole robot's bodies at `frames`."""

    def detour(self, q: Floats, frames: Floats) -> Floats:
        """A nearer goal, when the straight way from `q` to the last one is blocked."""


class ArmGoals:
    """An arm's goals: the mapping, then IK that keeps clear of everything else."""

    def __init__(self, robot: Robot, side: Side, clearance: float) -> None:
        arm, group, config = robot.arms[side], robot.groups[side], robot.config.driven_arms[side]
        follows_body = robot.config.mapping == "body"
        self.mapping: Mapping = (
            BodyMapping(arm, config, side) if follows_body else ClutchMapping(arm)
        )
        # A clutched arm must never leave its posture by itself: the operator can let go instead.
        self._fresh_start = robot.ready[group.joints] if follows_body else None
        self._solver = ClearSolver(robot, side, clearance)

    def engage(self, target: Target, q: Floats) -> None:
        """See `Goals`."""
        self.mapping.engage(target, q)
        self.q = self._compromise = q
        self._ticks = 0

    def next(self, target: Target, frames: Floats, seconds: float) -> Floats:
        """See `Goals`."""
        self.tip, self.swivel = goal = self.mapping.goal(target, self.q, seconds)
        q, misfit = self._solver.compromise(*goal, self._compromise, frames, rounds=3)
        # An arm that went round the far side of a limit stays there after the operator is back.
        if misfit > _STUCK and self._fresh_start is not None and self._ticks % _RETRY_TICKS == 0:
            other = self._solver.in_free_space(*goal, self._fresh_start)
            if np.abs(other - q).max() > ANOTHER_POSTURE:
                other, other_misfit = self._solver.compromise(*goal, other, frames, rounds=4)
                q, misfit = (other, other_misfit) if other_misfit < 0.3 * misfit else (q, misfit)
        self._compromise, self._ticks = q, self._ticks + 1
        self.q = self._solver.ranked(*goal, self.q, frames, q) if misfit else q
        return self.q

    def detour(self, q: Floats, frames: Floats) -> Floats:
        """See `Goals`. The solver slides along whatever is in the way."""
        return self._solver.compromise(self.tip, self.swivel, q, frames, rounds=2)[0]


class FollowerGoals:
    """A waist that copies the chest's turn on the pelvis, or a neck the head's on the chest."""

    def __init__(self, robot: Robot, group: Group) -> None:
        self._group = group
        self._axes = robot.frames(robot.ready)[group.joints + 1, :3, 2]

    def engage(self, target: Target, q: Floats) -> None:
        """See `Goals`."""

    def next(self, target: Target, frames: Floats, seconds: float) -> Floats:
        """See `Goals`."""
        poses = (
            (target.shoulder, target.head)
            if self._group.name == "head"
            else (target.pelvis, target.shoulder)
        )
        return joint_turns(*poses, self._axes).clip(*self._group.limits)

    def detour(self, q: Floats, frames: Floats) -> Floats:
        """See `Goals`. A waist or a neck just waits."""
        return q
