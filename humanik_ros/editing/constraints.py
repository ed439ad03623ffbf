"""Deciding what an edit should leave alone: frozen positions, planted feet and the floor."""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import LINEAGE, PELVIS, joints, pair
from humanik_ros.body.ik.solver import scatter_matrix
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.editing.ik import Constraints
from humanik_ros.editing.model import EditorModel, smoothstep
from humanik_ros.editing.problem import Edit, Goals
from humanik_ros.geometry.rotations import constant, length, rotation_from_axes

_FLOOR, _PLANTED = 1e-4, 0.08


def _mobility() -> np.ndarray:
    """(23, 3): as in `Constraints`. Limbs move more readily than the trunk."""
    mobility = np.ones((len(LINEAGE) + 1, 3))
    mobility[joints("spine1", "spine2", "spine3", "collar")] = 0.2
    mobility[joints("neck", "head")] = 0.5
    mobility[PELVIS], mobility[-1] = 0.1, 0.03
    return mobility


class ConstraintBuilder(nn.Module):
    """Makes the network's goals and the IK's `Constraints` from an edit."""

    def __init__(self, model: EditorModel) -> None:
        super().__init__()
        self.model = model
        self.mobility, self.lineage = constant(_mobility()), constant(LINEAGE)
        self.into_ankles = scatter_matrix(joints("ankle"))
        self.legs = constant(LINEAGE[:, joints("hip")].T)

    def network_goals(self, edit: Edit) -> Goals:
        """To the network, a frozen position or a planted foot is one more handle."""
        goals = edit.goals.with_positions(edit.frozen, edit.body)
        return goals.with_positions(*self._planted(edit))

    def forward(self, edit: Edit, proposed: JointFrames) -> Constraints:
        """The constraints, given the body that the network has `proposed`."""
        goals, before = edit.goals, edit.body
        moves = length(proposed.positions - before.positions)
        # Any other free foot stays where it is, if the edit or the foot's own move is small.
        size = length(goals.errors(before)[0]).amax(-2, keepdim=True)
        planted, aligned = self._planted(edit)
        stays = self._free_feet(goals)
        stays = stays * (1 - smoothstep(size, 0.15, 0.3) * smoothstep(moves, 0.04, 0.12))
        stays = stays.maximum(planted)
        kept = goals.keep[..., 1:] ** 2 * (1 - goals.mask[..., :1])
        fixed = stays.maximum((kept + edit.frozen > 0).to(kept.dtype))
        goes = planted * (1 - edit.frozen)
        positions = before.positions + goes * (aligned.positions - before.positions)
        rotations = before.rotations + goes[..., None] * (aligned.rotations - before.rotations)
        axes = proposed.rotations + stays[..., None] * (rotations - proposed.rotations)

        # What the capture has under the floor may stay there, as long as it stays where it is.
        staying = (1 - smoothstep(moves, 0.005, 0.03)).maximum(edit.frozen)
        staying = staying.maximum(self.lineage @ stays)
        stiff = (1 - 0.9 * goals.keep[..., :1]) * (1 - goals.cut[..., None])
        mobility = self.mobility * torch.cat([stiff, torch.ones_like(stiff[..., :1, :])], -2)
        is_open = torch.cat([edit.reached, edit.reached[..., :1]], -1)[..., None]
        pinned = (10 * stays).clamp(max=1)
        return Constraints(
            positions=proposed.positions + fixed * (positions - proposed.positions),
            rotations=rotation_from_axes(axes[..., 0], axes[..., 1]),
            frozen=edit.frozen,
            pins=torch.cat([pinned.maximum(0.05 * kept), pinned], -1),
            floors=_FLOOR + staying * (before.positions[..., 2:] - _FLOOR).clamp(max=0),
            mobility=mobility * is_open,
            reserve=mobility * (1 - is_open),
        )

    def _free_feet(self, goals: Goals) -> Tensor:
        """(22, 1): one for an ankle whose leg has no handle and no cut."""
        is_held = goals.mask.amax(-1, keepdim=True).maximum(goals.cut[..., None])
        return self.into_ankles @ (1 - self.legs @ is_held).relu()

    def _planted(self, edit: Edit) -> tuple[Tensor, JointFrames]:
        """(22, 1): ones for the ankles on the floor in a kept pose; and the aligned body."""
        goals = edit.goals.with_positions(edit.frozen, edit.body)
        heights = edit.body.positions[..., 2:]
        is_down = heights[..., pair("ankle"), :].minimum(heights[..., pair("foot"), :]) < _PLANTED
        is_kept = goals.keep[..., :1] > 0.5
        planted = self._free_feet(goals) * is_kept * (self.into_ankles @ is_down.to(heights.dtype))
        return planted, self.model.aligned(edit.body, goals)
