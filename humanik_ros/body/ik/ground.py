"""Keeping the feet's targets on or above the floor, before the legs are solved.

Lifting the body instead would move the head and the hands.
"""

import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import joints
from humanik_ros.body.skeleton.bones import TOE_HEIGHT
from humanik_ros.geometry.rotations import constant, dot

_CLEARANCE = 0.012
"""Metres. The least height of an ankle's or a toe's target: a little below a planted toe's."""
_HOVER, _RUNNING = 0.07, 3.5
"""The height in metres, and the trackers' speed in m/s, at which half of a hover is removed."""


class Ground(nn.Module):
    """Flattens and raises two feet, and finds how far they hover."""

    def __init__(self) -> None:
        super().__init__()
        self.toes = constant(joints("foot"))
        self.up = constant([0.0, 0.0, 1.0])

    def flattened(self, forwards: Tensor, ankles: Tensor, offsets: Tensor) -> Tensor:
        """The feet's forward directions (..., 2, 3), dipping no more than their heels are high."""
        toes = offsets.index_select(-2, self.toes)
        heels = ((ankles + toes)[..., 2:] - _CLEARANCE).clamp(min=0)
        steepest = heels / toes[..., :1].clamp(min=TOE_HEIGHT)
        return forwards - self.up * (forwards[..., 2:] + steepest).clamp(max=0)

    def hover(self, ankles: Tensor, rotations: Tensor, offsets: Tensor, speed: Tensor) -> Tensor:
        """(..., 3): how far to lower `ankles` (..., 2, 3) that both hover just above the floor.

        Only someone who runs or jumps has both feet in the air, so `speed` (..., 1) fades this.
        """
        toes = offsets.index_select(-2, self.toes)
        lowest = dot(rotations[..., 2, :], toes).minimum(toes[..., 2:])
        soles = ankles[..., 2:] + lowest - TOE_HEIGHT
        gap = soles[..., 0, :].minimum(soles[..., 1, :]).relu()
        drop = gap / (1 + (gap / _HOVER) ** 4) / (1 + (speed / _RUNNING) ** 4)
        return self.up * drop

    def raised(self, ankles: Tensor, rotations: Tensor, offsets: Tensor) -> Tensor:
        """The `ankles` (..., 2, 3), raised until they and their toes are clear of the floor."""
        drop = dot(rotations[..., 2, :], offsets.index_select(-2, self.toes)).clamp(max=0)
        return ankles + self.up * torch.clamp(_CLEARANCE - drop - ankles[..., 2:], min=0)
