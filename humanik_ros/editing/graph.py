"""The skeleton as a graph, at three resolutions: joints, limbs, and upper and lower body."""

import numpy as np
from torch import Tensor

from humanik_ros.body.anatomy import JOINT_NAMES, PARENTS, joints
from humanik_ros.geometry.rotations import constant_like

_LIMBS = [
    joints("pelvis"),
    joints("spine1", "spine2", "spine3", "neck", "head"),
    *(joints("collar", "shoulder", "elbow", "wrist")[side::2] for side in range(2)),
    *(joints("hip", "knee", "ankle", "foot")[side::2] for side in range(2)),
]
_HALVES = [[1, 2, 3], [0, 4, 5]]

MEMBERS = [
    np.array([np.isin(range(count), group) for group in groups], float)
    for groups, count in ((_LIMBS, len(JOINT_NAMES)), (_HALVES, len(_LIMBS)))
]
"""(coarse, fine): which joints make each limb, then which limbs make each half."""

_BONES = np.eye(len(JOINT_NAMES))[PARENTS]
NEIGHBOURS = [np.sign(_BONES + _BONES.T + np.eye(len(_BONES)))]
"""For each resolution, the adjacency matrix, with self-loops."""
for _members in MEMBERS:
    NEIGHBOURS.append(np.sign(_members @ NEIGHBOURS[-1] @ _members.T))


def edges(cut: Tensor) -> Tensor:
    """(..., 22, 22): the joints' `NEIGHBOURS`, without the edges of those that are `cut`."""
    whole = (1 - cut[..., None]) * (1 - cut[..., None, :]) * constant_like(cut, NEIGHBOURS[0])
    return whole.maximum(constant_like(cut, np.eye(len(PARENTS))))


def reached_joints(handled: Tensor, cut: Tensor) -> Tensor:
    """(..., 22): one where a path without a cut leads to a joint that is `handled`."""
    paths = edges(cut)
    for _ in range(4):
        paths = (paths @ paths).clamp(max=1)
    return (paths * handled[..., None, :]).amax(-1)
