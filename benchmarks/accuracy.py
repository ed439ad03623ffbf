"""The tracker's accuracy, by split, by kind of motion and under a real headset's flaws.

make bench NAME=accuracy ARGS="CORPUS --baseline baseline.safetensors --plot docs/images/errors.png"
"""

import csv
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from benchmarks import baseline as baseline_module
from benchmarks.report import table
from humanik_ros import JOINT_NAMES, BodyTracker, Motion, Skeleton, read_motion
from humanik_ros.geometry.arrays import unit
from humanik_ros.learning.metrics import evaluate
from humanik_ros.motion.resampling import grounded, resampled

KINDS = {
    "dance and balance": "dance|balance on",
    "sport and exercise": "basketball|box|sword|punch|jump|stretch",
    "walking and running": "walk|run",
    "everyday tasks": "",
}
"""A clip is of the first kind whose pattern its description matches."""
_RANDOM = np.random.default_rng(0)


def read_split(corpus: Path, split: str) -> dict[str, Motion]:
    """The clips of `split`, by their file and description in clips.csv."""
    with (corpus / "clips.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith(f"{split}/")]
    return {
        f"{Path(row['file']).stem}: {row['description']}": grounded(
            resampled(read_motion(corpus / row["file"]), 60)
        )
        for row in rows
    }


def track(truth: Motion, spoil: Callable = lambda poses: poses, sized: bool = True) -> Motion:
    """The shipped tracker's estimate, from poses (T, 3, 7) that `spoil` may change."""
    poses = spoil(np.stack(truth.tracked_poses(), axis=1))
    return BodyTracker(truth.skeleton if sized else None).solve(truth.times, *poses.swapaxes(0, 1))


def noisy(poses: np.ndarray) -> np.ndarray:
    """2 mm and 0.5 degrees of noise on each axis, and each hand 10 degrees off about any axis."""
    wrist_offsets = np.tile(unit(_RANDOM.normal(size=(3, 3))) * [[0], [10], [10]], (len(poses), 1))
    turns = Rotation.from_rotvec(wrist_offsets, True) * Rotation.from_rotvec(
        _RANDOM.normal(0, 0.5, wrist_offsets.shape), True
    )
    quaternions = (Rotation.from_quat(poses[..., 3:].reshape(-1, 4)) * turns).as_quat()
    positions = poses[..., :3] + _RANDOM.normal(0, 0.002, (len(poses), 3, 3))
    return np.concatenate([positions, quaternions.reshape(-1, 3, 4)], axis=-1)


def with_losses(poses: np.ndarray) -> np.ndarray:
    """One hand or the other lost for 0.5 to 2 s, a fifth of the time."""
    frame = -int(_RANDOM.uniform(0, 375))
    while frame < len(poses):
        length = int(60 * _RANDOM.uniform(0.5, 2))
        poses[max(frame, 0) : max(frame + length, 0), _RANDOM.integers(1, 3)] = np.nan
        frame += 5 * length
    return poses


def scaled(motion: Motion, height: float) -> Motion:
    """The same motion, by a person of `height`."""
    factor = height / motion.skeleton.height
    return grounded(
        Motion(
            Skeleton(motion.skeleton.offsets * factor),
            motion.times,
            motion.positions * factor,
            motion.rotations,
        )
    )


def robustness(clips: list[Motion]) -> dict[str, dict[str, float]]:
    """mpjpe_cm under each flaw, and its rise over the same frames without it."""

    def error(motions: list[Motion], after: float = 0.0, **options: object) -> float:
        apart = [
            (track(m, **options).positions - m.positions)[m.times >= after]
            for m in motions
            if m.times[-1] > after
        ]
        return 100 * float(np.mean([np.linalg.norm(a, axis=-1).mean() for a in apart]))

    clean = error(clips)
    cases = {
        f"{rate} Hz": (error([resampled(m, rate) for m in clips]), clean)
        for rate in (30, 72, 90, 144)
    }
    cases["noise and a wrist offset"] = error(clips, spoil=noisy), clean
    for height in (1.5, 2.0):
        cases[f"scaled to {height} m"] = error([scaled(m, height) for m in clips]), clean
    cases["no size given, after 10 s"] = error(clips, 10, sized=False), error(clips, 10)
    cases["a hand lost a fifth of the time"] = error(clips, spoil=with_losses), clean
    return {
        name: {"mpjpe_cm": value, "rise, %": 100 * (value / base - 1)}
        for name, (value, base) in cases.items()
    }


def draw(clips: dict[str, Motion], errors: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    """Each tracker's error by joint, and ours by clip."""
    figure = Figure((11, 3.6), layout="constrained")
    by_joint, by_clip = figure.subplots(1, 2, width_ratios=[3, 2])
    shown = [j for j, name in enumerate(JOINT_NAMES) if not name.startswith("right")]
    for index, (name, own) in enumerate(errors.items()):
        means = np.mean([e.mean(axis=0) for e in own.values()], axis=0)
        by_joint.bar(np.arange(len(shown)) + 0.4 * index, means[shown], 0.4, label=name)
    by_joint.set_xticks(
        np.arange(len(shown)) + 0.2, [JOINT_NAMES[j] for j in shown], rotation=45, ha="right"
    )
    by_joint.set(ylabel="mean error, cm", title="By joint")
    ours = sorted((e.mean(), kind_of(name)) for name, e in errors["humanik"].items())
    for kind in KINDS:
        by_clip.bar(
            *zip(*[(i, e) for i, (e, k) in enumerate(ours) if k == kind], strict=True), label=kind
        )
    by_clip.set(
        ylabel="mpjpe, cm", xlabel=f"the {len(clips)} clips, sorted", title="By clip", xticks=[]
    )
    by_joint.legend()
    by_clip.legend()
    figure.savefig(path, dpi=90)


def kind_of(name: str) -> str:
    """The kind of motion of the clip called `name`."""
    return next(
        kind for kind, pattern in KINDS.items() if re.search(pattern, name.partition(":")[2])
    )


def main(corpus: Path, baseline: Path | None = None, plot: Path | None = None) -> None:
    """Print every table. CORPUS holds clips.csv, test/ and test_accad/."""
    trackers = {"humanik": track} | (
        {"baseline": baseline_module.tracker(baseline)} if baseline else {}
    )
    splits = {split: read_split(corpus, split) for split in ("test", "test_accad")}
    trackers = {name: cache(tracker) for name, tracker in trackers.items()}
    scores = {
        f"{s}, {n}": evaluate(clips.values(), t)
        for s, clips in splits.items()
        for n, t in trackers.items()
    }
    table(
        "Figure",
        {
            key: {name: row[key] for name, row in scores.items()}
            for key in next(iter(scores.values()))
        },
    )

    test = splits["test"]
    kinds = {kind: [m for name, m in test.items() if kind_of(name) == kind] for kind in KINDS}
    rows = {
        kind: {"clips": len(ms), **evaluate(ms, trackers["humanik"])} for kind, ms in kinds.items()
    }
    table("Kind", rows, ("clips", "mpjpe_cm", "upper_cm", "lower_cm", "elbow_cm", "swivel_deg"))
    errors = {
        name: {
            clip: 100 * np.linalg.norm(tracker(m).positions - m.positions, axis=-1)
            for clip, m in test.items()
        }
        for name, tracker in trackers.items()
    }
    worst = sorted(errors["humanik"].items(), key=lambda item: -item[1].mean())[:5]
    table("Worst clips", {clip: {"mpjpe_cm": error.mean()} for clip, error in worst})
    table("Flaw", robustness(list(test.values())))
    if plot:
        draw(test, errors, plot)


if __name__ == "__main__":
    typer.run(main)
