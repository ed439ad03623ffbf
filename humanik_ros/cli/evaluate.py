"""`humanik evaluate`."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from humanik_ros.cli.options import Device, Weights
from humanik_ros.cli.train import Model

if TYPE_CHECKING:
    from humanik_ros.body.state import Motion


Scores = Mapping[str, float | None]


def evaluate(
    folder: Annotated[Path, Argument(help="A folder of BVH or AMASS files, or one file.")],
    model: Annotated[Model, Option(case_sensitive=False)] = Model.tracker,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    weights: Weights = None,
    device: Device = "cpu",
) -> None:
    """Score the body tracker or the pose editor against captured motion."""
    from humanik_ros.motion.reading import read_folder

    score = _tracker if model is Model.tracker else _editor
    figures = score(read_folder(folder, "Scoring"), device, weights)
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(f"{name:20} {'-' if value is None else format(value, '.2f'):>8}")


def _tracker(clips: "Iterable[Motion]", device: str, weights: Path | None) -> Scores:
    from humanik_ros.body.tracker.body_tracker import BodyTracker
    from humanik_ros.learning import metrics

    return metrics.evaluate(
        clips,
        lambda truth: BodyTracker(truth.skeleton, device, weights).solve(
            truth.times, *truth.tracked_poses()
        ),
    )


def _editor(clips: "Iterable[Motion]", device: str, weights: Path | None) -> Scores:
    from humanik_ros.editing.editor import PoseEditor
    from humanik_ros.learning.editor_metrics import sample_cases, scores

    editor, cases = PoseEditor(device, weights), sample_cases(clips)
    bases, handles, _ = zip(*cases, strict=True)
    return scores(cases, editor.edit_many(bases, handles, "global"))
