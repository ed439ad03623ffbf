"""The swivel angle: where an elbow or a knee is on its circle. Human and robot share it.

It is the shoulder-elbow-wrist (SEW) angle about the line from a limb's base to its end, in the
torso's frame (x forward, y left, z up). Zero is an elbow hanging down or a knee pointing forward,
and positive is outward on either side. The zero direction is stereographic (Elias and Wen): it is
set for one `home` direction of the limb, and carried from there along the shortest arc. So it is
singular only opposite `home`: for an arm through the chest, and for a leg up through the back.

It is plain arithmetic, so that the same lines run on numpy arrays, on torch tensors and in numba.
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
    """Where swivel zero points for a limb along the unit `axis` a, with `home` h and `zero` z:

        e = z - (a + h) (a . z) / (1 + a . h)

    `on_home` is a . h and `on_zero` is a . z. An elbow in the direction p then has the swivel
    atan2(sign (a x e) . p, e . p), with the limb's sign from `SIGNS`.
    """
    return zero - (axis + home) * (on_zero / (on_home + (1 + 1e-12)))
