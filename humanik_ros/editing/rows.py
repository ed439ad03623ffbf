"""Edits, proposals and results as flat rows of numbers, which the compiled stages take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import IN_USE, PARENTS, PELVIS
from humanik_ros.body.state import Body
from humanik_ros.body.tracker.engine import Layout
from humanik_ros.editing.graph import reached_joints
from humanik_ros.editing.handles import EditOptions, Handle, joint_index, nearest_rotation
from humanik_ros.errors import HumanikError

_N = len(PARENTS)
_VECTORS, _MATRICES = (_N, 3), (_N, 3, 3)
_GOALS = [_VECTORS, _VECTORS, _MATRICES, _VECTORS, _VECTORS, (_N, 2), (_N,)]
EDIT = Layout([_VECTORS, _MATRICES, _VECTORS, (_N, 1), *_GOALS, (_N,)])
"""The base's positions, rotations and angles; ones for frozen positions; the `Goals`; and ones for
the joints that a handle or a frozen position reaches without crossing a cut."""
CHANGE = Layout([_VECTORS, (3,), (2, 3)])
"""From the base to a proposal: the angles, the pelvis's position, and its x and y axes."""
RESULT = Layout([_VECTORS, _MATRICES, (int(IN_USE.sum()),), (4,), (_N, 3), (1,)])
"""The first fields of `Body`; what each handle is missed by, in metres and as chords; and the
metres by which a frozen position or the floor is not kept."""


def edit_rows(
    bodies: Sequence[Body], handles: Sequence[Sequence[Handle]], options: EditOptions, device: Any
) -> Tensor:
    """Rows of `EDIT` on `device`. Handles of one kind on one joint are merged into their mean."""
    rows = np.zeros((len(bodies), EDIT.width))
    positions, rotations, angles, frozen, *fields, _ = EDIT.split(rows)
    mask, goal_positions, goal_rotations, gazes, look_at, keep, cut = fields
    keep[:], frozen[..., 0], cut[:] = options
    for index, (body, own) in enumerate(zip(bodies, handles, strict=True)):
        positions[index], rotations[index] = body.positions, body.rotations
        angles[index][IN_USE] = body.joint_angles
        for handle in own:
            at = index, joint_index(handle.joint)
            given = handle.position, handle.orientation, handle.look_at
            for kind, total in enumerate((goal_positions, goal_rotations, look_at)):
                if given[kind] is not None:
                    total[at] += given[kind]
                    mask[at][kind] += 1
            if handle.look_at is not None:
                gazes[at] = handle.gaze
    if not np.isfinite(rows).all():
        raise HumanikError("a body to edit has a NaN or infinite value")
    goal_positions /= np.maximum(mask[..., :1], 1)
    look_at /= np.maximum(mask[..., 2:], 1)
    for at in zip(*np.nonzero(mask[..., 1] > 1), strict=True):
        goal_rotations[at] = nearest_rotation(goal_rotations[at])
    mask[:] = mask > 0
    edits = torch.from_numpy(rows).to(device)
    _, _, _, frozen, mask, *_, cut, reached = EDIT.split(edits)
    reached[:] = reached_joints(mask.amax(-1).maximum(frozen[..., 0]), cut)
    return edits


def change_between(rows: Tensor, results: Tensor) -> Tensor:
    """The `CHANGE` from rows of `EDIT` to their `RESULT`."""
    before, after = EDIT.split(rows), RESULT.split(results)
    angles = torch.zeros_like(before[2])
    angles[:, IN_USE] = after[2]
    shift, turn = (after[field][:, PELVIS] - before[field][:, PELVIS] for field in range(2))
    return torch.cat([(angles - before[2]).flatten(1), shift, turn.mT[:, :2].flatten(1)], 1)
