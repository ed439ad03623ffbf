"""The tracker's training batches: people's motion, as a real headset would report it."""

from typing import NamedTuple

import torch
from torch import Tensor

from humanik_ros.body.anatomy import TRACKED
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.body.tracker.features import TrackerInput
from humanik_ros.geometry.rotations import constant_like, quaternions_of, so3_exp
from humanik_ros.learning.augmentation import augmented
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.sampling import Segments


class TrackerBatch(NamedTuple):
    """What the tracker is given, and the true body, both with leading axes (frames, streams)."""

    inputs: TrackerInput
    truth: JointFrames


def sample_batch(corpus: Corpus, frames: int, streams: int) -> TrackerBatch:
    """A batch of `streams` streams, each `frames` long. Each segment in them starts cold."""
    segments = Segments.streams(corpus, frames, streams)
    truth, offsets = augmented(corpus, segments)
    inputs = (*_track(segments, truth), segments.dt[:, None], offsets)
    return TrackerBatch(
        TrackerInput(*(field.unflatten(0, (frames, streams)) for field in inputs)),
        JointFrames(*(field.unflatten(0, (frames, streams)) for field in truth)),
    )


def _track(segments: Segments, truth: JointFrames) -> tuple[Tensor, Tensor]:
    """The poses (N, 3, 7) that a headset would report, and which of them it loses (N, 3)."""
    positions, rotations = (field[:, constant_like(field, TRACKED)] for field in truth)
    noisy = segments.bernoulli(0.4, 1, 1) * segments.normal(1, 1).abs()
    misplaced = 0.008 * segments.normal(3, 1, 3) * segments.bernoulli(0.3, 1, 1, 1)
    positions = positions + (rotations * misplaced).sum(-1)
    positions = positions + 0.0015 * noisy * segments.white_noise(3, 3)
    quaternions = quaternions_of(rotations @ so3_exp(0.007 * noisy * segments.white_noise(3, 3)))
    dropouts = (segments.smooth_noise(0.25, 3) > 0.7) * segments.bernoulli(0.15, 1)
    lost = (dropouts + segments.bernoulli(0.015, 3)).clamp(max=1)
    return torch.cat([positions, quaternions], -1), lost * constant_like(lost, [0.0, 1, 1])
