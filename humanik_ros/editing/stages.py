"""An edit's geometry as three functions of flat rows, around the network. Each is compiled."""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import IN_USE, LIMB_ENDS, LINEAGE, PARENTS, PELVIS, joints
from humanik_ros.body.ik.solver import Solver
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.editing.constraints import ConstraintBuilder
from humanik_ros.editing.ik import Constraints, PoseIk
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.problem import BodyPose, Edit, Goals
from humanik_ros.editing.rows import CHANGE, EDIT
from humanik_ros.geometry.rotations import constant, length, rotation_from_axes


class EditorStages(nn.Module):
    """The stages of `EditorEngine`. None of them depends on the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.model = EditorModel(network=nn.Identity())
        self.constrain, self.solver, self.ik = ConstraintBuilder(self.model), Solver(), PoseIk()
        self.lineage, self.ends = constant(LINEAGE), constant(LIMB_ENDS)
        self.is_leg = constant(LINEAGE[:, joints("hip")].sum(axis=1, keepdims=True))
        self.parents, self.in_use = constant(PARENTS), constant(np.flatnonzero(IN_USE))

    def features(self, row: Tensor) -> tuple[Tensor, Tensor]:
        """The network's features and controls."""
        edit = self._unpacked(row)
        goals = self.constrain.network_goals(edit)
        return self.model.encode(edit.base, edit.offsets, goals).features, goals.controls()

    def decode(self, row: Tensor, shifts: Tensor, turns: Tensor) -> tuple[Tensor]:
        """The `CHANGE` that the network's outputs stand for."""
        edit = self._unpacked(row)
        base, goals = edit.base, self.constrain.network_goals(edit)
        encoded = self.model.encode(base, edit.offsets, goals)
        # A joint that carries no handle has no reason to change, if its rotation is to be kept.
        carries = (self.lineage.mT @ goals.mask.amax(-1, keepdim=True) + self.is_leg).clamp(max=1)
        turns = turns * (1 - goals.keep[..., :1] * (1 - carries))
        pose, _ = self.model.decode(base, edit.offsets, goals, encoded, shifts, turns, edit.reached)
        angles, position, rotation = (new - old for new, old in zip(pose, base, strict=True))
        return (torch.cat([angles.flatten(-2), position, rotation.mT[..., :2, :].flatten(-2)], -1),)

    def solve_ik(self, row: Tensor, change: Tensor) -> tuple[Tensor]:
        """The `RESULT` that is nearest to a proposal."""
        edit = self._unpacked(row)
        angles, shift, turn = CHANGE.split(change)
        is_free = 1 - edit.goals.cut[..., None]
        axes = edit.base.rotation.mT[..., :2, :] + turn * is_free[..., :1, :]
        angles = self.solver.clamped(edit.base.angles + angles * is_free)
        pose = BodyPose(angles, edit.base.position + shift, rotation_from_axes(*axes.unbind(-2)))
        constraints = self.constrain(edit, self.model.frames(pose, edit.offsets))
        pose = self._two_bone_ik(pose, edit, constraints)
        pose = self.ik(pose, edit.offsets, edit.goals, constraints)

        body = self.model.frames(pose, edit.offsets)
        pos_error, rot_error, aim_error = edit.goals.errors(body)
        misses = [length(pos_error), length(rot_error.flatten(-2)) / 2**0.5, length(aim_error)]
        slips = constraints.frozen * length(body.positions - constraints.positions)
        violation = slips.maximum(constraints.floors - body.positions[..., 2:]).amax(-2)
        body = JointFrames(body.positions, body.rotations @ edit.corrections)
        angles = pose.angles.flatten(-2).index_select(-1, self.in_use)
        fields = body.positions, body.rotations, angles, self.solver.limbs.swivels(body)
        parts = *fields, torch.cat(misses, -1), violation
        return (torch.cat([part.flatten(row.ndim - 1) for part in parts], -1),)

    def _unpacked(self, row: Tensor) -> Edit:
        positions, rotations, angles, frozen, *fields, reached = EDIT.split(row)
        pelvis = positions[..., PELVIS, :], rotations[..., PELVIS, :, :]
        base = BodyPose(self.solver.clamped(angles), *pelvis)
        frames = self.model.frames(base, 0 * positions).rotations
        bones = positions - positions.index_select(-2, self.parents)
        offsets = (bones[..., None, :] @ frames.index_select(-3, self.parents))[..., 0, :]
        corrections, goals = frames.mT @ rotations, Goals(*fields)
        goals = goals._replace(
            rotations=goals.rotations @ corrections.mT,
            gazes=(corrections @ goals.gazes[..., None])[..., 0],
        )
        body = JointFrames(positions, frames)
        return Edit(base, body, offsets, corrections, frozen, goals, reached)

    def _two_bone_ik(self, pose: BodyPose, edit: Edit, constraints: Constraints) -> BodyPose:
        """The pose with each limb's end at its goal, by the two-bone solver, at the same swivel."""
        body, limbs, goals = self.model.frames(pose, edit.offsets), self.solver.limbs, edit.goals
        held = constraints.frozen.maximum(constraints.pins[..., :1])
        wanted = body.positions + goals.errors(body)[0] * (1 - constraints.frozen)
        wanted = wanted + held * (constraints.positions - body.positions)
        ends, (_, poles) = self.ends, limbs.directions(body)

        def solved(positions: Tensor) -> Tensor:
            targets, softness = positions.index_select(-2, ends), 0 * poles[..., 0] + 0.01
            reach = limbs.reach(body, edit.offsets, targets, poles, softness)
            bases = limbs(body, reach, body.rotations.index_select(-3, ends))[..., :4, :]
            return self.solver.limb_angles(bases, reach.flexions)

        # Taking the difference of two solutions changes nothing where the goals are met, on any
        # rig. A difference of over two radians is an angle that has wrapped round.
        change = solved(wanted) - solved(body.positions)
        change = torch.where(change.abs() < 2, change, 0.0)
        change = change * (constraints.mobility[..., :-1, :] > 0)
        return pose._replace(angles=self.solver.clamped(pose.angles + change))
