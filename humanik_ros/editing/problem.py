"""An edit as tensors: the pose to start from, and its goals."""

from typing import NamedTuple

import torch
from torch import Tensor

from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.geometry.rotations import normalized


class BodyPose(NamedTuple):
    """A body's `angles` (22, 3), and its pelvis's `position` (3,) and `rotation` (3, 3)."""

    angles: Tensor
    position: Tensor
    rotation: Tensor

    def where(self, chosen: Tensor, other: "BodyPose") -> "BodyPose":
        """This pose where `chosen` (...) is true, and `other` elsewhere."""
        masks = chosen[..., None, None], chosen[..., None], chosen[..., None, None]
        return BodyPose(*map(torch.where, masks, self, other))


class Goals(NamedTuple):
    """The handles and controls of one edit, in the world. Fields share any leading axes.

    Attributes:
        mask: (22, 3), one where a joint has a position, an orientation, a look-at handle.
        positions: (22, 3).
        rotations: (22, 3, 3).
        gazes: (22, 3), the unit direction in the joint's frame that is to point at `look_at`.
        look_at: (22, 3).
        keep: (22, 2), from zero to one: keep the local rotation; keep the world position.
        cut: (22,), one where the local rotation is frozen and the graph is cut.
    """

    mask: Tensor
    positions: Tensor
    rotations: Tensor
    gazes: Tensor
    look_at: Tensor
    keep: Tensor
    cut: Tensor

    def controls(self) -> Tensor:
        """(22, 3): the network's conditioning: `keep`, then one for a joint with a handle."""
        return torch.cat([self.keep, self.mask.amax(-1, keepdim=True)], -1)

    def with_positions(self, chosen: Tensor, body: JointFrames) -> "Goals":
        """These goals, and position handles where `body` has the `chosen` joints (22, 1)."""
        return self._replace(
            mask=self.mask.maximum(torch.cat([chosen, 0 * self.keep], -1)),
            positions=torch.where(chosen > 0, body.positions, self.positions),
        )

    def errors(self, body: JointFrames) -> tuple[Tensor, Tensor, Tensor]:
        """From `body` to each handle, and zero without one: (22, 3) in metres, (22, 3, 3) between
        rotation matrices, and (22, 3) between unit directions."""
        has_pos, has_rot, has_aim = self.mask.split(1, dim=-1)
        gazes = (body.rotations @ self.gazes[..., None])[..., 0]
        return (
            has_pos * (self.positions - body.positions),
            has_rot[..., None] * (self.rotations - body.rotations),
            has_aim * (normalized(self.look_at - body.positions) - gazes),
        )


class Edit(NamedTuple):
    """One edit, on the model's skeleton.

    A captured body is not quite one of the model's: its elbows are not clean hinges, and its toes
    bend. So its bones are kept as `offsets` (22, 3), and its joints' rotations as `corrections`
    (22, 3, 3), both in the model's joint frames. `frozen` and `reached` are as in `EDIT`.
    """

    base: BodyPose
    body: JointFrames
    offsets: Tensor
    corrections: Tensor
    frozen: Tensor
    goals: Goals
    reached: Tensor
