"""Scoring estimated motion against the truth. docs/model.md defines each figure."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from humanik_ros.body.anatomy import HEAD, IN_USE, LOWER, PARENTS, TRACKED, UPPER, joints
from humanik_ros.body.state import Motion, local_rotations
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.motion.resampling import grounded, resampled

RATE = 60.0
_LEGS = joints("hip", "knee", "ankle", "foot")
_UPPER_BODY = [joint for joint in range(len(PARENTS)) if joint not in _LEGS]


def evaluate(clips: Iterable[Motion], track: Callable[[Motion], Motion]) -> dict[str, float | None]:
    """Score `track`, which sees each clip at 60 Hz and on the floor, over all `clips`.

    A figure that the clips give no frames for is None.
    """
    scores, swivels = [], []
    for clip in clips:
        truth = grounded(resampled(clip, RATE))
        estimate = track(truth)
        scores.append(clip_scores(estimate, truth))
        swivels.append(swivel_errors(estimate.positions, truth.positions))
    pooled = np.concatenate(swivels)
    figures = {key: [s[key] for s in scores if not np.isnan(s[key])] for key in scores[0]}
    return {
        **{key: float(np.mean(values)) if values else None for key, values in figures.items()},
        "swivel_deg": float(pooled.mean()) if pooled.size else None,
        "swivel_p95_deg": float(np.percentile(pooled, 95)) if pooled.size else None,
    }


def clip_scores(estimate: Motion, truth: Motion) -> dict[str, float]:
    """Every figure that is averaged within a clip."""
    errors = estimate.positions - truth.positions
    distances = np.linalg.norm(errors, axis=-1)
    local = angles_between(local_rotations(estimate.rotations), local_rotations(truth.rotations))
    turned = angles_between(estimate.rotations[:, TRACKED], truth.rotations[:, TRACKED])
    planted = _foot_speeds(truth) < 0.2
    underground = estimate.positions[:, joints("knee", "ankle", "foot"), 2] < 0
    return {
        "mpjpe_cm": 100 * distances.mean(),
        "upper_cm": 100 * distances[:, _UPPER_BODY].mean(),
        "lower_cm": 100 * distances[:, _LEGS].mean(),
        "elbow_cm": 100 * distances[:, joints("elbow")].mean(),
        "hand_mm": 1000 * distances[:, joints("wrist")].mean(),
        "head_mm": 1000 * distances[:, HEAD].mean(),
        "exact_pct": 100 * ((distances[:, TRACKED] <= 1e-4) & (turned <= 0.01)).all(1).mean(),
        "rotation_deg": local.mean(),
        "mpjve_cm_s": 100 * RATE * np.linalg.norm(np.diff(errors, axis=0), axis=-1).mean(),
        "jitter": jitter(estimate),
        "truth_jitter": jitter(truth),
        "skate_cm_s": 100 * _foot_speeds(estimate)[planted].mean() if planted.any() else np.nan,
        "truth_skate_cm_s": 100 * _foot_speeds(truth)[planted].mean() if planted.any() else np.nan,
        "penetration_pct": 100 * underground.any(axis=1).mean(),
        "limit_violation_pct": 100 * beyond_limits(estimate.joint_angles).mean(),
    }


def swivel_errors(estimate: Floats, truth: Floats) -> Floats:
    """Degrees between the elbows' directions about the true arm's axis, where that arm is bent."""

    def arms(positions: Floats) -> tuple[Floats, Floats, Floats]:
        shoulder, elbow, wrist = (positions[:, joints(n)] for n in ("shoulder", "elbow", "wrist"))
        axis = unit(wrist - shoulder)
        bend = (unit(elbow - shoulder) * unit(wrist - elbow)).sum(-1)
        return axis, np.cross(np.cross(axis, elbow - shoulder), axis), bend < np.cos(np.radians(25))

    (axis, true, bent), (_, guess, _) = arms(truth), arms(estimate)
    angles = np.arctan2((np.cross(true, guess) * axis).sum(-1), (true * guess).sum(-1))
    return np.degrees(np.abs(angles[bent]))


def angles_between(first: Floats, second: Floats) -> Floats:
    """Degrees between two arrays of rotation matrices."""
    chords = np.linalg.norm(first - second, axis=(-2, -1)) / 8**0.5
    return np.degrees(2 * np.arcsin(chords.clip(max=1)))


def beyond_limits(angles: Floats) -> Any:
    """(...): whether any of a body's joint angles (..., 47) is out of its range."""
    return ((angles < LOWER[IN_USE]) | (angles > UPPER[IN_USE])).any(axis=-1)


def jitter(motion: Motion) -> float:
    """The joints' mean jerk, in 100 m/s^3, of a motion at `RATE`."""
    return np.linalg.norm(np.diff(motion.positions, 3, axis=0), axis=-1).mean() * RATE**3 / 100


def _foot_speeds(motion: Motion) -> Floats:
    return RATE * np.linalg.norm(np.diff(motion.positions[:, joints("foot"), :2], axis=0), axis=-1)
