"""The tracker's four stages in a row, and the flat rows of numbers that go in and come out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from humanik_ros.body.anatomy import ANGLE_NAMES, EXTRA_JOINTS, JOINT_NAMES, TRACKER_NAMES

POSE_NAMES = TRACKER_NAMES + EXTRA_JOINTS


class Layout:
    """Where fields of the given shapes lie in a flat row, of numpy or of torch."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)]).tolist()
        self.width: int = ends[-1]
        self._fields = [*zip(map(slice, ends, ends[1:]), map(tuple, shapes), strict=True)]

    def split(self, rows: Any) -> list[Any]:
        """A view of each field in `rows` (..., width)."""
        lead = rows.shape[:-1]
        return [rows[..., part].reshape(lead + shape) for part, shape in self._fields]


FRAME = Layout([(1,), (len(POSE_NAMES), 7), (len(JOINT_NAMES), 3), (1,)])
"""The time; the poses as given; the skeleton's offsets; one if the next frame replaces this one."""
BODY = Layout([(len(JOINT_NAMES), 3), (len(JOINT_NAMES), 3, 3), (len(ANGLE_NAMES),), (4,), (2, 3)])
"""The first fields of `Body`, then ones for `estimated` and for `missed`."""

Memory = tuple[Any, Any, Any]
"""The recurrent state of the first three stages."""


class Engine(NamedTuple):
    """The methods of `Stages`, or what was exported from them."""

    features: Callable
    network: Callable
    ik_targets: Callable
    solve_ik: Callable

    def __call__(self, frames: Any, memory: Memory) -> tuple[Any, Memory]:
        """Rows of `BODY` for rows of `FRAME`, and the new memory. The old one stays valid."""
        inputs, context, filters = self.features(frames, memory[0])
        outputs, hidden = self.network(inputs, memory[1])
        targets, flags, smoothers = self.ik_targets(context, outputs, memory[2])
        return self.solve_ik(targets, flags)[0], (filters, hidden, smoothers)
