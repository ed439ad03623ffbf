"""The analytic two-bone IK that serves both arms and both legs.

With bones of the lengths a and b, and a target at the distance d from the limb's base:

    cos(flexion) = (d^2 - a^2 - b^2) / (2 a b)
    tan(lift) = b sin(flexion) / (a + b cos(flexion))

A pole vector sets the one freedom left, the swivel about the line from the base to the target.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import DIRECTIONS, LOWER, UPPER
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.geometry import swivel
from humanik_ros.geometry.rotations import (
    EulerDecomposition,
    Hinges,
    arctan,
    constant,
    cross,
    dot,
    length,
    normalized,
)


class Reach(NamedTuple):
    """Four limbs aimed at their targets, with only the swivel left to choose.

    Attributes:
        frames: (..., 4, 3, 3), world; the columns are the limb's axis, swivel zero, and across.
        swivels: (..., 4), radians, at which the elbow or knee points along its pole vector.
        lifts: (..., 4), the angle from the axis to the upper bone.
        flexions: (..., 4), the elbow's or knee's angle.
        slack: (..., 4), metres that the target could move away; negative when out of reach.
    """

    frames: Tensor
    swivels: Tensor
    lifts: Tensor
    flexions: Tensor
    slack: Tensor


class Limbs(nn.Module):
    """Left arm, right arm, left leg and right leg, solved side by side."""

    def __init__(self) -> None:
        super().__init__()
        bases, middles, ends = anatomy.LIMB_BASES, anatomy.LIMB_MIDDLES, anatomy.LIMB_ENDS
        self.bases = constant(bases)
        self.parents = constant(np.array(anatomy.PARENTS)[bases])
        self.torsos = constant(anatomy.LIMB_TORSOS)
        self.bones = constant(middles + ends)
        self.min_cosine = constant(np.cos(UPPER[middles, :1]))
        self.homes = constant(swivel.HOMES)
        self.zeros = constant(swivel.ZEROS)
        self.signs = constant(swivel.SIGNS[:, None])
        along, out = anatomy.LIMB_DIRECTIONS, anatomy.LIMB_POLES
        self.rest_poles = constant(out[..., None])
        self.from_rest = constant(np.stack([along, out, np.cross(along, out)], axis=1))
        self.hinges = Hinges(np.array([[[s, 0, 0], [0, 0, 1], [0, 0, -1]] for s in swivel.SIGNS]))
        self.euler = EulerDecomposition(DIRECTIONS[bases + ends], (LOWER + UPPER)[bases + ends] / 2)

    def reach(
        self, torso: JointFrames, offsets: Tensor, ends: Tensor, poles: Tensor, softness: Tensor
    ) -> Reach:
        """Aim the limbs at `ends`, their middle joints along `poles`; both (..., 4, 3), world.

        `softness` (..., 4) is soft IK: the metres by which a nearly straight limb may fall short,
        so that it straightens smoothly. At zero the end is exact.
        """
        spans = ends - torso.positions.index_select(-2, self.bases)
        distance = length(spans)
        frames, swivels = self._aim(torso, spans / distance, poles)
        upper, lower = length(offsets.index_select(-2, self.bones)).chunk(2, dim=-2)
        slack = upper + lower - distance
        shortfall = (slack + (slack**2 + softness[..., None] ** 2 + 1e-18).sqrt()) / 2
        distance = upper + lower - shortfall
        cosine = (distance**2 - upper**2 - lower**2) / (2 * upper * lower)
        cosine = torch.maximum(cosine, self.min_cosine).clamp(max=1 - 1e-7)
        sine = (1 - cosine**2).sqrt()
        lifts, flexions = arctan(lower * sine, upper + lower * cosine), arctan(sine, cosine)
        return Reach(frames, swivels, lifts[..., 0], flexions[..., 0], slack[..., 0])

    def directions(self, body: JointFrames) -> tuple[Tensor, Tensor]:
        """(..., 4, 3) each: the axes of a body's limbs, and their pole vectors, in the world."""
        bases = body.positions.index_select(-2, self.bases)
        middles, ends = body.positions.index_select(-2, self.bones).chunk(2, dim=-2)
        axes = normalized(ends - bases)
        poles = middles - bases - axes * dot(middles - bases, axes)
        # A straight limb shows its swivel only in the upper bone's twist.
        twists = (body.rotations.index_select(-3, self.bases) @ self.rest_poles)[..., 0]
        return axes, poles + (0.01 - length(poles)).relu() * twists

    def swivels(self, body: JointFrames) -> Tensor:
        """(..., 4): a body's swivels."""
        return self._aim(body, *self.directions(body))[1]

    def _aim(self, torso: JointFrames, axes: Tensor, poles: Tensor) -> tuple[Tensor, Tensor]:
        """The first two fields of `Reach`."""
        torsos = torso.rotations.index_select(-3, self.torsos)
        axes, poles = (torch.stack([axes, poles], dim=-2) @ torsos).unbind(-2)
        zero = swivel.zero_direction(
            axes, self.homes, self.zeros, dot(axes, self.homes), dot(axes, self.zeros)
        )
        across = cross(axes, zero)
        swivels = arctan(self.signs * dot(poles, across), dot(poles, zero))
        return torsos @ torch.stack([axes, zero, across], dim=-1), swivels[..., 0]

    def forward(self, torso: JointFrames, reach: Reach, end_rotations: Tensor) -> Tensor:
        """(..., 8, 3): the angles of the four bases, then of the four ends, before any limit.

        A wrist's rotation is split here into the forearm's twist and the wrist's swing.
        """
        angles = torch.broadcast_tensors(reach.swivels, reach.lifts, reach.flexions)
        swivelled, lifted, flexed = self.hinges(torch.stack(angles, -1)).unbind(-3)
        upper = reach.frames @ swivelled @ lifted
        bases = torso.rotations.index_select(-3, self.parents).mT @ upper @ self.from_rest
        ends = (upper @ flexed @ self.from_rest).mT @ end_rotations
        return self.euler(torch.cat([bases, ends], dim=-3))
