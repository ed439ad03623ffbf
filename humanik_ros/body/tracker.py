"""A whole body from the head's and the hands' poses."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from humanik_ros.body.anatomy import EXTRA_JOINTS, TRACKER_NAMES
from humanik_ros.body.engine import Answer, Engine
from humanik_ros.body.onnx_engine import OnnxEngine
from humanik_ros.body.session import Session
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.body.state import Articulation, Body, Motion
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.poses import screen

if TYPE_CHECKING:
    from humanik_ros.body.torch_engine import TorchEngine

WEIGHTS = Path(__file__).with_name("tracker.safetensors")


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
        path = Path(weights or WEIGHTS)
        if not path.is_file():
            raise HumanikError(f"there is no weights file at {path}")
        self._given, self._model = skeleton, (path, path.stat().st_mtime_ns, device)
        if device != "cpu":
            _torch_engine(*self._model)
        self.reset()

    @property
    def skeleton(self) -> Skeleton:
        """The skeleton that was given, or the estimate so far."""
        return self._session.skeleton

    def reset(self) -> None:
        """Forget everything, so that the next step may have any time."""
        self._session = Session(self._given)
        self._before: Any = None
        self._memory: Any = None

    def step(
        self,
        t: float,
        head: ArrayLike | None,
        left: ArrayLike | None,
        right: ArrayLike | None,
        extras: Mapping[str, ArrayLike | None] | None = None,
    ) -> Body:
        """The body at time `t`, in seconds. A repeated time replaces the step before it.

        `extras` holds the measured poses of any of `EXTRA_JOINTS`. Bad input raises
        `HumanikError` and leaves the tracker as it was.
        """
        poses, lost = _screened((head, left, right), TRACKER_NAMES, ())
        further = _further(extras, ())
        engine = _live_engine(*self._model, bool(further))
        dt, is_new = self._session.advance(float(t), poses.tolist(), lost.tolist())
        if is_new:
            self._before = self._memory
        skeleton = self._session.skeleton
        tracking = (poses, lost.astype(float), np.array([dt]), skeleton.offsets, *further)
        row, self._memory = engine.step(tracking, self._before)
        answer = Answer.unpack(row)
        return Body(skeleton, *answer[:4], *_flags(answer, lost))

    def steps(
        self,
        times: ArrayLike,
        heads: ArrayLike,
        lefts: ArrayLike,
        rights: ArrayLike,
    ) -> Motion:
        """Many steps at once, carrying on from the last: a long recording, a piece at a time."""
        times = np.array(times, float)
        frames = zip(times, *map(np.asarray, (heads, lefts, rights)), strict=True)
        bodies = [self.step(*frame) for frame in frames]
        names = ("positions", "rotations", *Articulation._fields)
        positions, rotations, *rest = (np.array([getattr(b, n) for b in bodies]) for n in names)
        return Motion(self.skeleton, times, positions, rotations, Articulation(*rest))

    def solve(
        self,
        times: ArrayLike,
        heads: ArrayLike | None,
        lefts: ArrayLike | None,
        rights: ArrayLike | None,
        extras: Mapping[str, ArrayLike | None] | None = None,
    ) -> Motion:
        """What a fresh tracker's steps would give for `times` (T,) and poses (T, 7), but faster.

        If the size is estimated, the result's skeleton is the last estimate.
        """
        times = np.array(times, float)
        if times.ndim != 1 or not len(times):
            raise HumanikError(f"times must have the shape (T,) with T > 0, not {times.shape}")
        poses, lost = _screened((heads, lefts, rights), TRACKER_NAMES, times.shape)
        session, steps, is_new = (
            Session(self._given),
            np.empty((len(times), 1)),
            np.empty(len(times), bool),
        )
        offsets = np.empty((len(times), *session.skeleton.offsets.shape))
        for frame, time in enumerate(times.tolist()):
            try:
                steps[frame], is_new[frame] = session.advance(
                    time, poses[frame].tolist(), lost[frame]
                )
            except HumanikError as error:
                raise HumanikError(f"frame {frame}: {error}") from None
            offsets[frame] = session.skeleton.offsets
        tracking = (poses, lost.astype(float), steps, offsets, *_further(extras, times.shape))
        answer = Answer.unpack(_torch_engine(*self._model).run(tracking, np.r_[~is_new[1:], False]))
        articulation = Articulation(answer.joint_angles, answer.swivels, *_flags(answer, lost))
        return Motion(session.skeleton, times, answer.positions, answer.rotations, articulation)


@lru_cache(maxsize=4)
def _live_engine(weights: Path, modified: int, device: str, with_extras: bool) -> Engine:
    return (
        OnnxEngine(weights, with_extras)
        if device == "cpu"
        else _torch_engine(weights, modified, device)
    )


@lru_cache(maxsize=4)
def _torch_engine(weights: Path, _modified: int, device: str) -> "TorchEngine":
    # Live tracking on the CPU never needs torch, and starts sooner without it.
    from humanik_ros.body.torch_engine import TorchEngine
    from humanik_ros.body.weights import load_model

    return TorchEngine(load_model(weights, device))


def _screened(
    given: Sequence[ArrayLike | None], names: Sequence[str], frames: tuple[int, ...]
) -> tuple[Floats, Flags]:
    """The poses as one array (*frames, len(names), 7), and which of them are lost."""
    poses = np.zeros((*frames, len(names), 7))
    for index, pose in enumerate(given):
        if pose is not None:
            if np.shape(pose) != (*frames, 7):
                raise HumanikError(
                    f"the {names[index]} pose must have the shape {(*frames, 7)}, "
                    f"x y z qx qy qz qw, not {np.shape(pose)}"
                )
            poses[..., index, :] = pose
    return screen(poses, names)


def _further(
    extras: Mapping[str, ArrayLike | None] | None, frames: tuple[int, ...]
) -> list[Floats]:
    """The model's further input for `extras`, if there are any."""
    if not extras:
        return []
    if unknown := set(extras) - set(EXTRA_JOINTS):
        raise HumanikError(
            f"{', '.join(unknown)} cannot be measured; {', '.join(EXTRA_JOINTS)} can"
        )
    poses, lost = _screened([extras.get(name) for name in EXTRA_JOINTS], EXTRA_JOINTS, frames)
    return [np.concatenate([poses, ~lost[..., None]], axis=-1)]


def _flags(answer: Answer, lost: Flags) -> tuple[Flags, Flags]:
    """`Body.estimated` and `Body.missed`. The body hangs from the head, which is never missed."""
    estimated, missed = lost.copy(), np.zeros(lost.shape, bool)
    estimated[..., 1:] |= answer.trust < 1
    missed[..., 1:] = answer.misses > 1
    return estimated, missed > estimated
