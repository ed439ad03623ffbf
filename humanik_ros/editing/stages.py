"""An edit's geometry as three functions of flat rows, around the network. Each is compiled."""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import IN_USE, LIMB_ENDS, LINEAGE, PARENTS, PELVIS, joints
from humanik_ros.body.ik.solver import Solver
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.editing.constraints import Holder
from humanik_ros.editing.ik import Finisher, Holds
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.problem import Edit, Goals, Pose
from humanik_ros.editing.rows import CHANGE, EDIT
from humanik_ros.geometry.rotations import constant, length, rotation_from_axes


class Stages(nn.Module):
    """None of this depends on the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.model = EditorModel(network=nn.Identity())
        self.holder, self.solver, self.finisher = Holder(self.model), Solver(), Finisher()
        self.lineage, self.ends = constant(LINEAGE), constant(LIMB_ENDS)
        self.is_leg = constant(LINEAGE[:, joints("hip")].sum(axis=1, keepdims=True))
        self.parents, self.in_use = constant(PARENTS), constant(np.flatnonzero(IN_USE))

    def see(self, row: Tensor) -> tuple[Tensor, Tensor]:
        """The network's features and controls."""
        edit = self._unpacked(row)
        wishes = self.holder.as_seen(edit)
        return self.model.view(edit.base, edit.offsets, wishes).features, wishes.controls()

    def propose(self, row: Tensor, places: Tensor, turns: Tensor, reached: Tensor) -> tuple[Tensor]:
        """The `CHANGE` that the network's answer stands for."""
        edit = self._unpacked(row)
        base, wishes = edit.base, self.holder.as_seen(edit)
        view = self.model.view(base, edit.offsets, wishes)
        # A joint that carries no handle has no reason to change, if its rotation is to be kept.
        carries = (self.lineage.mT @ wishes.given.amax(-1, keepdim=True) + self.is_leg).clamp(max=1)
        turns = turns * (1 - wishes.keep[..., :1] * (1 - carries))
        pose, _ = self.model.decode(base, edit.offsets, wishes, view, places, turns, reached)
        angles, position, rotation = (new - old for new, old in zip(pose, base, strict=True))
        return (torch.cat([angles.flatten(-2), position, rotation.mT[..., :2, :].flatten(-2)], -1),)

    def finish(self, row: Tensor, change: Tensor, reached: Tensor) -> tuple[Tensor]:
        """The `RESULT` that is nearest to a proposal."""
        edit = self._unpacked(row)
        angles, shift, turn = CHANGE.split(change)
        turning = 1 - edit.wishes.cut[..., None]
        axes = edit.base.rotation.mT[..., :2, :] + turn * turning[..., :1, :]
        angles = self.solver.limited(edit.base.angles + angles * turning)
        pose = Pose(angles, edit.base.position + shift, rotation_from_axes(*axes.unbind(-2)))
        holds = self.holder(edit, self.model.frames(pose, edit.offsets), reached)
        pose = self.finisher(self._swivelled(pose, edit, holds), edit.offsets, edit.wishes, holds)

        body = self.model.frames(pose, edit.offsets)
        gap, misturn, misaim = edit.wishes.gaps(body)
        misses = torch.cat([length(gap), length(misturn.flatten(-2)) / 2**0.5, length(misaim)], -1)
        slips = holds.frozen * length(body.positions - holds.positions)
        broken = slips.maximum(holds.floors - body.positions[..., 2:]).amax(-2)
        body = JointFrames(body.positions, body.rotations @ edit.skin)
        parts = [
            *(body.positions.flatten(-2), body.rotations.flatten(-3)),
            pose.angles.flatten(-2).index_select(-1, self.in_use),
            *(self.solver.limbs.swivels(body), misses.flatten(-2), broken),
        ]
        return (torch.cat(parts, -1),)

    def _unpacked(self, row: Tensor) -> Edit:
        positions, rotations, angles, frozen, *fields = EDIT.split(row)
        base = Pose(
            self.solver.limited(angles), positions[..., PELVIS, :], rotations[..., PELVIS, :, :]
        )
        frames = self.model.frames(base, 0 * positions).rotations
        bones = positions - positions.index_select(-2, self.parents)
        offsets = (bones[..., None, :] @ frames.index_select(-3, self.parents))[..., 0, :]
        skin, wishes = frames.mT @ rotations, Goals(*fields)
        wishes = wishes._replace(
            rotations=wishes.rotations @ skin.mT, gazes=(skin @ wishes.gazes[..., None])[..., 0]
        )
        return Edit(base, JointFrames(positions, frames), offsets, skin, frozen, wishes)

    def _swivelled(self, pose: Pose, edit: Edit, holds: Holds) -> Pose:
        """The pose with each limb's end at its goal, by the two-bone solver, at the same swivel."""
        body, limbs, wishes = self.model.frames(pose, edit.offsets), self.solver.limbs, edit.wishes
        held = holds.frozen.maximum(holds.pins[..., :1])
        goals = body.positions + wishes.gaps(body)[0] * (1 - holds.frozen)
        goals = goals + held * (holds.positions - body.positions)
        ends, (_, bends) = self.ends, limbs.directions(body)

        def solved(positions: Tensor) -> Tensor:
            targets, give = positions.index_select(-2, ends), 0 * bends[..., 0] + 0.01
            reach = limbs.reach(body, edit.offsets, targets, bends, give)
            bases = limbs(body, reach, body.rotations.index_select(-3, ends))[..., :4, :]
            return self.solver.into_bases @ bases + self.solver.into_middles @ (
                reach.flexions[..., None] * self.solver.first_axis
            )

        # As a difference, it changes nothing where nothing is missed, on any rig. One of over
        # two radians is an angle that has wrapped round.
        change = solved(goals) - solved(body.positions)
        change = torch.where(change.abs() < 2, change, 0.0) * (holds.freedom[..., :-1, :] > 0)
        return pose._replace(angles=self.solver.limited(pose.angles + change))
