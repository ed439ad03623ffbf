"""The swivel angle: where an elbow or a knee is on its circle. Human and robot share it.

It is measured about the line from a limb's base to its end, in the torso's frame (x forward,
y left, z up). Zero is an elbow hanging down or a knee pointing forward, and positive is outward on
either side. The zero direction is stereographic (Elias and Wen): it is set for one `home`
direction of the limb, and carried from there along the shortest arc. So it is singular only
opposite `home`, which for an arm is through the chest and for a leg is up through the back.

Plain arithmetic on purpose: the same lines run on numpy arrays, on torch tensors and in numba.
"""

from typing import Any, TypeVar

import numpy as np

from humanik_ros.geometry.arrays import unit

Array = TypeVar("Array", bound=Any)

# A row for each limb: left arm, right arm, left leg, right leg.
HOMES = unit(np.array([[1.0, 1, 0], [1, -1, 0], [1, 0, -3], [1, 0, -3]]))
ZEROS = unit(np.array([[0.0, 0, -1], [0, 0, -1], [3, 0, 1], [3, 0, 1]]))
SIGNS = np.array([1.0, -1, -1, 1])
"""One where a positive swivel turns right-handed about the limb's axis."""


def zero_direction(axis: Array, home: Array, zero: Array, on_home: Any, on_zero: Any) -> Any:
    """Where swivel zero points for a limb along the unit `axis`.

    `on_home` and `on_zero` are the dot products of `axis` with `home` and with `zero`.
    """
    return zero - (axis + home) * (on_zero / (on_home + (1 + 1e-12)))
