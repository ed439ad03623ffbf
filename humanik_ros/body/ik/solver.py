"""From IK targets to a body: hang the torso from the head, then solve the four limbs.

The body always comes from forward kinematics of clamped angles, so its bones keep their lengths and
its joints their limits, whatever the targets are.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import DIRECTIONS, LOWER, PARENTS, UPPER, joints
from humanik_ros.body.ik.limbs import Limbs, Reach
from humanik_ros.body.skeleton.kinematics import JointFrames, Kinematics
from humanik_ros.geometry.rotations import EulerDecomposition, constant

VERTEBRAE = joints("pelvis", "spine1", "spine2", "spine3", "neck")


class IkTargets(NamedTuple):
    """Everything that decides a body: world frame, metres, radians. Fields share any leading axes.

    Attributes:
        offsets: (22, 3), the skeleton.
        head_position: (3,).
        head_rotation: (3, 3).
        posture: (22, 3), the torso's angles, and corrections that add to the limbs' solved angles.
        end_positions: (4, 3), the wrists and the ankles.
        end_rotations: (4, 3, 3), the hands and the feet.
        poles: (4, 3), pole vectors: the directions in which the elbows and the knees point.
        swivel_offsets: (4,), radians of swivel away from `poles`.
        max_offset: (1,), the refiner's limit on the size of `swivel_offsets`.
        softness: (4,), as in `Limbs.reach`.
        confidence: (4,), one for a foot or a measured hand, falling to zero for a lost hand.
        pelvis: (4,), where the pelvis should be, then its tracker's weight, from zero to one.
    """

    offsets: Tensor
    head_position: Tensor
    head_rotation: Tensor
    posture: Tensor
    end_positions: Tensor
    end_rotations: Tensor
    poles: Tensor
    swivel_offsets: Tensor
    max_offset: Tensor
    softness: Tensor
    confidence: Tensor
    pelvis: Tensor


class Solution(NamedTuple):
    """A solved body.

    Attributes:
        positions: (22, 3), world.
        rotations: (22, 3, 3), world.
        angles: (22, 3), within their limits.
        swivels: (4,), not wrapped.
        unclamped: (8, 3), the angles that the limbs' bases and ends would have had without limits.
        slack: (4,), as in `Reach`.
    """

    positions: Tensor
    rotations: Tensor
    angles: Tensor
    swivels: Tensor
    unclamped: Tensor
    slack: Tensor


def scatter_matrix(rows: list[int]) -> Tensor:
    """The constant matrix that spreads (..., len(rows), 3) into those rows of (..., 22, 3)."""
    return constant(np.eye(len(PARENTS))[:, rows])


class Solver(nn.Module):
    """The swivel solver: batched, differentiable, and the same on every device."""

    def __init__(self) -> None:
        super().__init__()
        self.kinematics = Kinematics()
        self.limbs = Limbs()
        self.lower, self.upper = constant(LOWER), constant(UPPER)
        spine = [*VERTEBRAE[1:], anatomy.HEAD]
        self.spine = EulerDecomposition(DIRECTIONS[spine], (LOWER + UPPER)[spine] / 2)
        self.into_torso = scatter_matrix(spine + joints("collar"))
        self.into_bases = scatter_matrix(anatomy.LIMB_BASES)
        self.into_middles = scatter_matrix(anatomy.LIMB_MIDDLES)
        self.into_ends = scatter_matrix(anatomy.LIMB_ENDS)
        self.first_axis = constant([1.0, 0.0, 0.0])

    def posture(self, vertebrae: Tensor, head: Tensor, collars: Tensor) -> Tensor:
        """(..., 22, 3): the torso's angles, before any limit.

        Takes the world rotations of `VERTEBRAE` (..., 5, 3, 3) and of the `head` (..., 3, 3), and
        the `collars`' angles (..., 2, 3).
        """
        children = torch.cat([vertebrae[..., 1:, :, :], head[..., None, :, :]], dim=-3)
        return self.into_torso @ torch.cat([self.spine(vertebrae.mT @ children), collars], dim=-2)

    def clamped(self, angles: Tensor) -> Tensor:
        """Angles (..., 22, 3), clamped to the ranges of motion."""
        return torch.minimum(torch.maximum(angles, self.lower), self.upper)

    def limb_angles(self, bases: Tensor, flexions: Tensor) -> Tensor:
        """(..., 22, 3): zeros, but for the limbs' `bases` (..., 4, 3) and `flexions` (..., 4)."""
        return self.into_bases @ bases + self.into_middles @ (flexions[..., None] * self.first_axis)

    def torso(self, targets: IkTargets) -> JointFrames:
        """The body in the targets' posture, before the limbs are solved."""
        head = targets.head_position, targets.head_rotation
        return self.kinematics(self.clamped(targets.posture), targets.offsets, *head)

    def reach(self, torso: JointFrames, targets: IkTargets) -> Reach:
        """The limbs, aimed from `torso` at their ends' targets."""
        return self.limbs.reach(
            torso, targets.offsets, targets.end_positions, targets.poles, targets.softness
        )

    def forward(self, targets: IkTargets) -> Solution:
        """Solve `targets`."""
        torso = self.torso(targets)
        reach = self.reach(torso, targets)
        reach = reach._replace(swivels=reach.swivels + targets.swivel_offsets)
        unclamped = self.limbs(torso, reach, targets.end_rotations)
        bases, ends = unclamped.chunk(2, dim=-2)
        limbs = self.limb_angles(bases, reach.flexions)
        limbs = limbs + self.into_ends @ (ends * targets.confidence[..., None])
        angles = self.clamped(self.clamped(limbs) + targets.posture)
        head = targets.head_position, targets.head_rotation
        positions, rotations = self.kinematics(angles, targets.offsets, *head)
        return Solution(positions, rotations, angles, reach.swivels, unclamped, reach.slack)
