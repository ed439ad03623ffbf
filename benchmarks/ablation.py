"""Short, equal training runs, each without one part of the method.

make bench NAME=ablation ARGS="CORPUS SCRATCH_FOLDER"
"""

from pathlib import Path
from unittest.mock import patch

import torch
import typer

from benchmarks.accuracy import read_split, track
from benchmarks.report import table
from humanik_ros.body.model import BodyModel
from humanik_ros.body.torch_engine import TorchEngine
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import WEIGHTS, tracker_loss
from humanik_ros.learning.metrics import evaluate
from humanik_ros.learning.training import Recipe, fit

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
    mender, solver = model.mender, model.mender.solver
    if variant == "no limits":
        in_use = (solver.upper > solver.lower).double()
        solver.lower.copy_(-9 * in_use)
        solver.upper.copy_(9 * in_use)
        mender.spreads.fill_(9)
    if variant == "no swivel":
        reach, usual = solver.limbs.reach, torch.tensor([0.6, 0.6, 0.15, 0.15])
        solver.limbs.reach = lambda *given: (r := reach(*given))._replace(
            swivels=0 * r.swivels + usual
        )
    if variant == "no floor":
        model.ground.flattened = lambda forwards, *_: forwards
        model.ground.raised = lambda ankles, *_: ankles
        depths = mender._depths
        mender._depths = lambda body: 0 * depths(body)
    return model


def main(corpus: Path, scratch: Path, steps: int = 400) -> None:
    """Train each variant on CORPUS/train, and score it on CORPUS/test."""
    train, test, rows = Corpus.read(corpus / "train"), read_split(corpus, "test"), {}
    for variant, dropped in DROPPED_LOSSES.items():
        torch.manual_seed(0)
        model, checkpoint = build(variant).float(), scratch / f"{variant}.checkpoint"
        fit(
            model,
            tracker_loss(model, train, WEIGHTS | dict.fromkeys(dropped, 0.0)),
            Recipe(steps),
            checkpoint,
        )
        exact = build(variant).eval()
        exact.load_state_dict(model.state_dict())
        with patch("humanik_ros.body.tracker._torch_engine", return_value=TorchEngine(exact)):
            rows[variant] = evaluate(test.values(), track)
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
