"""Forward kinematics of the whole skeleton, and its Jacobian."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import DIRECTIONS, HEAD, LINEAGE, PARENTS
from humanik_ros.geometry.rotations import Hinges, constant, cross


class JointFrames(NamedTuple):
    """Every joint in the world: `positions` (..., 22, 3) and `rotations` (..., 22, 3, 3)."""

    positions: Tensor
    rotations: Tensor


class Kinematics(nn.Module):
    """The skeleton, hung from one `root` joint whose pose is given."""

    def __init__(self, root: int = HEAD) -> None:
        super().__init__()
        self.root = root
        self.hinges = Hinges(DIRECTIONS)
        self.directions = constant(DIRECTIONS)
        parents = np.array(PARENTS)
        self.parents = constant(parents)
        self.grandparents = constant(parents[parents])
        self.fourth_ancestors = constant(parents[parents][parents[parents]])
        # Seen from the root, the bones and joints between it and the pelvis count backwards.
        self.lineage = constant(LINEAGE - LINEAGE[root])

    def forward(
        self, angles: Tensor, offsets: Tensor, position: Tensor, rotation: Tensor
    ) -> JointFrames:
        """Pose `offsets` (..., 22, 3) by `angles` (..., 22, 3), with the root joint at `position`
        (..., 3) and `rotation` (..., 3, 3)."""
        first, middle, last = self.hinges(angles).unbind(-3)
        rotations = first @ middle @ last
        # A parallel scan: each product doubles the chain covered, and the longest has seven joints.
        for ancestors in (self.parents, self.grandparents, self.fourth_ancestors):
            rotations = rotations.index_select(-3, ancestors) @ rotations
        pelvis = rotation @ rotations[..., self.root, :, :].mT
        rotations = pelvis[..., None, :, :] @ rotations
        bones = (rotations.index_select(-3, self.parents) * offsets[..., None, :]).sum(-1)
        return JointFrames(self.lineage @ bones + position[..., None, :], rotations)

    def axes(self, angles: Tensor, frames: JointFrames) -> Tensor:
        """(..., 22, 3, 3): the direction in the world of each angle's hinge."""
        parents = frames.rotations.index_select(-3, self.parents)
        first = self.hinges(angles)[..., 0, :, :]
        carriers = torch.stack([parents, parents @ first, frames.rotations], dim=-3)
        return (carriers * self.directions[..., None, :]).sum(-1)

    def jacobian(
        self, angles: Tensor, frames: JointFrames, points: Tensor, directions: Tensor
    ) -> Tensor:
        """(..., P, 22, 3): the Jacobian of the joints `points` (P,) along the world `directions`
        (..., P, 3), in m/rad: d . (a x (p - o)) for a hinge at o with the axis a."""
        levers = (
            frames.positions.index_select(-2, points)[..., None, :]
            - frames.positions[..., None, :, :]
        )
        torques = cross(levers, directions[..., None, :]) * self.lineage[points, :, None]
        return (torques[..., None, :] * self.axes(angles, frames)[..., None, :, :, :]).sum(-1)
