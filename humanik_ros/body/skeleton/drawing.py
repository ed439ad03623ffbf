"""The shapes that RViz and the browser page both draw."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import JOINT_NAMES, PARENTS, joints
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import IDENTITY

# The radius of the bone that leads to each joint, in metres at a height of 1.75.
_RADII = {
    "hip": 0.065, "knee": 0.055, "ankle": 0.04, "foot": 0.02,
    "spine1": 0.08, "spine2": 0.085, "spine3": 0.09, "neck": 0.06, "head": 0.035,
    "collar": 0.06, "shoulder": 0.045, "elbow": 0.036, "wrist": 0.028,
}  # fmt: skip
_TURN = np.linspace(0, 2 * np.pi, 33)[:, None]


class Capsule(NamedTuple):
    """A piece of the body, in the frame of the `joint` that carries it."""

    joint: int
    start: Floats
    end: Floats
    radius: float


class Solid(NamedTuple):
    """A cylinder along the z of its `pose` (7,), or if its `length` is zero, a sphere."""

    pose: Floats
    radius: float
    length: float


def solids(start: Floats, end: Floats, radius: float) -> list[Solid]:
    """The spheres and the cylinder of a capsule, which neither a URDF nor a marker can be."""
    parts = [Solid(np.r_[centre, IDENTITY[3:]], radius, 0.0) for centre in (start, end)]
    if length := float(np.linalg.norm(end - start)):
        turn = Rotation.align_vectors([end - start], [(0, 0, 1)])[0].as_quat()
        parts.append(Solid(np.r_[(start + end) / 2, turn], radius, length))
    return parts


def body_capsules(skeleton: Skeleton) -> list[Capsule]:
    """A capsule for each bone, and a few for the head and the hands."""
    scale = skeleton.height / 1.75
    radii = [scale * _RADII[name.split("_")[-1]] for name in JOINT_NAMES[1:]]
    bones = [
        Capsule(parent, np.zeros(3), offset, radius)
        for parent, offset, radius in zip(PARENTS[1:], skeleton.offsets[1:], radii, strict=True)
    ]
    for shoulder in joints("shoulder"):
        # Level, so that a rig whose collars start low in the chest does not seem to shrug.
        bones[shoulder - 1].start[2] = skeleton.offsets[shoulder, 2]
    ends = [
        (anatomy.HEAD, (0.015, 0, 0.03), (0.015, 0, 0.065), 0.082),
        (anatomy.HEAD, (0.085, -0.04, 0.045), (0.085, 0.04, 0.045), 0.035),
    ]
    for wrist, side in zip(joints("wrist"), (1, -1), strict=True):
        ends += [
            (wrist, (x, 0.03 * side, 0), (1.3 * x, 0.11 * side, 0), 0.016) for x in (-0.013, 0.013)
        ]
        ends += [(wrist, (0.02, 0.02 * side, 0), (0.06, 0.06 * side, 0), 0.011)]
    return bones + [
        Capsule(j, scale * np.array(a), scale * np.array(b), scale * r) for j, a, b, r in ends
    ]


def standing_figure() -> list[Solid]:
    """A typical adult, standing on the floor at the origin, with the arms down."""
    skeleton = Skeleton.from_height(1.75)
    positions, rolls = skeleton.rest_positions, np.zeros((len(JOINT_NAMES), 3))
    rolls[joints("shoulder", "elbow", "wrist"), 0] = [-1.35, 1.35] * 3
    rotations = Rotation.from_rotvec(rolls).as_matrix()
    for joint in joints("elbow", "wrist"):
        parent = PARENTS[joint]
        positions[joint] = positions[parent] + rotations[parent] @ skeleton.offsets[joint]
    parts = []
    for joint, start, end, radius in body_capsules(skeleton):
        start, end = (positions[joint] + rotations[joint] @ point for point in (start, end))
        parts += solids(start, end, radius)
    return parts


def swivel_circles(positions: Floats) -> Floats:
    """(4, 33, 3): the circle that each elbow and knee swivels on, given `positions` (22, 3)."""
    bases, middles = positions[anatomy.LIMB_BASES], positions[anatomy.LIMB_MIDDLES]
    axes = unit(positions[anatomy.LIMB_ENDS] - bases)
    across = np.cross(axes, middles - bases)
    out = np.cross(across, axes)
    return (middles - out)[:, None] + np.cos(_TURN) * out[:, None] + np.sin(_TURN) * across[:, None]
