"""Many bodies at once, from torch tensors that stay on their device."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import EXTRA_JOINTS, TRACKER_NAMES
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.tracker.body_tracker import weights_path
from humanik_ros.body.tracker.engine import BODY
from humanik_ros.body.tracker.torch_engine import TorchEngine
from humanik_ros.errors import HumanikError


class Bodies(NamedTuple):
    """The fields of `Body` as tensors, with a leading axis of N. The numbers are float64."""

    positions: Tensor
    rotations: Tensor
    joint_angles: Tensor
    swivels: Tensor
    estimated: Tensor
    missed: Tensor


class BatchTracker:
    """Tracks N operators or simulated environments, one for each of `skeletons`.

    Each gets the body that a `BodyTracker` of its own would give. Nothing is read back from the
    device, so a pose that is not finite counts as lost, and time that goes back as standing still.
    """

    def __init__(
        self,
        skeletons: Sequence[Skeleton],
        device: str = "cpu",
        weights: str | PathLike[str] | None = None,
    ) -> None:
        if not len(skeletons):
            raise HumanikError("there must be at least one skeleton")
        self._engine = TorchEngine(weights_path(weights), device, len(skeletons))
        self._memory = self._engine.blank
        rest = [np.r_[np.zeros(7 * len(EXTRA_JOINTS)), s.offsets.flat, 0] for s in skeletons]
        self._rest = torch.tensor(np.array(rest), device=self._engine.device)

    def reset(self, which: Tensor | None = None) -> None:
        """Forget the past of all, or of those that are true in `which` (N,)."""
        blank = self._engine.blank
        self._memory = blank if which is None else self._memory.masked_fill(which[:, None], 0)

    def detach(self) -> None:
        """Keep the past, but let no gradient flow back into it."""
        self._memory = self._memory.detach()

    def step(self, t: float | Tensor, heads: Tensor, lefts: Tensor, rights: Tensor) -> Bodies:
        """The bodies at time `t`, a number or (N,), from poses (N, 7).

        If a pose requires a gradient, it flows, through earlier such steps too.
        """
        for name, poses in zip(TRACKER_NAMES, (heads, lefts, rights), strict=True):
            if poses.shape != (len(self._rest), 7) or poses.device != self._rest.device:
                raise HumanikError(
                    f"the {name} poses must have the shape {(len(self._rest), 7)} and be on "
                    f"{self._rest.device}, not {tuple(poses.shape)} on {poses.device}"
                )
        times = self._rest[:, :1] + (t.reshape(-1, 1) if isinstance(t, Tensor) else t)
        frames = torch.cat([times, heads, lefts, rights, self._rest], dim=1)
        rows, self._memory = self._engine(frames, self._memory)
        positions, rotations, angles, swivels, flags = BODY.split(rows)
        return Bodies(positions, rotations, angles, swivels, *(flags > 0).unbind(1))
