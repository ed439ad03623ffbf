"""Putting measured elbows, a waist and feet in place of the network's proposals."""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.proposal import ORIENTED, Proposal
from humanik_ros.geometry.rotations import axes_of, constant


class Extras(nn.Module):
    """Takes `extras` (..., 5, 8): for each of `EXTRA_JOINTS` a pose, then one if it is measured."""

    def __init__(self) -> None:
        super().__init__()
        self.into_limbs = constant(np.eye(4, 5) * [1, 1, 0, 0, 0])
        spread = np.zeros((len(ORIENTED), 5))
        spread[[0, -2, -1], [2, 3, 4]] = 1
        self.into_oriented = constant(spread)

    def forward(self, proposal: Proposal, wrists: Tensor, extras: Tensor) -> Proposal:
        """The `proposal`, with what is measured replaced. `wrists` is (..., 2, 3)."""
        positions, quaternions, measured = extras.split([3, 4, 1], dim=-1)
        forwards, lefts, _ = axes_of(quaternions).unbind(-2)
        elbows = torch.cat([positions[..., :2, :] - wrists, positions[..., 2:, :]], dim=-2)

        def replaced(old: Tensor, new: Tensor, spread: Tensor) -> Tensor:
            return old + (spread @ measured) * (spread @ new - old)

        ankles = proposal.ankles
        return proposal._replace(
            forwards=replaced(proposal.forwards, forwards, self.into_oriented),
            lefts=replaced(proposal.lefts, lefts, self.into_oriented),
            bends=replaced(proposal.bends, elbows, self.into_limbs),
            ankles=ankles + measured[..., 3:, :] * (positions[..., 3:, :] - ankles),
        )
