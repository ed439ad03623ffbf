"""A whole body from the head's and the hands' poses."""

import math
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from humanik_ros.body.anatomy import TRACKER_NAMES
from humanik_ros.body.engine import FIRST, Answer, Engine
from humanik_ros.body.onnx_engine import OnnxEngine
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.body.state import Articulation, Body, Motion
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.poses import screen

if TYPE_CHECKING:
    from humanik_ros.body.torch_engine import TorchEngine

WEIGHTS = Path(__file__).with_name("tracker.safetensors")
_SHORTEST_STEP, _LONGEST_STEP = 1e-6, 1e3


class BodyTracker:
    """Tracks one person.

    Poses are those of the head joint and the two wrist joints in the world: x, y, z in metres,
    then the quaternion x, y, z, w. A lost pose is None, NaN or all zeros.

    Args:
        skeleton: the person's bones.
        device: "cpu", "cuda" or "cuda:N".
        weights: a file from `humanik train`, in place of the shipped one.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        device: str = "cpu",
        weights: str | PathLike[str] | None = None,
    ) -> None:
        self.skeleton = skeleton
        path = Path(weights or WEIGHTS)
        if not path.is_file():
            raise HumanikError(f"there is no weights file at {path}")
        self._source = (path, path.stat().st_mtime_ns, device)
        if device != "cpu":
            _torch_engine(*self._source)
        self.reset()

    def reset(self) -> None:
        """Forget everything, so that the next step may have any time."""
        self._time = -math.inf
        self._dt = FIRST
        self._before: Any = None
        self._memory: Any = None

    def step(
        self, t: float, head: ArrayLike | None, left: ArrayLike | None, right: ArrayLike | None
    ) -> Body:
        """The body at time `t`, in seconds. A repeated time replaces the step before it.

        Bad input raises `HumanikError` and leaves the tracker as it was.
        """
        poses, lost = screen(_gather((head, left, right), ()), TRACKER_NAMES)
        _check_order(self._time, t)
        if t > self._time:
            elapsed = min(max(float(t) - self._time, _SHORTEST_STEP), _LONGEST_STEP)
            self._dt = FIRST if self._memory is None else elapsed
            self._time, self._before = float(t), self._memory
        tracking = (poses, lost.astype(float), np.array([self._dt]), self.skeleton.offsets)
        row, self._memory = self._engine.step(tracking, self._before)
        answer = Answer.unpack(row)
        return Body(self.skeleton, *answer[:4], *_flags(answer, lost))

    def solve(self, times: ArrayLike, heads: ArrayLike, lefts: ArrayLike, rights: ArrayLike) -> Motion:
        """What a fresh tracker's steps would give for `times` (T,) and poses (T, 7), but faster."""
        times = np.array(times, float)
        if times.ndim != 1 or not len(times):
            raise HumanikError(f"times must have the shape (T,) with T > 0, not {times.shape}")
        poses, lost = screen(_gather((heads, lefts, rights), times.shape), TRACKER_NAMES)
        before = np.r_[-np.inf, times[:-1]]
        for frame in np.flatnonzero(~np.isfinite(times) | (times < before))[:1]:
            _check_order(before[frame], times[frame], f" in frame {frame}")

        fresh = times > before
        with np.errstate(over="ignore"):
            steps = np.r_[FIRST, np.diff(times[fresh]).clip(_SHORTEST_STEP, _LONGEST_STEP)]
        offsets = np.broadcast_to(self.skeleton.offsets, (len(times), *self.skeleton.offsets.shape))
        tracking = (poses, lost.astype(float), steps[fresh.cumsum() - 1, None], offsets)
        answer = Answer.unpack(_torch_engine(*self._source).run(tracking, np.r_[~fresh[1:], False]))
        articulation = Articulation(answer.joint_angles, answer.swivels, *_flags(answer, lost))
        return Motion(self.skeleton, times, answer.positions, answer.rotations, articulation)

    @cached_property
    def _engine(self) -> Engine:
        path, modified, device = self._source
        return _onnx_engine(path, modified) if device == "cpu" else _torch_engine(*self._source)


@lru_cache(maxsize=4)
def _onnx_engine(weights: Path, _modified: int) -> OnnxEngine:
    return OnnxEngine(weights)


@lru_cache(maxsize=4)
def _torch_engine(weights: Path, _modified: int, device: str) -> "TorchEngine":
    # Live tracking on the CPU never needs torch, and starts sooner without it.
    from humanik_ros.body.torch_engine import TorchEngine
    from humanik_ros.body.weights import load_model

    return TorchEngine(load_model(weights, device))


def _gather(given: tuple[ArrayLike | None, ...], frames: tuple[int, ...]) -> Floats:
    """The three trackers' poses as one array (*frames, 3, 7), with zeros for None."""
    poses = np.zeros((*frames, 3, 7))
    for index, pose in enumerate(given):
        if pose is not None:
            if np.shape(pose) != (*frames, 7):
                raise HumanikError(
                    f"the {TRACKER_NAMES[index]} pose must have the shape {(*frames, 7)}, "
                    f"x y z qx qy qz qw, not {np.shape(pose)}"
                )
            poses[..., index, :] = pose
    return poses


def _check_order(before: float, now: float, where: str = "") -> None:
    if not math.isfinite(now):
        raise HumanikError(f"the time is {'NaN' if math.isnan(now) else 'infinite'}{where}")
    if now < before:
        raise HumanikError(f"time went backwards{where}, from {before:.6f} s to {now:.6f} s")


def _flags(answer: Answer, lost: Flags) -> tuple[Flags, Flags]:
    """`Body.estimated` and `Body.missed`. The body hangs from the head, which is never missed."""
    estimated, missed = lost.copy(), np.zeros(lost.shape, bool)
    estimated[..., 1:] |= answer.trust < 1
    missed[..., 1:] = answer.misses > 1
    return estimated, missed > estimated
