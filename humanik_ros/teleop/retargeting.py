"""Retargeting a recording into a file of joint positions."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np

from humanik_ros.body.targets import motion_targets
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.errors import HumanikError
from humanik_ros.files import staged
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.amass import add_array, open_array
from humanik_ros.motion.bag.writer import joint_states, open_bag
from humanik_ros.motion.csv.tables import write_table
from humanik_ros.motion.formats import BAGS
from humanik_ros.motion.recording import PIECE, Recording
from humanik_ros.motion.writing import Progress
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.replay import Replay, TimedTargets
from humanik_ros.teleop.thresholds import Thresholds

KINDS = ("csv", "npz", *BAGS)
TOPIC = "/retargeted/joint_states"
"""No controller listens here, so playing the bag cannot move a robot past the supervisor."""


class Outcome(NamedTuple):
    """The `share` of the recording that the arms followed, and why they stopped how often."""

    share: float
    stops: Counter[str]


def write_retargeted(
    recording: Recording,
    tracker: BodyTracker,
    robot: Robot,
    thresholds: Thresholds,
    path: Path,
    kind: str,
    progress: Progress = lambda share: None,
) -> Outcome:
    """Write a row for each of the supervisor's ticks, as one of `KINDS`."""
    replay, count, followed = Replay(robot, thresholds), recording.count(thresholds.rate), 0.0
    width = len(replay.joint_names)

    def pieces() -> Iterator[Floats]:
        nonlocal followed
        rows, done = replay.run(_frames(recording, tracker, thresholds)), 0
        while len(piece := np.array([*islice(rows, PIECE)])):
            times = recording.times[0] + (done + np.arange(len(piece))) / thresholds.rate
            yield np.column_stack([times, piece])
            followed += piece[:, width:].mean(axis=1).sum()
            progress(min((done := done + len(piece)) / count, 1))
        if not followed:
            raise HumanikError(f"no arm could follow: {replay.trouble() or 'poses are lost'}")

    with staged(path) as partial:
        if kind == "csv":
            flags = [f"{side}_following" for side in robot.arms]
            write_table(partial, ["time", *replay.joint_names, *flags], pieces())
        else:
            (_write_npz if kind == "npz" else _write_bag)(partial, replay.joint_names, pieces())
    return Outcome(min(followed / count, 1.0), replay.stops)


def _write_bag(path: Path, names: list[str], pieces: Iterator[Floats]) -> None:
    with open_bag(path) as bag:
        topic = joint_states(bag, TOPIC, names)
        for piece in pieces:
            topic.write(piece[:, 0], piece[:, 1 : 1 + len(names)])


def _write_npz(path: Path, names: list[str], pieces: Iterator[Floats]) -> None:
    times, following = [], []
    # An array's length comes first in the file, and is known only once the last brake has ended.
    with TemporaryFile(dir=path.parent) as positions, ZipFile(path, "w") as archive:
        for piece in pieces:
            times.append(piece[:, 0].copy())
            positions.write(piece[:, 1 : 1 + len(names)].astype("<f8").tobytes())
            following.append(piece[:, 1 + len(names) :] > 0)
        positions.seek(0)
        with open_array(archive, "positions", (sum(map(len, times)), len(names)), "<f8") as file:
            copyfileobj(positions, file)
        add_array(archive, "times", np.concatenate(times))
        add_array(archive, "following", np.concatenate(following))
        add_array(archive, "joint_names", names)


def _frames(
    recording: Recording, tracker: BodyTracker, thresholds: Thresholds
) -> Iterator[TimedTargets]:
    """The recording's own frames, as they came live, unless no headset would send at their rate."""
    is_live = 1.5 / thresholds.timeout <= recording.rate <= 1.5 * thresholds.rate
    for frame in recording.pieces(0.0 if is_live else thresholds.rate):
        targets = motion_targets(tracker.steps(*frame.arguments()), frame.poses[:, :3])
        yield from zip(frame.times.tolist(), targets, strict=True)
