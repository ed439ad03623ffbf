"""The tracker's training batches: people's motion, as a real headset would report it."""

from typing import NamedTuple

import torch
from torch import Tensor

from humanik_ros.body.anatomy import TRACKED
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.body.tracker.features import Tracking
from humanik_ros.geometry.rotations import constant_like, quaternions_of, so3_exp
from humanik_ros.learning.augmentation import varied
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.sampling import Takes


class Batch(NamedTuple):
    """What the tracker is given, and the true body, both with leading axes (frames, streams)."""

    tracking: Tracking
    truth: JointFrames


def draw_batch(corpus: Corpus, frames: int, streams: int) -> Batch:
    """A batch of `streams` streams, each `frames` long. Each take in them starts cold."""
    takes = Takes.streams(corpus, frames, streams)
    truth, offsets = varied(corpus, takes)
    tracking = (*_track(takes, truth), takes.dt[:, None], offsets)
    return Batch(
        Tracking(*(field.unflatten(0, (frames, streams)) for field in tracking)),
        JointFrames(*(field.unflatten(0, (frames, streams)) for field in truth)),
    )


def _track(takes: Takes, truth: JointFrames) -> tuple[Tensor, Tensor]:
    """The poses (N, 3, 7) that a headset would report, and which of them it loses (N, 3)."""
    positions, rotations = (field[:, constant_like(field, TRACKED)] for field in truth)
    noisy = takes.sometimes(0.4, 1, 1) * takes.normal(1, 1).abs()
    misplaced = 0.008 * takes.normal(3, 1, 3) * takes.sometimes(0.3, 1, 1, 1)
    positions = positions + (rotations * misplaced).sum(-1) + 0.0015 * noisy * takes.noise(3, 3)
    quaternions = quaternions_of(rotations @ so3_exp(0.007 * noisy * takes.noise(3, 3)))
    lost = (takes.wander(0.25, 3) > 0.7) * takes.sometimes(0.15, 1) + takes.sometimes(0.015, 3)
    return torch.cat([positions, quaternions], -1), lost.clamp(max=1) * constant_like(
        lost, [0.0, 1, 1]
    )
