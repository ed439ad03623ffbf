"""Editing a motion: each frame by its keyframed handles, with the changes smoothed in time."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import LINEAGE, PELVIS, joints
from humanik_ros.body.state import Motion
from humanik_ros.editing.engine import EditorEngine
from humanik_ros.editing.handles import EditOptions, Handle, Miss, joint_index
from humanik_ros.editing.keyframes import Keyframes, Track
from humanik_ros.editing.rows import RESULT, change_between, edit_rows
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.resampling import grounded

_SMOOTHINGS, _HEADING_SMOOTHING = (0.08, 0.06, 0.05, 0.04), 0.4
_AT_ONCE = 256


def edit_motion(
    engine: EditorEngine, motion: Motion, keyframes: Keyframes, rigid: Sequence[int] = ()
) -> tuple[Motion, list[tuple[float, Miss]]]:
    """The edited motion, and each handle that is not met, with its time.

    The `rigid` joints keep their local rotations. Frames outside the edit are as they were.
    """
    curves = [track.at(motion.times) for track in keyframes.handles]
    for track, curve in zip(keyframes.handles, curves, strict=True):
        if not curve.any():
            span = f"{motion.times[0]:g} to {motion.times[-1]:.2f} s"
            raise HumanikError(f"{track.joint}'s keys are outside the motion, which is {span}")
    standing, unmet = grounded(motion), []
    positions, rotations = motion.positions.copy(), motion.rotations.copy()
    for (span,) in find_objects(label(np.any(curves, axis=(0, 2, 3)))[0]):
        times = motion.times[span]
        base = Motion(motion.skeleton, times, standing.positions[span], rotations[span])
        moving = [
            (t, c[span]) for t, c in zip(keyframes.handles, curves, strict=True) if c[span].any()
        ]
        axes = _headings(base) if keyframes.axes == "body" else Rotation.identity(len(base))
        handles = list(zip(*(_handles(base, *pair, axes) for pair in moving), strict=True))
        options = _options(keyframes, [track for track, _ in moving], rigid)
        size = np.abs([curve * [[1], [0.003]] for _, curve in moving]).max(axis=(0, 2, 3))
        rows = edit_rows([base[i] for i in range(len(base))], handles, options, engine.device)
        new_positions, frames = _edited(engine, rows, times, size)
        for time, own, *body in zip(times, handles, new_positions, frames, strict=True):
            misses = (Miss.of(handle, *body) for handle in own)
            unmet += [(float(time), miss) for miss in misses if not miss.is_met]
        positions[span] += new_positions - base.positions
        rotations[span] = frames
    return Motion(motion.skeleton, motion.times, positions, rotations), unmet


def _smoothed(values: Floats, times: Floats, seconds: float) -> Floats:
    rate = (len(times) - 1) / (np.ptp(times) or 1)
    return gaussian_filter1d(values, seconds * rate + 1e-3, axis=0, mode="nearest")


def _headings(motion: Motion) -> Rotation:
    """The way that the hips face, without the swing of each step."""
    left = _smoothed(motion.rotations[:, PELVIS, :2, 1], motion.times, _HEADING_SMOOTHING)
    return Rotation.from_euler("z", np.arctan2(-left[:, :1], left[:, 1:]))


def _handles(base: Motion, track: Track, curve: Floats, axes: Rotation) -> list[Handle]:
    joint = joint_index(track.joint)
    offsets, turns = axes.apply(curve[:, 0]), axes.apply(curve[:, 1])
    positions = base.positions[:, joint] + offsets
    rotations = Rotation.from_rotvec(turns, degrees=True).as_matrix() @ base.rotations[:, joint]
    has_offset, has_turn = (any(getattr(key, n) for key in track.keys) for n in ("offset", "turn"))
    return [
        Handle(track.joint, position if has_offset else None, rotation if has_turn else None)
        for position, rotation in zip(positions, rotations, strict=True)
    ]


def _options(keyframes: Keyframes, tracks: Sequence[Track], rigid: Sequence[int]) -> EditOptions:
    options = keyframes.options()
    options.frozen_rotations[list(rigid)] = 1
    handled = [joint_index(track.joint) for track in tracks]
    for hip, ankle, foot in zip(*map(joints, ("hip", "ankle", "foot")), strict=True):
        if keyframes.keep_feet and not LINEAGE[handled, hip].any():
            options.frozen_positions[[ankle, foot]] = 1
    return options


@torch.no_grad()
def _edited(engine: EditorEngine, rows: torch.Tensor, times: Floats, size: Floats) -> list[Floats]:
    """Positions and rotations. `size` (T,) is the metres by which the handles are moved."""
    changes = torch.cat([engine.propose(part) for part in rows.split(_AT_ONCE)]).cpu().numpy()
    # Each frame is solved alone. So smooth the changes, which must still fade in from nothing, and
    # meet the handles again. Every pass leaves less for the solver to add.
    for seconds in _SMOOTHINGS:
        changes = _smoothed(changes, times, seconds) * np.tanh(size / 0.01)[:, None]
        results = engine.solve_ik(rows, torch.from_numpy(changes).to(engine.device), retries=0)
        changes = change_between(rows, results).cpu().numpy()
    return RESULT.split(results.cpu().numpy())[:2]
