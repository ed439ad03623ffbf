"""The baseline tracker: AvatarPoser's architecture (Jiang et al., ECCV 2022), written afresh.

    python -m benchmarks.baseline TRAIN_FOLDER baseline.safetensors

trains it on the tracker's own batches, with the tracker's own optimiser.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from humanik_ros.body.anatomy import HEAD, LINEAGE, PARENTS
from humanik_ros.body.state import Motion
from humanik_ros.body.tracker.features import FIRST_DT
from humanik_ros.geometry.rotations import axes_of, constant_like, rotation_from_axes
from humanik_ros.learning.batches import sample_batch
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.training import Loss, TrainConfig, fit
from humanik_ros.motion.reading import read_folder

WINDOW = 40


class Baseline(nn.Module):
    """A window of features (..., 40, 54) to the last frame's 22 local rotations, as 6D."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(54, 256)
        layer = nn.TransformerEncoderLayer(256, 8, 2048, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 3)
        self.answers = nn.ModuleList(
            nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, size)) for size in (6, 126)
        )

    def forward(self, windows: Tensor) -> Tensor:
        last = self.encoder(self.read(windows))[:, -1]
        return torch.cat([answer(last) for answer in self.answers], -1).unflatten(-1, (22, 2, 3))


def features(poses: Tensor, dt: Tensor) -> Tensor:
    """(T, ..., 54): for each tracker its rotation, position, and their steps scaled to 60 Hz."""
    rotations, positions = axes_of(poses[..., 3:]).mT, poses[..., :3]
    rate = (1 / 60 / dt)[..., None]
    turns = (rotations.roll(1, 0).mT @ rotations - constant_like(dt, np.eye(3)))[..., :2].flatten(
        -2
    ) * rate
    steps = (positions - positions.roll(1, 0)) * rate
    parts = rotations[..., :2].flatten(-2), 10 * turns, positions, 30 * steps
    return torch.cat(parts, -1).flatten(-2)


def windows(values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """The 40 frames of `values` (T, 54) up to each of `ends`, padded with the frame at `starts`."""
    return values[torch.maximum(ends[:, None] + torch.arange(1 - WINDOW, 1), starts[:, None])]


def pose(sixes: Tensor, offsets: Tensor, head: Tensor) -> tuple[Tensor, Tensor]:
    """World positions and rotations, moved so that the head is at `head` (N, 3)."""
    world = list(rotation_from_axes(*sixes.unbind(-2)).unbind(1))
    for joint, parent in enumerate(PARENTS[1:], start=1):
        world[joint] = world[parent] @ world[joint]
    rotations = torch.stack(world, 1)
    bones = (rotations.index_select(1, constant_like(head, PARENTS)) * offsets[..., None, :]).sum(
        -1
    )
    return constant_like(head, LINEAGE - LINEAGE[HEAD]) @ bones + head[:, None], rotations


def tracker(weights: Path):
    """A function from a true motion to the baseline's estimate of it."""
    model = Baseline().eval()
    model.load_state_dict(load_file(weights))

    @torch.inference_mode()
    def track(truth: Motion) -> Motion:
        poses = torch.tensor(np.stack(truth.tracked_poses(), 1)).float()
        values = features(
            poses, torch.tensor(np.r_[FIRST_DT, np.diff(truth.times)]).float()[:, None]
        )
        with torch.autocast("cpu", torch.bfloat16):
            chunks = torch.arange(len(poses)).split(64)
            sixes = torch.cat([model(windows(values, ends * 0, ends)) for ends in chunks])
        body = pose(sixes.float(), torch.tensor(truth.skeleton.offsets).float(), poses[:, 0, :3])
        return Motion(truth.skeleton, truth.times, *(part.double().numpy() for part in body))

    return track


def baseline_loss(model: Baseline, corpus: Corpus, batch: int) -> Loss:
    """L1 losses on local rotations and on positions, for the last frames of `batch` windows."""

    def loss() -> Tensor:
        inputs, truth = sample_batch(corpus, WINDOW + 1, batch)
        values = features(inputs.poses, inputs.dt)
        frames = torch.arange(WINDOW + 1, device=values.device)[:, None]
        frames = frames[1:].maximum(((inputs.dt[..., 0] == FIRST_DT) * frames).amax(0))
        with torch.autocast(values.device.type, torch.bfloat16):
            sixes = model(values.take_along_dim(frames[..., None], 0).transpose(0, 1)).float()
        positions, _ = pose(sixes, inputs.offsets[-1], inputs.poses[-1, :, 0, :3])
        rotations = truth.rotations[-1]
        local = rotations[:, constant_like(values, PARENTS)].mT @ rotations
        misturn = (sixes - torch.cat([rotations[:, :1], local[:, 1:]], 1).mT[..., :2, :]).abs()
        return (
            0.05 * misturn[:, 0].mean()
            + 0.3 * misturn[:, 1:].mean()
            + (positions - truth.positions[-1]).abs().mean()
        )

    return loss


def train(
    folder: Path, output: Path, steps: int = 6300, batch: int = 1024, device: str = "cuda"
) -> None:
    """Train the baseline."""
    torch.manual_seed(0)
    model, corpus = Baseline().to(device), Corpus.of(read_folder(folder, "Reading"), device)
    config = TrainConfig(steps, learning_rate=6e-4)
    fit(model, baseline_loss(model, corpus, batch), config, output.with_suffix(".checkpoint"))
    save_file({name: value.half().cpu() for name, value in model.state_dict().items()}, output)


if __name__ == "__main__":
    typer.run(train)
