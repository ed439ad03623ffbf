"""The pose editor beside an MLP, beside least squares, and without its three resolutions.

    make bench NAME=editing ARGS="CORPUS FOLDER"

FOLDER holds the peers' weights. Those that it lacks are trained first, on CUDA.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file

from benchmarks import editor_peers
from benchmarks.report import table
from humanik_ros import Body, PoseEditor
from humanik_ros.body.anatomy import IN_USE
from humanik_ros.editing.handles import EditOptions
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.problem import BodyPose, Goals
from humanik_ros.editing.rows import EDIT, edit_rows
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.editor_metrics import Case, sample_cases, scores
from humanik_ros.learning.edits import editor_loss
from humanik_ros.learning.training import TrainConfig, fit
from humanik_ros.motion.reading import read_folder

RUNS = {
    "mlp": ("mlp", 6700, 2048),
    "mlp_equal_steps": ("mlp", 2700, 2048),
    "short_skeletal": ("skeletal", 1000, 1024),
    "short_one_resolution": ("one resolution", 1000, 1024),
}
"""Each file in FOLDER: its network, and the steps and the batch of its training."""


def as_tensors(cases: Sequence[Case], mode: str) -> tuple[BodyPose, torch.Tensor, Goals]:
    """The base poses, their offsets and their goals."""
    bases, handles, _ = zip(*cases, strict=True)
    rows = edit_rows(bases, handles, EditOptions.of(mode, (), None, None), "cpu")
    positions, rotations, angles, _, *goals, _ = EDIT.split(rows)
    offsets = torch.tensor(np.array([base.skeleton.offsets for base in bases]))
    return BodyPose(angles, positions[:, 0], rotations[:, 0]), offsets, Goals(*goals)


def as_bodies(cases: Sequence[Case], pose: BodyPose, offsets: torch.Tensor) -> list[Body]:
    """The bodies in `pose`, as far as `scores` looks at them."""
    frames = EditorModel(torch.nn.Identity()).frames(pose, offsets)
    fields = zip(*(x.numpy() for x in frames), pose.angles.numpy()[:, IN_USE], strict=True)
    return [
        Body(base.skeleton, *own, base.swivels, base.estimated, base.missed)
        for (base, _, _), own in zip(cases, fields, strict=True)
    ]


def alone(model: EditorModel, cases: Sequence[Case], mode: str) -> dict[str, float]:
    """The figures of a network's own output."""
    base, offsets, goals = as_tensors(cases, mode)
    return scores(cases, as_bodies(cases, model(base, offsets, goals)[0], offsets))


def peer(corpus: Path, path: Path) -> EditorModel:
    """The trained model at `path`, which is named in `RUNS`."""
    network, steps, batch = RUNS[path.stem]
    torch.manual_seed(0)
    if not path.exists():
        model = editor_peers.variant(network).to("cuda", torch.float32)
        loss = editor_loss(
            model, Corpus.of(read_folder(corpus / "train", "Reading"), "cuda"), batch
        )
        fit(
            model,
            loss,
            TrainConfig(steps, learning_rate=2e-3 if network == "mlp" else 3e-3),
            path.with_suffix(".checkpoint"),
        )
        save_file({name: value.half().cpu() for name, value in model.state_dict().items()}, path)
    model = editor_peers.variant(network)
    model.load_state_dict(load_file(path))
    return model.eval().requires_grad_(False)


def main(corpus: Path, folder: Path, split: str = "test") -> None:
    """Print every table."""
    clips, editor = list(read_folder(corpus / split, "Reading")), PoseEditor()
    cases = sample_cases(clips, [*range(1, 21)] * 2)
    models = {"shipped": editor.engine.model}
    models |= {name: peer(corpus, folder / f"{name}.safetensors") for name in RUNS}
    columns = ("handle_mm", "handle_deg", "keep_cm", "keep_deg", "pose_cm")
    for mode in ("global", "local"):
        rows = {name: alone(model, cases, mode) for name, model in models.items()}
        table(f"The network alone, {mode}", rows, columns)

    rows = {}
    for name, chosen in (("1 to 20", cases), ("5", sample_cases(clips, [5] * 20))):
        bases, handles, _ = zip(*chosen, strict=True)
        for mode in ("global", "local"):
            rows[f"{name} handles, {mode}"] = scores(chosen, editor.edit_many(bases, handles, mode))
        base, offsets, goals = as_tensors(chosen, "global")
        pose = editor_peers.least_squares(base, offsets, goals)
        rows[f"{name} handles, least squares"] = scores(chosen, as_bodies(chosen, pose, offsets))
    table("After IK", rows)


if __name__ == "__main__":
    typer.run(main)
