"""An edit's geometry as three functions of flat rows, around the network. Each is compiled."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import IN_USE, LINEAGE, PARENTS, PELVIS, joints, pair
from humanik_ros.body.engine import Layout
from humanik_ros.body.kinematics import Frames
from humanik_ros.body.solver import Solver
from humanik_ros.editing.finishing import Finisher, Holds
from humanik_ros.editing.model import EditorModel, eased
from humanik_ros.editing.problem import Pose, Wishes
from humanik_ros.geometry.rotations import constant, frame_of, length

_N = len(PARENTS)
_VECTORS, _MATRICES = (_N, 3), (_N, 3, 3)
_WISHES = [_VECTORS, _VECTORS, _MATRICES, _VECTORS, _VECTORS, (_N, 2), (_N,)]
EDIT = Layout([_VECTORS, _MATRICES, _VECTORS, (_N, 1), *_WISHES])
"""The base's positions, rotations and angles; ones for frozen places; then the `Wishes`."""
CHANGE = Layout([_VECTORS, (3,), (2, 3)])
"""From the base to a proposal: the angles, the pelvis's position, and its x and y axes."""
RESULT = Layout([_VECTORS, _MATRICES, (int(IN_USE.sum()),), (4,), (_N, 3), (1,)])
"""The first fields of `Body`; what each handle is missed by, in metres and as chords; and the
metres by which a frozen place or the floor is not kept."""

_FLOOR, _PLANTED = 1e-4, 0.08
_LEGS = LINEAGE[:, joints("hip")].sum(axis=1, keepdims=True)


def change_between(rows: Tensor, results: Tensor) -> Tensor:
    """The `CHANGE` from rows of `EDIT` to their `RESULT`."""
    before, after = EDIT.split(rows), RESULT.split(results)
    angles = torch.zeros_like(before[2])
    angles[:, IN_USE] = after[2]
    shift, turn = (after[field][:, PELVIS] - before[field][:, PELVIS] for field in range(2))
    return torch.cat([(angles - before[2]).flatten(1), shift, turn.mT[:, :2].flatten(1)], 1)


def _freedom() -> np.ndarray:
    """(23, 3): as in `Holds`. Limbs move more readily than the trunk."""
    freedom = np.ones((_N + 1, 3))
    freedom[joints("spine1", "spine2", "spine3", "collar")] = 0.2
    freedom[joints("neck", "head")] = 0.5
    freedom[PELVIS], freedom[-1] = 0.1, 0.03
    return freedom


class Edit(NamedTuple):
    """A row of `EDIT`, on the model's skeleton.

    A captured body is not quite one of the model's: its elbows are not clean hinges, and its toes
    bend. So its bones and frames ride on the model's joints as they are, as `offsets` and `skin`.
    """

    base: Pose
    body: Frames
    offsets: Tensor
    skin: Tensor
    frozen: Tensor
    wishes: Wishes


class Stages(nn.Module):
    """None of this depends on the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.model, self.solver, self.finisher = (
            EditorModel(network=nn.Identity()),
            Solver(),
            Finisher(),
        )
        self.freedom, self.lineage = constant(_freedom()), constant(LINEAGE)
        self.is_leg = constant(_LEGS)
        self.into_ankles = constant(np.eye(_N)[:, joints("ankle")])
        self.legs = constant(LINEAGE[:, joints("hip")].T)
        self.limb_joints = constant(anatomy.LIMB_BASES + anatomy.LIMB_MIDDLES + anatomy.LIMB_ENDS)
        self.parents, self.in_use = constant(PARENTS), constant(np.flatnonzero(IN_USE))

    def see(self, row: Tensor) -> tuple[Tensor, Tensor]:
        """The network's features and controls."""
        edit = self._unpacked(row)
        wishes = self._as_seen(edit)
        return self.model.view(edit.base, edit.offsets, wishes).features, wishes.controls()

    def propose(self, row: Tensor, places: Tensor, turns: Tensor, reached: Tensor) -> tuple[Tensor]:
        """The `CHANGE` that the network's answer stands for."""
        edit = self._unpacked(row)
        base, wishes = edit.base, self._as_seen(edit)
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
        pose = Pose(angles, edit.base.position + shift, frame_of(*axes.unbind(-2)))
        holds = self._holds(edit, self.model.frames(pose, edit.offsets), reached)
        pose = self.finisher(self._swivelled(pose, edit, holds), edit.offsets, edit.wishes, holds)

        body = self.model.frames(pose, edit.offsets)
        gap, misturn, misaim = edit.wishes.gaps(body)
        misses = torch.cat([length(gap), length(misturn.flatten(-2)) / 2**0.5, length(misaim)], -1)
        slips = holds.frozen * length(body.positions - holds.positions)
        broken = slips.maximum(holds.floors - body.positions[..., 2:]).amax(-2)
        body = Frames(body.positions, body.rotations @ edit.skin)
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
        skin, wishes = frames.mT @ rotations, Wishes(*fields)
        wishes = wishes._replace(
            rotations=wishes.rotations @ skin.mT, gazes=(skin @ wishes.gazes[..., None])[..., 0]
        )
        return Edit(base, Frames(positions, frames), offsets, skin, frozen, wishes)

    def _free_feet(self, wishes: Wishes) -> Tensor:
        """(22, 1): one for an ankle whose leg has no handle and no cut."""
        is_held = wishes.given.amax(-1, keepdim=True).maximum(wishes.cut[..., None])
        return self.into_ankles @ (1 - self.legs @ is_held).relu()

    def _planted(self, edit: Edit) -> tuple[Tensor, Frames]:
        """(22, 1): ones for the ankles that a kept pose goes on standing on; and where they go."""
        wishes, heights = (
            _with_places(edit.wishes, edit.frozen, edit.body),
            edit.body.positions[..., 2:],
        )
        is_down = heights[..., pair("ankle"), :].minimum(heights[..., pair("foot"), :]) < _PLANTED
        is_kept = wishes.keep[..., :1] > 0.5
        planted = self._free_feet(wishes) * is_kept * (self.into_ankles @ is_down.to(heights.dtype))
        return planted, self.model.carried(edit.body, wishes)

    def _as_seen(self, edit: Edit) -> Wishes:
        """To the network, a frozen place or a planted foot is one more handle."""
        return _with_places(_with_places(edit.wishes, edit.frozen, edit.body), *self._planted(edit))

    def _holds(self, edit: Edit, proposed: Frames, reached: Tensor) -> Holds:
        wishes, before = edit.wishes, edit.body
        moves = length(proposed.positions - before.positions)
        # Any other free foot stays where it is, if the edit or the foot's own move is small.
        size = length(wishes.gaps(before)[0]).amax(-2, keepdim=True)
        planted, carried = self._planted(edit)
        stays = self._free_feet(wishes) * (1 - eased(size, 0.15, 0.3) * eased(moves, 0.04, 0.12))
        stays = stays.maximum(planted)
        kept = wishes.keep[..., 1:] ** 2 * (1 - wishes.given[..., :1])
        fixed = stays.maximum((kept + edit.frozen > 0).to(kept.dtype))
        goes = planted * (1 - edit.frozen)
        places = before.positions + goes * (carried.positions - before.positions)
        turns = before.rotations + goes[..., None] * (carried.rotations - before.rotations)
        axes = proposed.rotations + stays[..., None] * (turns - proposed.rotations)

        # What the capture has under the floor may stay there, as long as it stays where it is.
        staying = (1 - eased(moves, 0.005, 0.03)).maximum(edit.frozen)
        staying = staying.maximum(self.lineage @ stays)
        stiff = (1 - 0.9 * wishes.keep[..., :1]) * (1 - wishes.cut[..., None])
        freedom = self.freedom * torch.cat([stiff, torch.ones_like(stiff[..., :1, :])], -2)
        is_open = torch.cat([reached, reached[..., :1]], -1)[..., None]
        pinned = (10 * stays).clamp(max=1)
        return Holds(
            positions=proposed.positions + fixed * (places - proposed.positions),
            rotations=frame_of(axes[..., 0], axes[..., 1]),
            frozen=edit.frozen,
            pins=torch.cat([pinned.maximum(0.05 * kept), pinned], -1),
            floors=_FLOOR + staying * (before.positions[..., 2:] - _FLOOR).clamp(max=0),
            freedom=freedom * is_open,
            reserve=freedom * (1 - is_open),
        )

    def _swivelled(self, pose: Pose, edit: Edit, holds: Holds) -> Pose:
        """The pose with each limb's end at its goal, by the two-bone solver, at the same swivel."""
        body, limbs, wishes = self.model.frames(pose, edit.offsets), self.solver.limbs, edit.wishes
        held = holds.frozen.maximum(holds.pins[..., :1])
        goals = body.positions + wishes.gaps(body)[0] * (1 - holds.frozen)
        goals = goals + held * (holds.positions - body.positions)
        ends, (_, bends) = self.limb_joints[8:], limbs.directions(body)

        def solved(positions: Tensor) -> Tensor:
            targets, give = positions.index_select(-2, ends), 0 * bends[..., 0] + 0.01
            reach = limbs.reach(body, edit.offsets, targets, bends, give)
            bases = limbs(body, reach, body.rotations.index_select(-3, ends))[..., :4, :]
            return self.solver.into_bases @ bases + self.solver.into_middles @ (
                reach.flexions[..., None] * self.solver.first_axis
            )

        # As a difference, it changes nothing where nothing is missed, on any rig.
        change = solved(goals) - solved(body.positions)
        change = torch.where(change.abs() < 2, change, 0.0) * (holds.freedom[..., :-1, :] > 0)
        return pose._replace(angles=self.solver.limited(pose.angles + change))


def _with_places(wishes: Wishes, chosen: Tensor, body: Frames) -> Wishes:
    """`wishes`, with position handles where `body` has the `chosen` joints (22, 1)."""
    return wishes._replace(
        given=wishes.given.maximum(torch.cat([chosen, 0 * wishes.keep], -1)),
        positions=torch.where(chosen > 0, body.positions, wishes.positions),
    )
