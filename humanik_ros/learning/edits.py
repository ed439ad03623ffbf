"""The editor's training: handles from one captured pose, a base from another, random controls."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import JOINT_NAMES, PELVIS, joints
from humanik_ros.body.ik.fitting import Fitter
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.problem import BodyPose, Goals
from humanik_ros.geometry.rotations import constant_like, normalized, so3_exp
from humanik_ros.learning.augmentation import augmented
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import smooth_norm
from humanik_ros.learning.sampling import Segments
from humanik_ros.learning.training import Loss

LOSS_WEIGHTS = {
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
_JOINT_WEIGHTS = np.ones((len(JOINT_NAMES), 1))
_JOINT_WEIGHTS[joints("pelvis", "head", "wrist", "ankle")] = 3


class EditBatch(NamedTuple):
    """A batch of edits, each with the captured pose that its handles come from."""

    base: BodyPose
    offsets: Tensor
    goals: Goals
    truth: BodyPose


def editor_loss(model: EditorModel, corpus: Corpus, batch: int) -> Loss:
    """The weighted sum of `losses`, on batches of `batch` edits from `corpus`."""
    fitter = Fitter().to(corpus.pelvis.device, torch.float32)

    def loss() -> Tensor:
        terms = losses(model, sample_edits(model, fitter, corpus, batch))
        return torch.stack([LOSS_WEIGHTS[name] * term for name, term in terms.items()]).sum()

    return loss


def sample_edits(model: EditorModel, fitter: Fitter, corpus: Corpus, count: int) -> EditBatch:
    """Most bases are from their handles' segment. The rest are anywhere, facing any way."""
    frames, offsets = augmented(corpus, Segments.pairs(corpus, count))
    body, offsets = fitter(frames, offsets), offsets[:count]
    poses = BodyPose(body.angles, body.positions[:, PELVIS], body.rotations[:, PELVIS])
    truth, near = BodyPose(*(x[:count] for x in poses)), BodyPose(*(x[count:] for x in poses))

    uniform = partial(torch.rand, count, device=offsets.device)
    up = constant_like(offsets, [0.0, 0, 1])
    other = BodyPose(*(x.roll(1, 0) for x in near))
    rotation = so3_exp(math.tau * uniform(1) * up) @ other.rotation
    position = (truth.position + 3 * uniform(1) ** 2 * (2 * uniform(3) - 1)) * (1 - up)
    stood = body.positions[count:, :, 2].amin(1, True).roll(1, 0)
    far = BodyPose(other.angles, position, rotation)
    stands = model.frames(far, offsets).positions[..., 2].amin(1, True)
    is_far = uniform() < 0.35
    base = far._replace(position=position + up * (stood - stands)).where(is_far, near)
    return EditBatch(base, offsets, _sample_goals(model.frames(truth, offsets), is_far), truth)


def _sample_goals(truth: JointFrames, is_far: Tensor) -> Goals:
    positions, rotations = truth
    uniform = partial(torch.rand, len(positions), device=positions.device)

    # Weighted sampling of 1 to 22 handles without replacement: the least exponential variates.
    has_kind = uniform(1, 3) < constant_like(positions, [0.95, 0.5, 0.25])
    kinds = has_kind * constant_like(positions, [1, 0.5, 0.2])
    times = -uniform(22, 3).log() / ((kinds + 1e-4) * constant_like(positions, _JOINT_WEIGHTS))
    winners = times.flatten(1).sort().values.gather(1, (23 ** uniform(1)).long() - 1)
    mask = (times <= winners[..., None]).float()

    forward = constant_like(positions, [1.0, 0, 0])
    gazes = torch.where(uniform(22, 1) < 0.6, forward, normalized(torch.randn_like(positions)))
    look_at = positions + (0.3 + 3 * uniform(22, 1)) * (rotations @ gazes[..., None])[..., 0]

    # Keep nothing, local rotations, both at random, or a mix by joint. A far base keeps no
    # position, and has no cut.
    mode = uniform(1, 1)
    keep = torch.where(mode < 0.85, uniform(1, 2) ** 2, (3 * uniform(22, 2) - 1.7).clamp(0, 1))
    keep = torch.where(mode < 0.7, (mode > 0.45) * constant_like(positions, [1.0, 0]), keep)
    keep = keep * (1 - is_far[:, None, None] * constant_like(positions, [0.0, 1]))
    cut = (uniform(22) < 0.15) * (uniform(1) < 0.1) * (1 - is_far[:, None].float())
    return Goals(mask, positions, rotations, gazes, look_at, keep, cut)


def losses(model: EditorModel, edits: EditBatch) -> dict[str, Tensor]:
    """Each term of `LOSS_WEIGHTS`, unweighted. A chord between rotations stands for their angle."""
    base, offsets, goals, truth = edits
    pose, decoded = model(base, offsets, goals)
    body, before = model.frames(pose, offsets), model.frames(base, offsets)
    pos_error, rot_error, aim_error = goals.errors(body)
    angles = 2 * (smooth_norm(rot_error.flatten(-2), 0.01) / 8**0.5).clamp(max=0.99).asin()
    misses = torch.stack([smooth_norm(pos_error), angles, smooth_norm(aim_error, 0.01)], -1)
    handles = (misses * goals.mask).sum(1) / goals.mask.sum(1).clamp(min=1)

    free = 1 - goals.mask.amax(-1)
    keep_rotation, keep_position = goals.keep.unbind(-1)
    natural = 1 - 0.85 * goals.keep.amax(-1)
    moved = smooth_norm(body.positions - before.positions)
    turned = smooth_norm(pose.angles - base.angles, 0.01)
    root = smooth_norm((pose.rotation - truth.rotation).flatten(-2), 0.01)
    # A foot that stayed in the capture should stay in the edit, whatever is kept.
    stayed = smooth_norm(goals.positions - before.positions) < 0.05
    planted = stayed * (before.positions[..., 2] < 0.15)
    return {
        **dict(zip(("position", "orientation", "look_at"), handles.mean(0), strict=True)),
        "keep_position": (free * keep_position * moved).mean(),
        "keep_rotation": (free * keep_rotation * turned).mean(),
        "pose": (natural * smooth_norm(body.positions - goals.positions)).mean(),
        "pose_rotation": (natural * smooth_norm(pose.angles - truth.angles, 0.01)).mean()
        + 0.1 * root.mean(),
        "decoded": smooth_norm(decoded - body.positions.detach()).mean(),
        "floor": (0.01 - body.positions[..., 2]).relu().mean(),
        "planted": (planted * moved).sum(1).mean() / 4,
    }
