"""What the network proposes, before any IK."""

from typing import NamedTuple

from torch import Tensor

from humanik_ros.body.anatomy import joints
from humanik_ros.body.ik.solver import VERTEBRAE

ORIENTED = VERTEBRAE + joints("ankle")
"""The joints whose world rotation the network proposes, as a forward and a left direction."""


class Proposal(NamedTuple):
    """The network's decoded outputs: world frame, metres, radians.

    Attributes:
        forwards: (7, 3), the x axes of `ORIENTED`.
        lefts: (7, 3), their y axes.
        poles: (4, 3), the elbows' and knees' pole vectors. Seen along the limb's axis, each is
            the swivel's cosine and sine.
        ankles: (2, 3).
        drifts: (2, 3), how far a lost hand is from where it was last seen.
        collars: (2, 3), angles.
        contacts: (2,), logits of each foot being planted.
    """

    forwards: Tensor
    lefts: Tensor
    poles: Tensor
    ankles: Tensor
    drifts: Tensor
    collars: Tensor
    contacts: Tensor
