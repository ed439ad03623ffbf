"""A whole body from the head's and the hands' poses."""

import math
from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from humanik_ros.body.anatomy import EXTRA_JOINTS, TRACKER_NAMES
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Articulation, Body, Motion
from humanik_ros.body.tracker.cpu_engine import RUN, cpu_engine
from humanik_ros.body.tracker.engine import BODY, FRAME, POSE_NAMES
from humanik_ros.body.tracker.size_estimator import TYPICAL, WearerSize
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import are_lost

WEIGHTS = Path(__file__).with_name("tracker.safetensors")

Pose = ArrayLike | None
ExtraPoses = Mapping[str, Pose] | None


class BodyTracker:
    """Tracks one person.

    Poses are those of the head joint and the two wrist joints in the world: x, y, z in metres,
    then the quaternion x, y, z, w. A lost pose is None, NaN or all zeros.

    Args:
        skeleton: the person's bones. Without one, their size is estimated as they move.
        device: "cpu", "cuda" or "cuda:N".
        weights: a file from `humanik train`, in place of the shipped one.
    """

    def __init__(
        self,
        skeleton: Skeleton | None = None,
        device: str = "cpu",
        weights: str | PathLike[str] | None = None,
    ) -> None:
        path = weights_path(weights)
        self._given, self._piece = skeleton, 2 * RUN if device == "cpu" else 2**14
        self._engine, self._blank = _engine(path, path.stat().st_mtime_ns, device)
        self.reset()

    def reset(self) -> None:
        """Forget everything, so that the next step may have any time."""
        self.skeleton = self._given or TYPICAL
        """The skeleton that was given, or the estimate so far."""
        self._wearer, self._time = WearerSize(), -math.inf
        self._before = self._memory = self._blank

    def step(
        self, t: float, head: Pose, left: Pose, right: Pose, extras: ExtraPoses = None
    ) -> Body:
        """The body at time `t`, in seconds. A repeated time replaces the step before it.

        `extras` holds the measured poses of any of `EXTRA_JOINTS`. One that drops out is held
        briefly, and then fades. Bad input raises `HumanikError` and leaves the tracker as it was.
        """
        t, poses = float(t), _stacked((), (head, left, right), extras)
        _check_time(t, self._time)
        if not self._given:
            self.skeleton = self._wearer.advance(t, poses[:3], are_lost(poses[:3]).tolist())
        frame = np.concatenate([(t,), poses.ravel(), self.skeleton.offsets.ravel(), (0.0,)])
        positions, rotations, angles, swivels, flags = BODY.split(self._advance(frame))
        return Body(self.skeleton, positions, rotations, angles, swivels, *flags > 0)

    def steps(
        self, times: ArrayLike, heads: Pose, lefts: Pose, rights: Pose, extras: ExtraPoses = None
    ) -> Motion:
        """What a step at each of `times` (T,) with poses (T, 7) would give, but faster.

        It carries on from the last step, so a long recording can come a piece at a time. If the
        size is estimated, the result's skeleton is the last estimate.
        """
        times = np.array(times, float)
        if times.ndim != 1 or not len(times):
            raise HumanikError(f"times must have the shape (T,) with T > 0, not {times.shape}")
        poses = _stacked(times.shape, (heads, lefts, rights), extras)
        earlier = np.r_[self._time, times]
        for frame in np.flatnonzero(~np.isfinite(times) | (times < earlier[:-1]))[:1]:
            _check_time(times[frame], earlier[frame], f"frame {frame}: ")

        # The last frame goes alone, as the next call may replace it.
        rows, last = np.empty((len(times), BODY.width)), len(times) - 1
        if times[0] == self._time:
            self._memory = self._before
        for start in range(0, last, self._piece):
            piece = slice(start, min(start + self._piece, last))
            frames = self._frames(times[piece], poses[piece])
            frames[:, -1] = times[1:][piece] == times[piece]
            rows[piece], self._memory = self._engine(frames, self._memory)
        self._before = self._memory
        rows[last] = self._advance(self._frames(times[last:], poses[last:])[0])
        positions, rotations, angles, swivels, flags = BODY.split(rows)
        articulation = Articulation(angles, swivels, *(flags > 0).swapaxes(0, 1))
        return Motion(self.skeleton, times, positions, rotations, articulation)

    def solve(
        self, times: ArrayLike, heads: Pose, lefts: Pose, rights: Pose, extras: ExtraPoses = None
    ) -> Motion:
        """What a fresh tracker's `steps` would give. This one stays as it is."""
        fresh = copy(self)
        fresh.reset()
        return fresh.steps(times, heads, lefts, rights, extras)

    def _advance(self, frame: Floats) -> Floats:
        if frame[0] > self._time:
            self._time, self._before = frame[0], self._memory
        row, self._memory = self._engine(frame, self._before)
        return row

    def _frames(self, times: Floats, poses: Floats) -> Floats:
        frames = np.zeros((len(times), FRAME.width))
        time_column, pose_columns, offsets, _ = FRAME.split(frames)
        time_column[:, 0], pose_columns[:], offsets[:] = times, poses, self.skeleton.offsets
        if not self._given:
            tracked = poses[:, : len(TRACKER_NAMES)].copy()
            seen = map(self._wearer.advance, times.tolist(), tracked, are_lost(tracked).tolist())
            for frame, skeleton in enumerate(seen):
                if skeleton is not self.skeleton:
                    self.skeleton, offsets[frame:] = skeleton, skeleton.offsets
        return frames


def weights_path(weights: str | PathLike[str] | None) -> Path:
    """The path of `weights`, or of the shipped ones."""
    path = Path(weights or WEIGHTS)
    if not path.is_file():
        raise HumanikError(f"there is no weights file at {path}")
    return path


@lru_cache(maxsize=4)
def _engine(weights: Path, _modified: int, device: str) -> tuple[Callable, Any]:
    if device == "cpu":
        exported, blank = cpu_engine(weights)
        return exported.__call__, blank
    from humanik_ros.body.tracker.torch_engine import TorchEngine

    engine = TorchEngine(weights, device, 1)
    return engine.on_arrays, engine.blank


def _check_time(time: float, latest: float, where: str = "") -> None:
    if not math.isfinite(time):
        raise HumanikError(f"{where}the time is {'NaN' if math.isnan(time) else 'infinite'}")
    if time < latest:
        raise HumanikError(f"{where}time went backwards, from {latest:.6f} s to {time:.6f} s")


def _stacked(frames: tuple[int, ...], tracked: tuple[Pose, ...], extras: ExtraPoses) -> Floats:
    """The poses of `POSE_NAMES` as one array (*frames, 8, 7), with zeros for those not given."""
    if extras:
        if unknown := set(extras) - set(EXTRA_JOINTS):
            raise HumanikError(
                f"{', '.join(unknown)} cannot be measured; {', '.join(EXTRA_JOINTS)} can"
            )
        tracked += tuple(map(extras.get, EXTRA_JOINTS))
    poses = np.zeros((*frames, len(POSE_NAMES), 7))
    for index, pose in enumerate(tracked):
        if pose is not None:
            if np.shape(pose) != (*frames, 7):
                raise HumanikError(
                    f"the {POSE_NAMES[index]} pose must have the shape {(*frames, 7)}, "
                    f"x y z qx qy qz qw, not {np.shape(pose)}"
                )
            poses[..., index, :] = pose
    if np.isinf(poses).any():
        *frame, tracker, _ = np.argwhere(np.isinf(poses))[0]
        where = f" in frame {frame[0]}" if frame else ""
        raise HumanikError(f"the {POSE_NAMES[tracker]} pose has an infinite value{where}")
    return poses
