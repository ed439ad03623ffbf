"""Reading the robot's arm targets off a body."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from humanik_ros.body.anatomy import CHEST, PELVIS, TRACKED, joints
from humanik_ros.body.state import Body, Motion
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses
from humanik_ros.geometry.target import Target

_ORIGINS = np.array([*TRACKED, *joints("shoulder"), PELVIS])
_FRAMES = np.array([*TRACKED, CHEST, CHEST, PELVIS])


def arm_targets(body: Body, measured: Floats | None = None) -> list[Target]:
    """The left and the right arm's targets.

    `measured` (3, 7) are the head's and the wrists' poses. They are passed on bit for bit, so that
    a frozen one is detectable. Without them, or where one is estimated, the body's own is taken.
    """
    poses, swivels, flags = _fields(body, measured)
    lengths = body.skeleton.limb_lengths.tolist()
    return [
        Target(poses[1 + side], poses[3 + side], poses[0], poses[5], *rest)
        for side, rest in enumerate(zip(lengths[:2], swivels, flags, strict=True))
    ]


def motion_targets(motion: Motion, measured: Floats) -> Iterator[list[Target]]:
    """Each frame's `arm_targets`, given the `measured` poses (T, 3, 7), but faster."""
    poses, swivels, flags = _fields(motion, measured)
    lengths = motion.skeleton.limb_lengths.tolist()
    heads, pelvises = [*poses[0]], [*poses[5]]
    arms = (
        map(Target, poses[1 + side], poses[3 + side], heads, pelvises, repeat(length), *rest)
        for side, (length, *rest) in enumerate(zip(lengths[:2], swivels, flags, strict=True))
    )
    return map(list, zip(*arms, strict=True))


def _fields(body: Body | Motion, measured: Floats | None) -> tuple[Floats, list, list]:
    """The poses of `_ORIGINS` (6, ..., 7); and each arm's swivel and `Target.measured` (2, ...)."""
    poses = to_poses(body.positions.take(_ORIGINS, axis=-2), body.rotations.take(_FRAMES, axis=-3))
    seen = ~body.estimated
    if measured is not None:
        np.copyto(poses[..., :3, :], measured, where=seen[..., None])
    flags = seen[..., :1] & seen[..., 1:]
    return poses.swapaxes(0, -2), body.swivels[..., :2].T.tolist(), flags.T.tolist()
