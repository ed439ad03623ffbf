"""The head's and the wrists' poses from a file of any format and any length."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from humanik_ros.body.sizing import TYPICAL, SizeEstimator
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.devices.conversion import Converter
from humanik_ros.devices.placeholders import Placeholders
from humanik_ros.devices.profile import Correction, Profile
from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import are_lost
from humanik_ros.motion.csv_files import csv_pieces
from humanik_ros.motion.finding import BAGS, CAPTURES, FORMATS, format_of
from humanik_ros.motion.reading import motion_pieces
from humanik_ros.motion.resampling import (
    LONGEST_STEP,
    floor_height,
    interpolated,
    last_at_each_time,
    tidied,
)
from humanik_ros.motion.screening import complaint

MAX_FRAMES = 10_000_000
MAX_GAP = 3600.0
"""Seconds between two frames."""
PIECE = 2048
"""Frames solved and written at once: few enough to stay in the processor's cache."""
_IN_MEMORY = 1 << 25
_FRAME_BYTES = 3 * 7 * 8
_SIZING_SECONDS, _SIZING_RATE = 300.0, 10.0
_ON_FEET = (0.4, 2.6)
"""With the head this far above the floor, `Correction` has no cause to move the floor."""

Frames = tuple[Floats, Floats]
"""Seconds (T,) and poses (T, 3, 7). A lost pose is all zeros."""


@dataclass(frozen=True)
class Setup:
    """How a recording was made. Only `skeleton` matters to a BVH or an AMASS file.

    Attributes:
        skeleton: the person's; or else the profile's, the file's own, or an estimate.
        seated: as in `Correction`.
        check: refuse poses whose units or axes cannot be a person's.
    """

    source: Source = field(default_factory=lambda: Source.load("anatomical"))
    skeleton: Skeleton | None = None
    profile: Profile | None = None
    seated: bool = False
    check: bool = True


class Recording:
    """Anatomical poses over the floor z = 0. The file is read once, and a long one waits on disk.

    Attributes:
        times: (T,), seconds, rising.
        skeleton: one for the whole recording.
        floor: where a captured body's own floor was, which the poses have been lowered by.
        lost: (3,), the share of the frames that lack the head, the left and the right hand.
    """

    def __init__(self, path: Path, setup: Setup) -> None:
        self.floor, self.lost, self._known = 0.0, np.zeros(3), setup.skeleton
        self._poses = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (see close)
        try:
            is_body = format_of(path) in CAPTURES
            self.times = self._store(self._captured(path) if is_body else self._worn(path, setup))
        except BaseException:
            self.close()
            raise
        self.skeleton = self._known or self._estimated()

    def close(self) -> None:
        """Give up the temporary file."""
        self._poses.close()

    @cached_property
    def rate(self) -> float:
        """Frames a second: exact if they are evenly spaced, else their mean as a whole number."""
        if len(self.times) == 1:
            return 1.0
        mean = (len(self.times) - 1) / (self.times[-1] - self.times[0])
        for rate in (max(round(mean), 1), mean):
            if self._is_even(rate):
                return float(rate)
        steps = np.diff(self.times)
        return float(round(1 / steps[steps <= np.maximum(LONGEST_STEP, np.median(steps))].mean()))

    def count(self, rate: float) -> int:
        """How many frames `pieces` gives."""
        return round((self.times[-1] - self.times[0]) * rate) + 1 if rate else len(self.times)

    def pieces(self, rate: float = 0.0) -> Iterator[Frames]:
        """Every frame: at `rate` a second, or without that at the recording's own times."""
        count, is_own = self.count(rate), not rate or self._is_even(rate)
        for start in range(0, count, PIECE):
            stop = min(start + PIECE, count)
            times = (
                self.times[0] + np.arange(start, stop) / rate if rate else self.times[start:stop]
            )
            yield times, self._stored(start, stop) if is_own else self.at(times)

    def at(self, times: Floats) -> Floats:
        """The poses (T, 3, 7) at any rising `times` (T,)."""
        start, stop = np.searchsorted(self.times, times[[0, -1]]).tolist()
        start, stop = max(start - 1, 0), min(stop + 1, len(self.times))
        return interpolated(self.times[start:stop], self._stored(start, stop), times)

    def _is_even(self, rate: float) -> bool:
        """Whether the times are those of `rate`, but for the rounding that a file gives them."""
        error = (self.times - self.times[0]) * rate - np.arange(len(self.times))
        return bool(np.abs(error).max() < 0.1)

    def _stored(self, start: int, stop: int) -> Floats:
        self._poses.seek(start * _FRAME_BYTES)
        data = self._poses.read((stop - start) * _FRAME_BYTES)
        return np.frombuffer(data).reshape(-1, 3, 7).copy()

    def _store(self, pieces: Iterator[Frames]) -> Floats:
        kept: list[Floats] = []
        count, last = 0, np.nan
        for times, poses in pieces:
            _check_steps(np.r_[last, times])
            if times[0] == last:
                kept[-1], count = kept[-1][:-1], count - 1
            wins = last_at_each_time(times)
            self._poses.seek(count * _FRAME_BYTES)
            self._poses.write(poses[wins].tobytes())
            self.lost += np.count_nonzero(~poses[wins].any(axis=2), axis=0)
            kept.append(times[wins])
            count, last = count + len(kept[-1]), times[-1]
            if count > MAX_FRAMES:
                raise HumanikError(f"it is over the limit of {MAX_FRAMES:,} frames; split it")
        self.lost /= count
        return np.concatenate(kept)

    def _captured(self, path: Path) -> Iterator[Frames]:
        for index, motion in enumerate(motion_pieces(path)):
            if not index:
                self.floor, self._known = floor_height(motion), self._known or motion.skeleton
            poses = np.stack(motion.tracked_poses(), axis=1)
            poses[..., 2] -= self.floor
            yield motion.times, poses

    def _worn(self, path: Path, setup: Setup) -> Iterator[Frames]:
        """A headset's poses, put through all that the tracker's node puts them through."""
        convert, profile = Converter(setup.source, setup.profile), setup.profile
        correction, samples, steps = Correction(profile, setup.seated), [], []
        placeholders = Placeholders(setup.source)
        if profile:
            self._known = self._known or profile.skeleton()
        for times, reported in _reported(path, setup.source):
            if len(times):
                reported, stride = placeholders(tidied(times, reported)), len(times) // 200 + 1
                samples.append(reported[::stride].copy())
                steps.append(np.diff(np.unique(times))[::stride].copy())
                poses = _over_floor(convert(reported), correction, (self._known or TYPICAL).height)
                yield times, tidied(times, poses)
        _check_pace(np.concatenate([[], *steps]))
        if setup.check and (fault := complaint(np.concatenate(samples), setup.source)):
            raise HumanikError(f"{fault} (--no-check takes the poses as they are)")

    def _estimated(self) -> Skeleton:
        size, start = SizeEstimator(), self.times[0]
        times = np.arange(start, min(self.times[-1], start + _SIZING_SECONDS), 1 / _SIZING_RATE)
        poses = self.at(times)
        for frame in zip(times, poses, are_lost(poses).tolist(), strict=True):
            size.observe(*frame)
        return size.skeleton


def _reported(path: Path, source: Source) -> Iterator[Frames]:
    if format_of(path) == "csv":
        return csv_pieces(path)
    if format_of(path) in BAGS:
        # Imported here because it takes longer to load than a short recording does to solve.
        from humanik_ros.motion.bag_reading import bag_pieces

        return bag_pieces(path, source)
    endings = ", ".join(f".{name}" for name in FORMATS if name != "bag")
    raise HumanikError(f"a recording is a rosbag2 folder, or a file that ends in {endings}")


def _over_floor(poses: Floats, correction: Correction, height: float) -> Floats:
    lowered = poses - [0, 0, correction.floor, 0, 0, 0, 0]
    heads = lowered[lowered[:, 0, 3:].any(axis=1), 0, 2]
    if ((_ON_FEET[0] <= heads) & (heads <= _ON_FEET[1])).all():
        return lowered
    return np.array([correction(frame, height) for frame in poses])


def _check_steps(times: Floats) -> None:
    steps = np.diff(times)
    for index in np.flatnonzero((steps < 0) | (steps > MAX_GAP))[:1]:
        fault = "goes backwards" if steps[index] < 0 else f"leaps by over {MAX_GAP:g} s"
        raise HumanikError(
            f"time {fault}, from {times[index]:.6f} s to {times[index + 1]:.6f} s; "
            "split the file there, or if those are not seconds, name the column like time_ms"
        )


def _check_pace(steps: Floats) -> None:
    if not len(steps):
        raise HumanikError("it needs poses at two different times at least")
    if not 1e-4 < np.percentile(steps, 75) <= 0.5:
        raise HumanikError(
            f"frames are {np.percentile(steps, 75):g} s apart, and must be 0.0001 to 0.5 s; "
            "name a time column with its unit, as in time_s, time_ms, time_us or time_ns"
        )
