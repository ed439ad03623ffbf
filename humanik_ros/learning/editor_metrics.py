"""Scoring the pose editor on captured poses. docs/editor.md defines each figure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from humanik_ros.body.anatomy import IN_USE, JOINT_NAMES
from humanik_ros.body.ik.fitting import Fitter
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.body.state import Body, Motion, local_rotations
from humanik_ros.editing.handles import Handle, Miss
from humanik_ros.learning.metrics import angles_between, beyond_limits
from humanik_ros.motion.resampling import grounded


class Case(NamedTuple):
    """A `base` pose, and `handles` from another pose of the same clip, the `truth`."""

    base: Body
    handles: list[Handle]
    truth: Body


def sample_cases(clips: Iterable[Motion], counts: Sequence[int] = range(1, 21)) -> list[Case]:
    """For each clip and each of `counts`, a case with that many handles, on different joints."""
    random, fitter, cases = np.random.default_rng(0), Fitter(), []
    for clip in clips:
        frames = random.integers(len(clip), size=2 * len(counts))
        bodies = _reachable(fitter, grounded(clip), frames)
        for count, base, truth in zip(counts, bodies[::2], bodies[1::2], strict=True):
            chosen = random.permutation(len(JOINT_NAMES))[:count]
            handles = [_handle(truth, joint, random.random()) for joint in chosen]
            cases.append(Case(base, handles, truth))
    return cases


def scores(cases: Sequence[Case], edited: Sequence[Body]) -> dict[str, float]:
    """The figures of the bodies that an editor made of `cases`."""
    metres: list[float] = []
    radians: list[float] = []
    figures: dict[str, list] = defaultdict(list)
    for (base, handles, truth), body in zip(cases, edited, strict=True):
        misses = [Miss.of(handle, body.positions, body.rotations) for handle in handles]
        for handle, miss in zip(handles, misses, strict=True):
            (metres if handle.position is not None else radians).append(max(miss[1:]))
        others = ~np.isin(JOINT_NAMES, [handle.joint for handle in handles])
        turned = angles_between(local_rotations(body.rotations), local_rotations(base.rotations))
        moved = np.linalg.norm(body.positions - base.positions, axis=1)
        figures["met_pct"].append(100 * all(miss.is_met for miss in misses))
        figures["keep_cm"].append(100 * moved[others].mean())
        figures["keep_deg"].append(turned[others].mean())
        errors = np.linalg.norm(body.positions - truth.positions, axis=1)
        figures["pose_cm"].append(100 * errors.mean())
        figures["penetration_pct"].append(100 * (body.positions[:, 2].min() < 0))
        figures["limit_violation_pct"].append(100 * beyond_limits(body.joint_angles))
    return {
        "handle_mm": 1000 * float(np.mean(metres or 0)),
        "handle_deg": float(np.degrees(np.mean(radians or 0))),
        **{key: float(np.mean(values)) for key, values in figures.items()},
    }


def _reachable(fitter: Fitter, clip: Motion, frames: np.ndarray) -> list[Body]:
    """The nearest bodies to `frames` that are within our limits and above the floor."""
    captured = torch.tensor(clip.positions[frames]), torch.tensor(clip.rotations[frames])
    fitted = fitter(JointFrames(*captured), torch.tensor(clip.skeleton.offsets))
    positions, rotations, angles, swivels = (x.numpy() for x in fitted[:4])
    positions[..., 2] += (0.001 - positions[..., 2].min(axis=1, keepdims=True)).clip(min=0)
    fields = zip(positions, rotations, angles[:, IN_USE], swivels, strict=True)
    return [Body(clip.skeleton, *own, *np.zeros((2, 3), bool)) for own in fields]


def _handle(truth: Body, joint: int, kind: float) -> Handle:
    """Three in five are positions. The rest are orientations and look-ats, equally."""
    name, position, rotation = JOINT_NAMES[joint], truth.positions[joint], truth.rotations[joint]
    if kind < 0.6:
        return Handle(name, position)
    if kind < 0.8:
        return Handle(name, orientation=rotation)
    return Handle(name, look_at=position + 2 * rotation[:, 0])
