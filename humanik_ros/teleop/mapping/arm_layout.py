"""What a mapping needs to know of a robot's arm, worked out once."""

from typing import NamedTuple

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.model import Robot
from humanik_ros.robot.se3 import inverse
from humanik_ros.settings import axes

_REACH = 0.8
"""The share of the robot's arm that the operator's straight arm maps to. The rest is for what a
person gains by leaning and by reaching from the shoulder."""
_FORWARD = 0.12
"""The share of the robot's arm by which the hands work further out, clear of its deeper chest."""
_HALF_SHOULDERS = 0.33
"""From between an operator's shoulders to either one, in arm lengths."""


class ArmLayout(NamedTuple):
    """Lengths are metres, and places are in the base link at the ready posture.

    Attributes:
        axes: (4, 4), the directions that stand for the operator's forward, left and up.
        tool: (4, 4), the tip's frame as seen from the wrist that stands for the operator's.
        origin: (3,), the point that stands for the one between the operator's shoulders.
        arm_length: what the operator's straight arm maps to.
        longest_span: from the shoulder to the wrist, with the elbow as straight as it may be.
        ground: the body below a driven waist, so that turning that moves no hand. Or the base's.
    """

    axes: Floats
    tool: Floats
    origin: Floats
    arm_length: float
    longest_span: float
    ground: int

    @classmethod
    def of(cls, robot: Robot, side: Side) -> "ArmLayout":
        """That of `robot`'s arm on `side`."""
        arm, config = robot.arms[side], robot.config.driven_arms[side]
        outward = 1 if side == "left" else -1
        wrist = _frame(axes(config.thumb, outward * np.array(config.fingers)), arm.wrist_point)
        shoulders = [each.landmarks(robot.ready[each.joints])[0] for each in robot.arms.values()]
        inward = 0.0 if len(shoulders) == 2 else -outward * _HALF_SHOULDERS * _REACH
        return cls(
            axes=_frame(arm.torso, np.zeros(3)),
            tool=inverse(wrist),
            origin=np.mean(shoulders, axis=0) + arm.reach * arm.torso @ (_FORWARD, inward, 0.0),
            arm_length=_REACH * arm.reach,
            longest_span=_longest_span(robot, side),
            ground=_ground(robot),
        )


def _frame(rotation: Floats, origin: Floats) -> Floats:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = rotation, origin
    return frame


def _ground(robot: Robot) -> int:
    description = robot.description
    base = description.mount(robot.config.base).body
    driven = {joint for group in robot.groups.values() for joint in group.joints}
    below = (int(description.parents[j]) for j in description.lineage(base) if j in driven)
    return next(below, base)


def _longest_span(robot: Robot, side: Side) -> float:
    arm, spans = robot.arms[side], []
    for angle in robot.groups[side].limits[:, arm.elbow_joint]:
        q = robot.ready[arm.joints]
        q[arm.elbow_joint] = angle
        shoulder, _, wrist = arm.landmarks(q)
        spans.append(float(np.linalg.norm(wrist - shoulder)))
    # A little short, so that a goal out of reach leaves the elbow off its limit.
    return 0.995 * max(spans)
