"""`humanik evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def evaluate(
    folder: Annotated[Path, Argument(help="A folder of BVH files, or one file.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    weights: Annotated[Path | None, Option(help="Weights other than the shipped ones.")] = None,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu",
) -> None:
    """Score the body tracker against captured motion."""
    from humanik_ros.body.state import Motion
    from humanik_ros.body.tracker import BodyTracker
    from humanik_ros.learning import metrics
    from humanik_ros.motion.reading import read_folder

    def track(truth: Motion) -> Motion:
        return BodyTracker(truth.skeleton, device, weights).solve(
            truth.times, *truth.tracked_poses()
        )

    figures = metrics.evaluate(read_folder(folder, "Scoring"), track)
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(f"{name:20} {'-' if value is None else format(value, '.2f'):>8}")
