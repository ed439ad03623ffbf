"""The editor's training: handles from one captured pose, a base from another, random controls."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from humanik_ros.body.anatomy import JOINT_NAMES, PELVIS, joints
from humanik_ros.body.ik.fitting import Fitter
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.problem import Goals, Pose
from humanik_ros.geometry.rotations import constant_like, normalized, so3_exp
from humanik_ros.learning.augmentation import varied
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import distance
from humanik_ros.learning.sampling import Takes
from humanik_ros.learning.training import Loss

WEIGHTS = {
    "position": 1.5,
    "orientation": 0.15,
    "look_at": 0.1,
    "keep_position": 1.0,
    "keep_rotation": 0.5,
    "pose": 1.0,
    "pose_rotation": 0.15,
    "decoded": 0.3,
    "floor": 3.0,
    "planted": 0.2,
}
_FAVOURITES = [
    3.0 if joint in joints("pelvis", "head", "wrist", "ankle") else 1.0
    for joint in range(len(JOINT_NAMES))
]


class Edits(NamedTuple):
    """A batch of edits, each with the captured pose that its handles come from."""

    base: Pose
    offsets: Tensor
    wishes: Goals
    truth: Pose


def editor_loss(model: EditorModel, corpus: Corpus, batch: int) -> Loss:
    """The weighted sum of `losses`, on batches of `batch` edits from `corpus`."""
    fitter = Fitter().to(corpus.pelvis.device, torch.float32)

    def loss() -> Tensor:
        terms = losses(model, draw_edits(model, fitter, corpus, batch))
        return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()

    return loss


def draw_edits(model: EditorModel, fitter: Fitter, corpus: Corpus, count: int) -> Edits:
    """Most bases are from the same take as their handles. The rest are anywhere, facing any way."""
    frames, offsets = varied(corpus, Takes.pairs(corpus, count))
    body, offsets = fitter(frames, offsets), offsets[:count]
    poses = Pose(body.angles, body.positions[:, PELVIS], body.rotations[:, PELVIS])
    truth, near = Pose(*(x[:count] for x in poses)), Pose(*(x[count:] for x in poses))

    def chance(*shape: int) -> Tensor:
        return torch.rand(count, *shape, device=offsets.device)

    up = constant_like(offsets, [0.0, 0, 1])
    other = Pose(*(x.roll(1, 0) for x in near))
    rotation = so3_exp(math.tau * chance(1) * up) @ other.rotation
    place = (truth.position + 3 * chance(1) ** 2 * (2 * chance(3) - 1)) * (1 - up)
    stood = body.positions[count:, :, 2].amin(1, True).roll(1, 0)
    stands = (
        model.frames(Pose(other.angles, place, rotation), offsets).positions[..., 2].amin(1, True)
    )
    far = Pose(other.angles, place + up * (stood - stands), rotation)
    is_far = chance() < 0.35
    base = Pose(
        *(
            torch.where(is_far.view(-1, *[1] * (a.ndim - 1)), a, b)
            for a, b in zip(far, near, strict=True)
        )
    )
    return Edits(base, offsets, _draw_wishes(model.frames(truth, offsets), is_far), truth)


def _draw_wishes(truth: JointFrames, is_far: Tensor) -> Goals:
    positions, rotations = truth

    def chance(*shape: int) -> Tensor:
        return torch.rand(len(positions), *shape, device=positions.device)

    # Each handle runs a race, and the first 1 to 22 win.
    kinds = (chance(1, 3) < constant_like(positions, [0.95, 0.5, 0.25])) * constant_like(
        positions, [1, 0.5, 0.2]
    )
    times = -chance(22, 3).log() / ((kinds + 1e-4) * constant_like(positions, _FAVOURITES)[:, None])
    winners = times.flatten(1).sort().values.gather(1, (23 ** chance(1)).long() - 1)
    given = (times <= winners[..., None]).float()

    forward = constant_like(positions, [1.0, 0, 0])
    gazes = torch.where(chance(22, 1) < 0.6, forward, normalized(torch.randn_like(positions)))
    sights = positions + (0.3 + 3 * chance(22, 1)) * (rotations @ gazes[..., None])[..., 0]

    # Nothing, local rotations, both at random, or each joint its own. A far base keeps no place.
    mode = chance(1, 1)
    keep = torch.where(mode < 0.85, chance(1, 2) ** 2, (3 * chance(22, 2) - 1.7).clamp(0, 1))
    keep = torch.where(mode < 0.7, (mode > 0.45) * constant_like(positions, [1.0, 0]), keep)
    keep = keep * (1 - is_far[:, None, None] * constant_like(positions, [0.0, 1]))
    cut = (chance(22) < 0.15) * (chance(1) < 0.1) * (1 - is_far[:, None].float())
    return Goals(given, positions, rotations, gazes, sights, keep, cut)


def losses(model: EditorModel, edits: Edits) -> dict[str, Tensor]:
    """Each term of `WEIGHTS`, unweighted. A chord between rotations stands for their angle."""
    base, offsets, wishes, truth = edits
    pose, decoded = model(base, offsets, wishes)
    body, before = model.frames(pose, offsets), model.frames(base, offsets)
    gap, misturn, misaim = wishes.gaps(body)
    angles = 2 * (distance(misturn.flatten(-2), 0.01) / 8**0.5).clamp(max=0.99).asin()
    misses = torch.stack([distance(gap), angles, distance(misaim, 0.01)], -1)
    handles = (misses * wishes.given).sum(1) / wishes.given.sum(1).clamp(min=1)

    free = 1 - wishes.given.amax(-1)
    keep_rotation, keep_position = wishes.keep.unbind(-1)
    natural = 1 - 0.85 * wishes.keep.amax(-1)
    moved = distance(body.positions - before.positions)
    root = distance((pose.rotation - truth.rotation).flatten(-2), 0.01)
    # A foot that stayed in the capture should stay in the edit, whatever is kept.
    planted = (distance(wishes.positions - before.positions) < 0.05) * (
        before.positions[..., 2] < 0.15
    )
    return {
        **dict(zip(("position", "orientation", "look_at"), handles.mean(0), strict=True)),
        "keep_position": (free * keep_position * moved).mean(),
        "keep_rotation": (free * keep_rotation * distance(pose.angles - base.angles, 0.01)).mean(),
        "pose": (natural * distance(body.positions - wishes.positions)).mean(),
        "pose_rotation": (natural * distance(pose.angles - truth.angles, 0.01)).mean()
        + 0.1 * root.mean(),
        "decoded": distance(decoded - body.positions.detach()).mean(),
        "floor": (0.01 - body.positions[..., 2]).relu().mean(),
        "planted": (planted * moved).sum(1).mean() / 4,
    }
