"""Making a frame safe to compute with: lost poses, the time step, and jumps of the origin."""

import torch
from torch import Tensor

from humanik_ros.body.tracker.features import FIRST_DT, RESET_DT
from humanik_ros.body.tracker.history import History
from humanik_ros.body.tracker.size_estimator import ABSENCE
from humanik_ros.geometry.poses import FARTHEST, IDENTITY
from humanik_ros.geometry.rotations import arctan, constant_like, dot, length, normalized

_MIN_DT = 1e-6


def sanitized(poses: Tensor) -> tuple[Tensor, Tensor]:
    """Finite poses (..., 7) with unit quaternions, and (...): one where a pose is lost."""
    is_finite = (poses.abs() - poses.abs() < 1).to(poses.dtype)
    poses = torch.where(is_finite > 0, poses, 0.0)
    positions, quaternions = poses.split([3, 4], dim=-1)
    largest = quaternions.abs().amax(-1, keepdim=True)
    lost = (1 - is_finite).amax(-1, keepdim=True).maximum(1 - (largest > 0).to(poses.dtype))
    parts = positions.clamp(-FARTHEST, FARTHEST), normalized(quaternions / (largest + lost))
    return torch.where(lost > 0, constant_like(poses, IDENTITY), torch.cat(parts, -1)), lost[..., 0]


def time_step(time: Tensor, head: Tensor, lost: Tensor, history: History) -> Tensor:
    """(..., 1): the model's `dt` at `time` (..., 1), given the `head` (..., 7), if not `lost`."""
    started = history.replace(torch.ones_like(time))
    dt = (time - history.replace(time)).clamp(_MIN_DT, RESET_DT)
    seen = history.replace(head, unless=lost)
    # A head that moves faster than a person's can means a recentred origin, so reset the state.
    cosine = dot(head[..., 3:], seen[..., 3:]).abs()
    turn = 2 * arctan((1 - cosine**2).clamp(min=1e-12).sqrt(), cosine)
    excess = (length(head[..., :3] - seen[..., :3]) - 0.12 - 10 * dt).maximum(turn - 0.4 - 25 * dt)
    is_reset = (excess * (1 - lost)).maximum(dt - ABSENCE) > 0
    return torch.where(started > 0, torch.where(is_reset, RESET_DT, dt), FIRST_DT)
