"""An arm's manipulability in a posture, and its distance from joint limits and self-collision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.ik.arm import Arm
from humanik_ros.robot.ik.kinematics import SWIVEL_ROW, TASK_ROWS, fill_jacobian
from humanik_ros.robot.se3 import norm, pose_to_transform, rotation_error
from humanik_ros.settings import Vector

LIMIT_MARGIN = 0.03
"""Radians kept from each joint limit."""
LEAST_BEND = 0.2
"""Radians kept from a straight elbow, where the arm is singular and the elbow could flip."""
AMPLE_GAP = 0.03
"""Metres between two parts, beyond which a posture scores no better."""
LEAST_GAP = 0.01

Gap = Callable[[Floats], float]
"""The least distance from an arm at the angles (n,) to anything else, up to `AMPLE_GAP`."""

_FULL_SIZE = 0.7
"""Metres from shoulder to tip. A shorter arm's strokes are shortened in proportion."""
_STEPS = 8
_LONGEST_STEP, _MOST_BASE_TURN = 0.45, 0.8


@dataclass(frozen=True)
class Stroke:
    """A straight move of the tip in metres, and a turn in place as a rotation vector.

    Both are along forward, left and up.
    """

    name: str
    shift: Vector = (0.0, 0.0, 0.0)
    turn: Vector = (0.0, 0.0, 0.0)


REACHES = (
    Stroke("ahead", (0.30, 0, 0)),
    Stroke("up", (0, 0, 0.25)),
    Stroke("left", (0, 0.15, 0)),
    Stroke("right", (0, -0.15, 0)),
    Stroke("down", (0, 0, -0.15)),
    Stroke("back", (-0.05, 0, 0)),
)
TURNS = (
    Stroke("roll left", turn=(-np.pi / 2, 0, 0)),
    Stroke("roll right", turn=(np.pi / 2, 0, 0)),
    Stroke("turn left", turn=(0, 0, np.pi / 2)),
    Stroke("turn right", turn=(0, 0, -np.pi / 2)),
)


def within_margin(limits: Floats) -> Floats:
    """`limits` (2, n), drawn in by `LIMIT_MARGIN`."""
    lower, upper = limits
    margin = np.minimum(LIMIT_MARGIN, (upper - lower) / 2)
    return np.array([lower + margin, upper - margin])


def working_limits(arm: Arm, q: Floats) -> Floats:
    """(2, n): the limits less their margin, with the elbow on `q`'s side of straight."""
    limits, elbow = within_margin(np.array([arm.lower, arm.upper])), arm.elbow_joint
    straight = arm.straight_elbow(q)
    side = 1 if q[elbow] > straight else -1
    least, most = sorted([straight + side * LEAST_BEND, straight + side * np.pi])
    limits[:, elbow] = limits[:, elbow].clip(least, most)
    return limits


def limit_room(limits: Floats, q: Floats) -> Floats:
    """(n,): radians from each joint to the nearer of its `limits` (2, n); negative past one."""
    return np.minimum(q - limits[0], limits[1] - q)


def manipulability(arm: Arm, q: Floats, with_swivel: bool = False) -> float:
    """The manipulability ellipsoid's shortest axis: the Jacobian's least singular value.

    Lengths are divided by the arm's reach, so it has no unit. It is zero at a singularity.
    """
    jacobian = np.empty((TASK_ROWS, len(q)))
    fill_jacobian(arm.chain, arm.frames(q), jacobian)
    jacobian[:3] /= arm.reach
    rows = TASK_ROWS if with_swivel else SWIVEL_ROW
    return float(np.linalg.svd(jacobian[:rows], compute_uv=False)[-1])


def length(arm: Arm) -> float:
    """Metres from the shoulder to the tip of the stretched arm."""
    return arm.reach + float(np.linalg.norm(arm.wrist_point))


def stroke_shift(arm: Arm, stroke: Stroke) -> Floats:
    """(3,): the move of `stroke` for an arm of this size, in the base frame."""
    return arm.torso @ stroke.shift * min(1.0, length(arm) / _FULL_SIZE)


def stroke_share(arm: Arm, start: Floats, stroke: Stroke, limits: Floats, gap: Gap) -> float:
    """How much of `stroke` the arm can make from `start`, from 0 to 1.

    It ends at a limit, a collision, a leap of the joints or a long turn of the base. An arm of five
    joints need not keep its orientation.
    """
    pose, shares = arm.forward(start)[0], np.arange(1, _STEPS + 1)[:, None] / _STEPS
    turns = Rotation.from_rotvec(shares * (arm.torso @ stroke.turn)) * Rotation.from_quat(pose[3:])
    goals = np.hstack([pose[:3] + shares * stroke_shift(arm, stroke), turns.as_quat()])
    q = start
    for step, goal in enumerate(goals):
        before, q = q, arm.solve_local(goal, None, q)
        tip = arm.frames(q)[-1]
        if (
            np.linalg.norm(tip[:3, 3] - goal[:3]) > 1e-3
            or (len(q) > 5 and norm(rotation_error(tip, pose_to_transform(goal))) > 0.01)
            or np.abs(q - before).max() > _LONGEST_STEP
            or abs(q[0] - start[0]) > _MOST_BASE_TURN
            or limit_room(limits, q).min() < 0
            or gap(q) < LEAST_GAP
        ):
            return step / _STEPS
    return 1.0
