"""Seeded inputs, on which the editor's compiled stages and network are compared with torch."""

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import LINEAGE, LOWER, PELVIS, UPPER, joints
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.kinematics import Kinematics
from humanik_ros.editing.model import FEATURES
from humanik_ros.editing.rows import CHANGE, EDIT

_EDITS, _N = 4, len(LOWER)


def stage_inputs() -> list[tuple[Tensor, ...]]:
    """Each stage's arguments. The handles can be met, or the solver would magnify rounding."""
    random, skeleton = np.random.default_rng(0), Skeleton.from_height(1.75)
    shares = np.tile(random.uniform(0.1, 0.3, (_EDITS, _N, 3)), (2, 1, 1, 1))
    shares[1] += 0.05 * LINEAGE[:, joints("spine1")]
    angles = shares * np.where(random.random(shares.shape[1:]) < 0.5, LOWER, UPPER)
    pose = angles, skeleton.offsets, skeleton.rest_positions[PELVIS] + 0.1, np.eye(3)
    (start, goal), (start_rotations, goal_rotations) = Kinematics(PELVIS)(*map(torch.tensor, pose))

    rows = torch.zeros(_EDITS, EDIT.width).double()
    positions, rotations, base, frozen, *goals, reached = EDIT.split(rows)
    mask, goal_positions, turns, gazes, sights, keep, _ = goals
    positions[:], rotations[:], base[:] = start, start_rotations, torch.tensor(angles[0])
    goal_positions[:], turns[:], sights[:] = goal, goal_rotations, goal + goal_rotations[..., 0]
    mask[:, joints("wrist"), 0] = mask[1:, joints("left_wrist"), 1] = 1
    mask[2:, joints("head"), 2] = gazes[..., 0] = 1
    frozen[::2, joints("left_ankle")] = keep[1, :, 0] = reached[:] = 1
    change, shifts, axes = (
        torch.from_numpy(random.normal(0, 0.01, (_EDITS, *shape)))
        for shape in ([CHANGE.width], [_N, 3], [_N, 6])
    )
    return [(rows,), (rows, shifts, axes), (rows, change)]


def network_inputs() -> tuple[Tensor, ...]:
    """The features, the controls and the cuts of one edit."""
    features = np.random.default_rng(0).normal(0, 0.3, (1, _N, FEATURES))
    controls = torch.zeros(1, _N, 3)
    controls[:, joints("wrist", "head")] = 1
    return torch.from_numpy(features).float(), controls, torch.zeros(1, _N)
