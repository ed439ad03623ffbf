"""A serial chain of revolute joints: its forward kinematics, swivel and Jacobian, in numba.

Everything is in the frame of the chain's base link, in metres and radians. Nothing here allocates.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from humanik_ros.geometry import swivel
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot import se3
from humanik_ros.robot.se3 import Vec, add_scaled, column, cross, dot, jit, minus, norm, scaled, vec

MIN_JOINTS, MAX_JOINTS = 5, 7
SHOULDER, ELBOW, WRIST = range(3)
SWIVEL_ROW, TASK_ROWS = 6, 7
"""The task: the end effector's position (rows 0 to 2), its orientation (3 to 5), and the swivel."""

CHAIN = np.dtype(
    [
        ("count", np.int64),
        # Each joint's frame at zero in the frame before it, then the tip's. Joints turn about z.
        ("origins", np.float64, (MAX_JOINTS + 1, 4, 4)),
        ("lower", np.float64, (MAX_JOINTS,)),
        ("upper", np.float64, (MAX_JOINTS,)),
        # The shoulder, the elbow and the wrist, each in the frame of the joint that carries it.
        ("landmarks", np.float64, (3, 3)),
        ("landmark_joints", np.int64, (3,)),
        # The convention of `geometry.swivel`, turned into the base frame.
        ("swivel_home", np.float64, (3,)),
        ("swivel_zero", np.float64, (3,)),
        ("swivel_sign", np.float64),
        ("swivel_offset", np.float64),
        ("has_swivel", np.bool_),
    ],
    align=True,
)
"""A chain of `count` joints. Later entries are zero, so that all chains are one numba type."""

Chain: TypeAlias = Any
"""One record of the dtype `CHAIN`.

Between compiled functions it is a pointer. From Python, numba takes a record several times slower
than an array, so a function that is called often takes an array of one record and indexes it.
"""

_UNDEFINED = 1e-10
_zero_direction = jit(swivel.zero_direction)


@jit
def forward_kinematics(chain: Chain, q: Floats, frames: Floats) -> None:
    """Write each joint's frame at the angles `q`, then the tip's, to `frames` (count + 1, 4, 4)."""
    origins, count = chain.origins, chain.count
    cosine, sine = math.cos(q[0]), math.sin(q[0])
    for row in range(4):
        x, y = origins[0, row, 0], origins[0, row, 1]
        frames[0, row, 0], frames[0, row, 1] = cosine * x + sine * y, cosine * y - sine * x
        frames[0, row, 2], frames[0, row, 3] = origins[0, row, 2], origins[0, row, 3]
    for joint in range(1, count):
        se3.joint_transform(frames[joint - 1], origins[joint], q[joint], 0.0, frames[joint])
    se3.joint_transform(frames[count - 1], origins[count], 0.0, 0.0, frames[count])


@jit
def landmark(chain: Chain, frames: Floats, which: int) -> Vec:
    """Where the `SHOULDER`, the `ELBOW` or the `WRIST` is."""
    return se3.transform_point(frames[chain.landmark_joints[which]], vec(chain.landmarks[which]))


@jit
def swivel_of(chain: Chain, frames: Floats) -> float:
    """The swivel of a chain at `frames`, or zero if it has none."""
    if not chain.has_swivel:
        return 0.0
    shoulder = landmark(chain, frames, SHOULDER)
    upper_arm = minus(landmark(chain, frames, ELBOW), shoulder)
    span = minus(landmark(chain, frames, WRIST), shoulder)
    axis, home, zero = scaled(span, 1 / norm(span)), vec(chain.swivel_home), vec(chain.swivel_zero)
    on_home, on_zero = dot(axis, home), dot(axis, zero)
    zero = (
        _zero_direction(axis[0], home[0], zero[0], on_home, on_zero),
        _zero_direction(axis[1], home[1], zero[1], on_home, on_zero),
        _zero_direction(axis[2], home[2], zero[2], on_home, on_zero),
    )
    angle = math.atan2(dot(upper_arm, cross(axis, zero)), dot(upper_arm, zero))
    return se3.wrapped(chain.swivel_sign * angle + chain.swivel_offset)


@jit
def fill_jacobian(chain: Chain, frames: Floats, jacobian: Floats) -> None:
    """Fill the first `count` columns of the geometric Jacobian (7, >= count).

    The rows are the tip's linear velocity (3), its angular velocity (3) and the swivel's rate.
    For a joint with axis z at p they are z x (tip - p), z, and the swivel's gradient times its
    landmarks' velocities. That last row is zero without a swivel, and where that is undefined.
    """
    tip = column(frames[chain.count], 3)
    for joint in range(chain.count):
        axis = column(frames[joint], 2)
        linear = cross(axis, minus(tip, column(frames[joint], 3)))
        jacobian[0, joint], jacobian[1, joint], jacobian[2, joint] = linear
        jacobian[3, joint], jacobian[4, joint], jacobian[5, joint] = axis
        jacobian[SWIVEL_ROW, joint] = 0.0
    if not chain.has_swivel:
        return
    points = (
        landmark(chain, frames, SHOULDER),
        landmark(chain, frames, ELBOW),
        landmark(chain, frames, WRIST),
    )
    gradients = _swivel_gradients(chain, points[SHOULDER], points[ELBOW], points[WRIST])
    for which in range(3):
        for joint in range(chain.landmark_joints[which] + 1):
            lever = minus(points[which], column(frames[joint], 3))
            velocity = cross(column(frames[joint], 2), lever)
            jacobian[SWIVEL_ROW, joint] += dot(gradients[which], velocity)


@jit
def _swivel_gradients(chain: Chain, shoulder: Vec, elbow: Vec, wrist: Vec) -> tuple[Vec, Vec, Vec]:
    """The swivel's gradient with respect to each of the three points."""
    span, upper_arm, home = minus(wrist, shoulder), minus(elbow, shoulder), vec(chain.swivel_home)
    per_length = 1 / norm(span)
    axis = scaled(span, per_length)
    tangent = cross(axis, upper_arm)
    radius_squared, from_pole = dot(tangent, tangent), 1 + dot(axis, home)
    # A straight arm has no swivel, and the zero direction has a pole opposite `home`.
    if radius_squared < _UNDEFINED or from_pole < _UNDEFINED:
        return (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    by_elbow = scaled(tangent, chain.swivel_sign / radius_squared)
    # Moving the wrist tilts the axis past the elbow, and twists the zero direction about the axis.
    twist = scaled(cross(home, axis), chain.swivel_sign / from_pole)
    by_wrist = scaled(add_scaled(twist, by_elbow, -dot(upper_arm, axis)), per_length)
    return minus(scaled(by_elbow, -1.0), by_wrist), by_elbow, by_wrist
