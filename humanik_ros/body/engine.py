"""What the tracker asks of a runtime, and the one flat row of numbers that it answers with."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from humanik_ros.body.anatomy import ANGLE_NAMES, JOINT_NAMES
from humanik_ros.geometry.arrays import Floats

PATIENCE = (1e9, 1e9, 1e9, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.001, *[1e-12] * 28)
"""For each round of mending, the metres out of reach beyond which a hand is given up. Giving up
leaves the later rounds to the other hand, and the last ones to the floor alone."""
FIRST = 1e20
"""The time step of a first frame, in seconds. After that long, nothing is remembered."""
FORGETTING = 1e4
"""The longest time step otherwise. After it, only the last seen poses are remembered."""

_SIZES = (3 * len(JOINT_NAMES), 9 * len(JOINT_NAMES), len(ANGLE_NAMES), 4, 2, 2)
_ENDS = np.cumsum(_SIZES).tolist()
_SLICES = [slice(end - size, end) for end, size in zip(_ENDS, _SIZES, strict=True)]


class Answer(NamedTuple):
    """A body's numbers, with any leading axes.

    Attributes:
        positions: (22, 3).
        rotations: (22, 3, 3).
        joint_angles: (47,).
        swivels: (4,).
        trust: (2,), one for a hand that is as measured.
        misses: (2,), how far each hand is from its target, where one is the tolerance.
    """

    positions: Any
    rotations: Any
    joint_angles: Any
    swivels: Any
    trust: Any
    misses: Any

    @classmethod
    def unpack(cls, rows: Floats) -> "Answer":
        """Views into `rows`, which hold the fields one after another."""
        positions, rotations, *rest = (rows[..., part] for part in _SLICES)
        lead = (*rows.shape[:-1], len(JOINT_NAMES), 3)
        return cls(positions.reshape(lead), rotations.reshape(*lead, 3), *rest)


class Engine(Protocol):
    """Runs the model on one frame."""

    def step(self, tracking: tuple[Floats, ...], memory: Any) -> tuple[Floats, Any]:
        """Take the fields of `Tracking`, then any `Extras`; and the last frame's memory or None.

        Return a packed `Answer` and the new memory. The old memory stays valid.
        """
