"""A solved motion, as the file writers take it."""

from collections.abc import Iterator
from dataclasses import dataclass

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Motion, local_rotations
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.bvh.conventions import Y_UP

_Y_UP_ORDER = Y_UP.argmax(axis=1)


@dataclass(frozen=True)
class SolvedMotion:
    """What a file's header needs to know, and then the `pieces`, which can be taken once.

    Attributes:
        frames: how many the pieces hold together.
        rate: frames a second, or zero if they keep the recording's own times.
    """

    skeleton: Skeleton
    frames: int
    rate: float
    pieces: Iterator[Motion]


def y_up_rotations(motion: Motion) -> Floats:
    """(T, 22, 3, 3): each joint in its parent and the pelvis in the world, all in `Y_UP` axes."""
    return local_rotations(motion.rotations)[..., _Y_UP_ORDER[:, None], _Y_UP_ORDER]
