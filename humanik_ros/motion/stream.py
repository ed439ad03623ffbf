"""A solved motion on its way to a file."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from humanik_ros.body.anatomy import PARENTS
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.body.state import Motion
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.conventions import Y_UP

_Y_UP_ORDER = Y_UP.argmax(axis=1)


@dataclass(frozen=True)
class Stream:
    """What a file's header needs to know, and then the `pieces`, which can be taken once.

    Attributes:
        frames: how many the pieces hold together.
        rate: frames a second, or zero if they keep the recording's own times.
    """

    skeleton: Skeleton
    frames: int
    rate: float
    pieces: Iterator[Motion]


def local_rotations(motion: Motion) -> Floats:
    """(T, 22, 3, 3): each joint in its parent and the pelvis in the world, all in `Y_UP` axes."""
    parents = motion.rotations[:, PARENTS]
    parents[:, 0] = np.eye(3)
    local = parents.swapaxes(2, 3) @ motion.rotations
    return local[..., _Y_UP_ORDER[:, None], _Y_UP_ORDER]
