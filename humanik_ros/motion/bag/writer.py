"""Writing a rosbag2 without ROS, with the body on the topics that body_tracker uses."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from humanik_ros.body.anatomy import ANGLE_NAMES, JOINT_NAMES
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.urdf import human_urdf, inner_quaternions, tf_tree
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, to_poses
from humanik_ros.motion.bag.reader import TF, types
from humanik_ros.motion.solved import SolvedMotion

_UNSET = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)
_STAMP_SENTINEL, _FIRST_SENTINEL = 0x7EFDFCFB, math.pi * 1e200
"""A stamp and a number that no message holds by chance."""


class Topic:
    """Messages that differ only in their stamps and numbers.

    rosbags serializes one, made of `_sentinels`. The rest are copies with those overwritten,
    which is a hundred times faster than building each.
    """

    def __init__(self, bag: Writer, name: str, message: Any, numbers: int) -> None:
        kind = message.__msgtype__
        self._bag, self._connection = bag, bag.add_connection(name, kind, typestore=types())
        self._template = np.frombuffer(
            types().serialize_cdr(message, kind, little_endian=True), "<u4"
        )
        data = self._template.tobytes()
        starts = [data.index(sentinel.tobytes()) // 4 for sentinel in _sentinels(numbers)]
        self._numbers = np.add.outer(starts, [0, 1]).ravel()
        self._stamps = np.flatnonzero(self._template == _STAMP_SENTINEL)

    def write(self, times: Floats, numbers: Floats) -> None:
        """Write a message for each of `times` (T,), with `numbers` (T, N) for the sentinels."""
        stamps = _nanoseconds(times)
        rows = np.tile(self._template, (len(times), 1))
        rows[:, self._stamps], rows[:, self._stamps + 1] = np.divmod(stamps[:, None], 10**9)
        rows[:, self._numbers] = np.ascontiguousarray(numbers, "<f8").view("<u4")
        for stamp, row in zip(stamps.tolist(), rows, strict=True):
            self._bag.write(self._connection, stamp, row.tobytes())


@contextmanager
def open_bag(path: Path) -> Iterator[Writer]:
    """A new bag: a single .mcap or .db3 file, or else a folder, which every distribution plays."""
    ending = path.suffix.lower()
    folder = path.with_name(f"{path.name}.folder") if ending in (".mcap", ".db3") else path
    storage = StoragePlugin.MCAP if ending == ".mcap" else StoragePlugin.SQLITE3
    with Writer(folder, version=8, storage_plugin=storage) as bag:
        yield bag
    if folder != path:
        (folder / (folder.name + ending)).rename(path)
        (folder / "metadata.yaml").unlink()
        folder.rmdir()


def joint_states(bag: Writer, topic: str, names: Sequence[str]) -> Topic:
    """A topic of JointState, whose numbers are the positions."""
    empty, positions = np.empty(0), _sentinels(len(names))
    message = _new("sensor_msgs/JointState", _header(""), [*names], positions, empty, empty)
    return Topic(bag, topic, message, len(names))


def write_bag(path: Path, solved: SolvedMotion) -> None:
    """Write the body's URDF, joint states and TF."""
    with open_bag(path) as bag:
        angles = joint_states(bag, "/human/joint_states", ANGLE_NAMES)
        tf = Topic(bag, "/tf", *_transforms(solved.skeleton))
        for index, motion in enumerate(solved.pieces):
            if not index:
                _describe(bag, solved.skeleton, int(_nanoseconds(motion.times)[0]))
            turns = inner_quaternions(motion.joint_angles)
            parts = to_poses(motion.positions, motion.rotations), turns
            angles.write(motion.times, motion.joint_angles)
            tf.write(motion.times, np.hstack([part.reshape(len(motion), -1) for part in parts]))


def _describe(bag: Writer, skeleton: Skeleton, stamp: int) -> None:
    floor = _transform("world", "human/floor", IDENTITY, 0)
    for topic, message in (
        ("/human/robot_description", _new("std_msgs/String", human_urdf(skeleton))),
        ("/tf_static", types().types[TF]([floor])),
    ):
        kind = message.__msgtype__
        latched = bag.add_connection(
            topic, kind, typestore=types(), offered_qos_profiles=[_LATCHED]
        )
        bag.write(latched, stamp, types().serialize_cdr(message, kind))


def _transforms(skeleton: Skeleton) -> tuple[Any, int]:
    """The TF message, with a sentinel for each number that changes, and how many those are."""
    tree = tf_tree(skeleton)
    poses, is_moving = np.array([pose for *_, pose in tree]), np.ones((len(tree), 7), bool)
    is_moving[len(JOINT_NAMES) :, :3] = False
    poses[is_moving] = sentinels = _sentinels(int(is_moving.sum()))
    transforms = [_transform(*link[:2], pose) for link, pose in zip(tree, poses, strict=True)]
    return types().types[TF](transforms), len(sentinels)


def _transform(parent: str, child: str, pose: Floats, seconds: int = _STAMP_SENTINEL) -> Any:
    parts = _new("geometry_msgs/Vector3", *pose[:3]), _new("geometry_msgs/Quaternion", *pose[3:])
    transform = _new("geometry_msgs/Transform", *parts)
    return _new("geometry_msgs/TransformStamped", _header(parent, seconds), child, transform)


def _header(frame: str, seconds: int = _STAMP_SENTINEL) -> Any:
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", seconds, 0), frame)


def _new(kind: str, *fields: Any) -> Any:
    return types().types[kind.replace("/", "/msg/")](*fields)


def _sentinels(count: int) -> Floats:
    return _FIRST_SENTINEL * np.arange(1, count + 1, dtype="<f8")


def _nanoseconds(times: Floats) -> Any:
    if not 0 <= times[0] <= times[-1] < 2**31:
        raise HumanikError(f"a bag's times must be 0 to {2**31 - 1} s, and one is {times[0]:g} s")
    whole = np.floor(times)
    return whole.astype(np.int64) * 10**9 + np.rint((times - whole) * 1e9).astype(np.int64)
