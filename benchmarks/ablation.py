"""Short, equal training runs, each without one part of the method.

make bench NAME=ablation ARGS="CORPUS SCRATCH_FOLDER"
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
import typer

from benchmarks.accuracy import read_split
from benchmarks.report import table
from humanik_ros.body.anatomy import IN_USE
from humanik_ros.body.state import Articulation, Motion
from humanik_ros.body.tracker.features import FIRST_DT, TrackerInput
from humanik_ros.body.tracker.history import ScanHistory
from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.body.tracker.weights import load_model, save_model
from humanik_ros.geometry.rotations import constant_like
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import LOSS_WEIGHTS, tracker_loss
from humanik_ros.learning.metrics import evaluate
from humanik_ros.learning.training import TrainConfig, fit
from humanik_ros.motion.reading import read_folder

DROPPED_LOSSES = {
    "everything": (),
    "no limits": ("range", "limits"),
    "no swivel": ("swivel",),
    "no floor": ("floor",),
    "no smoothness loss": ("smoothness",),
}


def build(variant: str) -> BodyModel:
    """The model, with the part that `variant` names taken out."""
    model = BodyModel()
    refiner, solver = model.refiner, model.refiner.solver
    if variant == "no limits":
        in_use = (solver.upper > solver.lower).double()
        solver.lower.copy_(-9 * in_use)
        solver.upper.copy_(9 * in_use)
        refiner.spreads.fill_(9)
    if variant == "no swivel":
        reach, usual = solver.limbs.reach, [0.6, 0.6, 0.15, 0.15]
        solver.limbs.reach = lambda *given: (r := reach(*given))._replace(
            swivels=0 * r.swivels + constant_like(r.swivels, usual)
        )
    if variant == "no floor":
        model.ground.flattened = lambda forwards, *_: forwards
        model.ground.hover = lambda ankles, *_: 0 * ankles[..., 0, :]
        model.ground.raised = lambda ankles, *_: ankles
        depths = refiner._penetration
        refiner._penetration = lambda body: 0 * depths(body)
    return model


@torch.no_grad()
def tracked(model: BodyModel, truth: Motion) -> Motion:
    """The estimate of a changed `model`, whose changes the compiled tracker would not see."""
    poses = torch.tensor(np.stack(truth.tracked_poses(), axis=1))
    dt = torch.tensor(np.r_[FIRST_DT, np.diff(truth.times)])[:, None]
    offsets = torch.tensor(truth.skeleton.offsets).expand(len(truth), -1, -1)
    inputs = TrackerInput(poses, 0 * poses[..., 0], dt, offsets)
    body = model.refiner(model.ik_targets(*model(inputs, ScanHistory()), offsets))
    positions, rotations, angles, swivels = (field.numpy() for field in body[:4])
    solved = Articulation(angles[:, IN_USE], swivels, *np.zeros((2, len(truth), 3), bool))
    return Motion(truth.skeleton, truth.times, positions, rotations, solved)


def main(corpus: Path, folder: Path, steps: int = 700, device: str = "cuda") -> None:
    """Train each variant that FOLDER lacks on CORPUS/train, and score all on CORPUS/test."""
    train = cache(lambda: Corpus.of(read_folder(corpus / "train", "Reading"), device))
    test, rows = read_split(corpus, "test"), {}
    for variant, dropped in DROPPED_LOSSES.items():
        path = folder / f"{variant.replace(' ', '_')}.safetensors"
        if not path.exists():
            torch.manual_seed(0)
            model = build(variant).to(device, torch.float32)
            loss = tracker_loss(model, train(), 16384, LOSS_WEIGHTS | dict.fromkeys(dropped, 0.0))
            fit(model, loss, TrainConfig(steps), path.with_suffix(".checkpoint"))
            save_model(model, path)
        model = build(variant).eval()
        model.network = load_model(path).network
        rows[variant] = evaluate(test.values(), partial(tracked, model))
    columns = (
        "mpjpe_cm",
        "elbow_cm",
        "swivel_deg",
        "jitter",
        "penetration_pct",
        "limit_violation_pct",
    )
    table("Variant", rows, columns)


if __name__ == "__main__":
    typer.run(main)
