"""Seeded inputs, on which the tracker's compiled stages are compared with torch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import EXTRA_JOINTS, TRACKED, joints
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.tracker.engine import FRAME, Engine

_PEOPLE = 16


def stage_inputs(stages: Any) -> dict[str, tuple[Tensor, ...]]:
    """Each stage's arguments at the second frame of a few people, some with trackers lost."""
    random, skeleton = np.random.default_rng(0), Skeleton.from_height(1.75)
    frames = np.zeros((2, _PEOPLE, FRAME.width))
    times, poses, offsets, _ = FRAME.split(frames)
    times[1], offsets[:], poses[..., 6] = 0.02, skeleton.offsets, 1
    poses[..., :3] = skeleton.rest_positions[TRACKED + joints(*EXTRA_JOINTS)] * [1, 0.7, 0.9]
    poses += random.normal(0, 0.08, poses.shape[1:]) + random.normal(0, 0.003, poses.shape)
    poses[:, ::2, len(TRACKED) :] = poses[1, 1, 0] = poses[1, 2, 1] = np.nan

    before, network, after, _ = (getattr(stages, name) for name in Engine._fields)
    memory = [torch.zeros(_PEOPLE, size).double() for size in stages.memory_sizes]
    for frame in torch.from_numpy(frames):
        given: list[tuple[Tensor, ...]] = [(frame, memory[0])]
        inputs, context, memory[0] = before(*given[0])
        given.append((inputs, memory[1].float()))
        outputs, memory[1] = network(*given[1])
        # Noise stands in for the network's outputs, so the geometry's test needs no weights.
        given.append((context, torch.from_numpy(random.normal(0, 0.1, outputs.shape)), memory[2]))
        *targets, memory[2] = after(*given[2])
    return dict(zip(Engine._fields, [*given, tuple(targets)], strict=True))
