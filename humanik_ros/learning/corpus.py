"""A folder of captures as one table of frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import PARENTS, joints
from humanik_ros.body.state import Motion
from humanik_ros.motion.resampling import grounded, resampled

RATE = 60.0


@dataclass(frozen=True)
class Corpus:
    """C clips of N frames in all, at `RATE`, on the floor.

    Attributes:
        frames: (N, 22, 3, 4), half precision: each joint's rotation, then the bone that leads to
            it, in the world.
        pelvis: (N, 3).
        starts: (C + 1,), where each clip's frames begin.
        offsets: (C, 22, 3), the skeletons.
        stiff_wrists: (C,), one where the capture's wrists never bend.
        weights: (C,), how often to draw from each clip.
    """

    frames: Tensor
    pelvis: Tensor
    starts: Tensor
    offsets: Tensor
    stiff_wrists: Tensor
    weights: Tensor

    @classmethod
    def of(cls, motions: Iterable[Motion], device: torch.device | str = "cpu") -> "Corpus":
        """The table of `motions`, on `device`."""
        frames, pelvis, offsets, stiff, weights = [], [], [], [], []
        for motion in motions:
            stiff.append(_has_stiff_wrists(motion))
            # Coarse copies lack quick motion and real wrists, and there are many more of them.
            quality = min(len(motion) / motion.times[-1] / 24, 1.0) * (1.0 if stiff[-1] else 6.25)
            motion = grounded(resampled(motion, RATE))
            weights.append(quality * len(motion) ** 0.85)
            bones = motion.positions - motion.positions[:, PARENTS]
            table = np.concatenate([motion.rotations, bones[..., None]], -1)
            frames.append(torch.tensor(table).half())
            pelvis.append(torch.tensor(motion.positions[:, 0]).float())
            offsets.append(motion.skeleton.offsets)
        fields = (
            torch.cat(frames),
            torch.cat(pelvis),
            torch.tensor([0, *map(len, frames)]).cumsum(0),
            *(torch.tensor(np.array(values)).float() for values in (offsets, stiff, weights)),
        )
        return cls(*(field.to(device) for field in fields))

    def sample(self, *shape: int) -> tuple[Tensor, Tensor]:
        """Clips sampled by their weights, and each one's last frame that can be interpolated."""
        totals = self.weights.cumsum(0)
        draws = torch.rand(shape, device=totals.device) * totals[-1]
        clips = torch.searchsorted(totals[:-1], draws)
        return clips, self.starts.diff()[clips] - 1.1


def _has_stiff_wrists(motion: Motion) -> bool:
    forearms, hands = (motion.rotations[:, joints(name)] for name in ("elbow", "wrist"))
    pointing = np.einsum("tsij,tsi->tsj", forearms, hands[..., 1])
    return bool(pointing.std(axis=0).max() < 0.01)
