"""From the operator's arm to a goal for the robot's: the tip's frame and a swivel."""

import math
from typing import Protocol

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.target import Target
from humanik_ros.robot import ik
from humanik_ros.robot.arm import Arm
from humanik_ros.robot.config import ArmConfig
from humanik_ros.robot.kernels import (
    at_most,
    column,
    compiled,
    frame_of,
    inverse,
    minus,
    norm,
    nudged,
    product,
    scaled,
    turn_between,
    vec,
    wrapped,
)
from humanik_ros.robot.steadying import Steadier
from humanik_ros.settings import axes

REACH = 0.95
"""The share of the robot's arm that the operator's straight arm maps to."""
SLIP = (0.05, 0.35)
"""How far a clutched goal may lead the arm, in metres and radians, before the clutch slips."""


class Mapping(Protocol):
    """Is engaged once, then asked for a goal on every tick."""

    def engage(self, target: Target, q: Floats) -> None:
        """Start from the operator at `target` and the arm at `q`."""

    def goal(self, target: Target, q: Floats, seconds: float) -> tuple[Floats, float]:
        """The tip's frame (4, 4) in the base, and the swivel. `q` met the goal of `seconds` ago."""


class BodyMapping:
    """For a humanoid: the hand as seen from the operator's steadied shoulder, scaled to the arm."""

    def __init__(self, arm: Arm, config: ArmConfig, side: str) -> None:
        ready = np.array(config.ready)
        shoulder, elbow, wrist = arm.landmarks(ready)
        # The operator's wrist stands for the point of the last axis that is nearest to the sixth.
        hub = np.append(arm.on_axis(6, 5)[:3], 1.0)
        chain = [shoulder, elbow, wrist, (arm.frames(ready)[6] @ hub)[:3]]
        self._reach = REACH * float(np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())
        self._shoulder = _frame(arm.torso, shoulder)
        fingers = np.array(config.fingers) * (1 if side == "left" else -1)
        hand = _frame(axes(config.thumb, fingers), (inverse(arm.packed[ik.TIP]) @ hub)[:3])
        self._tip = inverse(hand)

    def engage(self, target: Target, q: Floats) -> None:
        """See `Mapping`. The operator's arm length is frozen here."""
        self._length = target.length
        self._steadier = Steadier(target)

    def goal(self, target: Target, q: Floats, seconds: float) -> tuple[Floats, float]:
        """See `Mapping`."""
        torso = self._steadier.torso(target, seconds)
        tip = _scaled_tip(torso, target.hand, self._length, self._reach, self._shoulder, self._tip)
        return tip, target.swivel


class ClutchMapping:
    """For an arm on a table: the hand's and the swivel's changes since the press, added to the
    arm's pose then. The way the operator faced at the press is the robot's forward."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm

    def engage(self, target: Target, q: Floats) -> None:
        """See `Mapping`."""
        left_x, left_y = frame_of(target.shoulder)[:2, 1]
        yaw = math.atan2(left_y, left_x) - math.pi / 2
        facing = axes((math.cos(yaw), math.sin(yaw), 0), (-math.sin(yaw), math.cos(yaw), 0))
        self._to_base = _frame(self._arm.torso @ facing.T, np.zeros(3))
        self._last = target
        frames = self._arm.frames(q)
        self._tip, self._swivel = frames[ik.TIP], ik.swivel_of(self._arm.packed, frames)

    def goal(self, target: Target, q: Floats, seconds: float) -> tuple[Floats, float]:
        """See `Mapping`. Motion that the arm cannot follow is dropped, so nothing winds up."""
        swivel = self._swivel + target.swivel - self._last.swivel
        self._tip, self._swivel = _dragged(
            self._arm.packed, q, self._tip, swivel, self._to_base, self._last.hand, target.hand
        )
        self._last = target
        return self._tip, self._swivel


@compiled
def joint_turns(parent: Floats, child: Floats, joint_axes: Floats) -> Floats:
    """Angles about `joint_axes` (K, 3), in order, that take up the turn between two poses."""
    rest = product(inverse(frame_of(parent)), frame_of(child))
    angles = np.empty(len(joint_axes))
    for index in range(len(joint_axes)):
        turn, axis = turn_between(np.eye(4), rest), vec(joint_axes[index])
        on_axis = (turn[0] * axis[0] + turn[1] * axis[1] + turn[2] * axis[2]) / norm(turn)
        angles[index] = 2 * math.atan(on_axis * math.tan(norm(turn) / 2))
        rest = nudged(rest, (0.0, 0.0, 0.0), scaled(axis, -angles[index]))
    return angles


def _frame(rotation: Floats, origin: Floats) -> Floats:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = rotation, origin
    return frame


@compiled
def _scaled_tip(
    torso: Floats, hand: Floats, length: float, reach: float, shoulder: Floats, tip: Floats
) -> Floats:
    seen = product(inverse(torso), frame_of(hand))
    seen[0, 3], seen[1, 3], seen[2, 3] = scaled(at_most(column(seen, 3), length), reach / length)
    return product(product(shoulder, seen), tip)


@compiled
def _dragged(
    arm: Floats, q: Floats, tip: Floats, swivel: float, to_base: Floats, last: Floats, hand: Floats
) -> tuple[Floats, float]:
    frames = np.empty((8, 4, 4))
    ik.link_frames(arm, q, frames)
    here, angle = frames[ik.TIP], ik.swivel_of(arm, frames)
    lead = at_most(minus(column(tip, 3), column(here, 3)), SLIP[0])
    tip = nudged(here, lead, at_most(turn_between(here, tip), SLIP[1]))
    before, now = product(to_base, frame_of(last)), product(to_base, frame_of(hand))
    tip = nudged(tip, minus(column(now, 3), column(before, 3)), turn_between(before, now))
    return tip, angle + min(max(wrapped(swivel - angle), -SLIP[1]), SLIP[1])
