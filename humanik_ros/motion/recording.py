"""The operator's frames from a file of any format and any length."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from humanik_ros.body.anatomy import EXTRA_JOINTS
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.tracker.size_estimator import TYPICAL, SizeEstimator
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.frame import OperatorFrame
from humanik_ros.devices.pipeline import InputPipeline
from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import are_lost
from humanik_ros.motion import resampling
from humanik_ros.motion.csv.tables import csv_pieces
from humanik_ros.motion.formats import BAGS, CAPTURES, FORMATS, format_of
from humanik_ros.motion.reading import motion_pieces

MAX_FRAMES = 10_000_000
MAX_GAP = 3600.0
"""Seconds between two frames."""
PIECE = 2048
"""Frames solved and written at once: few enough to stay in the processor's cache."""
_IN_MEMORY = 1 << 25
_SIZING_SECONDS, _SIZING_RATE = 300.0, 10.0


@dataclass(frozen=True)
class Setup:
    """How a recording was made. Only `skeleton` matters to a BVH or an AMASS file.

    Attributes:
        skeleton: the person's; or else the calibration's, the file's own, or an estimate.
        seated: the person sits. It places the floor if the origin is at the head.
        check: refuse poses whose units or axes cannot be a person's.
        extra_trackers: read a bag's elbows, pelvis and ankles too.
    """

    source: Source = field(default_factory=lambda: Source.load("anatomical"))
    skeleton: Skeleton | None = None
    calibration: Calibration | None = None
    seated: bool = False
    check: bool = True
    extra_trackers: bool = False


class Recording:
    """Anatomical poses over the floor z = 0. The file is read once, and a long one kept on disk.

    Attributes:
        times: (T,), seconds, rising.
        skeleton: one for the whole recording.
        floor: where a captured body's own floor was, which the poses have been lowered by.
        lost: (3,), the share of the frames that lack the head, the left and the right hand.
    """

    def __init__(self, path: Path, setup: Setup) -> None:
        self.floor, self.lost, self._known = 0.0, np.zeros(3), setup.skeleton
        self._further: tuple[str, ...] = ()
        self._has_controls, self._width = False, 0
        self._rows = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (see close)
        try:
            is_body = format_of(path) in CAPTURES
            pieces = self._from_capture(path) if is_body else self._from_device(path, setup)
            self.times = self._store(pieces)
        except BaseException:
            self.close()
            raise
        self.skeleton = self._known or self._estimated_skeleton()

    def close(self) -> None:
        """Delete the temporary file."""
        self._rows.close()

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
        longest = np.maximum(resampling.LONGEST_STEP, np.median(steps))
        return float(round(1 / steps[steps <= longest].mean()))

    def count(self, rate: float) -> int:
        """How many frames `pieces` gives."""
        return round((self.times[-1] - self.times[0]) * rate) + 1 if rate else len(self.times)

    def pieces(self, rate: float = 0.0) -> Iterator[OperatorFrame]:
        """Every frame: at `rate` a second, or without that at the recording's own times."""
        count, is_own = self.count(rate), not rate or self._is_even(rate)
        for start in range(0, count, PIECE):
            stop = min(start + PIECE, count)
            times = (
                self.times[0] + np.arange(start, stop) / rate if rate else self.times[start:stop]
            )
            yield self._stored(start, stop)._replace(times=times) if is_own else self.at(times)

    def at(self, times: Floats) -> OperatorFrame:
        """The frames at any rising `times` (T,). A button stays as it last was."""
        start, stop = np.searchsorted(self.times, times[[0, -1]]).tolist()
        own = self._stored(max(start - 1, 0), min(stop + 1, len(self.times)))
        last = (np.searchsorted(own.times, times, "right") - 1).clip(min=0)
        controls = None if own.controls is None else own.controls[last]
        poses = resampling.interpolated(own.times, own.poses, times)
        return own._replace(times=times, poses=poses, controls=controls)

    def _is_even(self, rate: float) -> bool:
        """Whether the times are those of `rate`, but for the rounding that a file gives them."""
        error = (self.times - self.times[0]) * rate - np.arange(len(self.times))
        return bool(np.abs(error).max() < 0.1)

    def _stored(self, start: int, stop: int) -> OperatorFrame:
        self._rows.seek(8 * self._width * start)
        rows = np.frombuffer(self._rows.read(8 * self._width * (stop - start)))
        poses, controls = np.hsplit(rows.reshape(-1, self._width), [7 * (3 + len(self._further))])
        frame = OperatorFrame(self.times[start:stop], poses.copy().reshape(len(poses), -1, 7))
        buttons = controls.reshape(-1, 2, 2) if self._has_controls else None
        return frame._replace(further=self._further, controls=buttons)

    def _store(self, pieces: Iterator[OperatorFrame]) -> Floats:
        kept: list[Floats] = []
        count, last = 0, np.nan
        for times, poses, self._further, _, controls in pieces:
            _check_steps(np.r_[last, times])
            if times[0] == last:
                kept[-1], count = kept[-1][:-1], count - 1
            wins, rows = resampling.last_at_each_time(times), poses.reshape(len(times), -1)
            if controls is not None:
                rows, self._has_controls = np.hstack([rows, controls.reshape(-1, 4)]), True
            self._width = rows.shape[1]
            self._rows.seek(8 * self._width * count)
            self._rows.write(rows[wins].tobytes())
            self.lost += np.count_nonzero(~poses[wins, :3].any(axis=2), axis=0)
            kept.append(times[wins])
            count, last = count + len(kept[-1]), times[-1]
            if count > MAX_FRAMES:
                raise HumanikError(f"it is over the limit of {MAX_FRAMES:,} frames; split it")
        self.lost /= count
        return np.concatenate(kept)

    def _from_capture(self, path: Path) -> Iterator[OperatorFrame]:
        for index, motion in enumerate(motion_pieces(path)):
            if not index:
                self.floor = resampling.floor_height(motion)
                self._known = self._known or motion.skeleton
            poses = np.stack(motion.tracked_poses(), axis=1)
            poses[..., 2] -= self.floor
            yield OperatorFrame(motion.times, poses)

    def _from_device(self, path: Path, setup: Setup) -> Iterator[OperatorFrame]:
        pipeline, steps = InputPipeline(setup.source, setup.calibration, setup.seated), []
        if setup.calibration:
            self._known = self._known or setup.calibration.skeleton()
        for reported in _reported(path, setup):
            if len(times := reported.times):
                steps.append(np.diff(np.unique(times))[:: len(times) // 200 + 1].copy())
                reported = reported._replace(poses=resampling.sanitized(times, reported.poses))
                frame = pipeline(reported, (self._known or TYPICAL).height)
                yield frame._replace(poses=resampling.sanitized(times, frame.poses))
        _check_rate(np.concatenate([[], *steps]))
        if setup.check and (fault := pipeline.axis_check.complaint()):
            raise HumanikError(f"{fault} (--no-check takes the poses as they are)")

    def _estimated_skeleton(self) -> Skeleton:
        size, start = SizeEstimator(), self.times[0]
        times = np.arange(start, min(self.times[-1], start + _SIZING_SECONDS), 1 / _SIZING_RATE)
        poses = self.at(times).poses[:, :3]
        for frame in zip(times, poses, are_lost(poses).tolist(), strict=True):
            size.observe(*frame)
        return size.skeleton


def _reported(path: Path, setup: Setup) -> Iterator[OperatorFrame]:
    if format_of(path) == "csv":
        return starmap(OperatorFrame, csv_pieces(path))
    if format_of(path) in BAGS:
        # Imported here because it takes longer to load than a short recording does to solve.
        from humanik_ros.motion.bag.reader import bag_pieces

        return bag_pieces(path, setup.source, EXTRA_JOINTS if setup.extra_trackers else ())
    endings = ", ".join(f".{name}" for name in FORMATS if name != "bag")
    raise HumanikError(f"a recording is a rosbag2 folder, or a file that ends in {endings}")


def _check_steps(times: Floats) -> None:
    steps = np.diff(times)
    for index in np.flatnonzero((steps < 0) | (steps > MAX_GAP))[:1]:
        fault = "goes backwards" if steps[index] < 0 else f"leaps by over {MAX_GAP:g} s"
        raise HumanikError(
            f"time {fault}, from {times[index]:.6f} s to {times[index + 1]:.6f} s; "
            "split the file there, or if those are not seconds, name the column like time_ms"
        )


def _check_rate(steps: Floats) -> None:
    if not len(steps):
        raise HumanikError("it needs poses at two different times at least")
    if not 1e-4 < np.percentile(steps, 75) <= 0.5:
        raise HumanikError(
            f"frames are {np.percentile(steps, 75):g} s apart, and must be 0.0001 to 0.5 s; "
            "name a time column with its unit, as in time_s, time_ms, time_us or time_ns"
        )
