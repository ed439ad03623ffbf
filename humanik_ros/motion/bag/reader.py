"""Tracked poses from a rosbag2, read without ROS."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from humanik_ros.body.anatomy import SIDES
from humanik_ros.devices.cdr import read_pose_stamped
from humanik_ros.devices.frame import OperatorFrame
from humanik_ros.devices.placeholders import without_placeholders
from humanik_ros.devices.source import POSE_TOPICS, Source
from humanik_ros.devices.tf_frames import TfFrames
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.resampling import interpolated, last_at_each_time, sanitized
from humanik_ros.settings import shipped

POSE, TF, JOY = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Joy"
_MESSAGES = 30_000
_DISORDER = 1.0
"""Seconds by which messages may be recorded out of their stamps' order."""

Sample = tuple[int, tuple[float, ...]]
"""Which pose it is; then its time, its seven numbers, and both hands' deadman and trigger."""


@cache
def types() -> Typestore:
    """The standard messages. Those that we read and write are the same in every distribution."""
    return get_typestore(Stores.ROS2_JAZZY)


def bag_pieces(path: Path, source: Source, further: tuple[str, ...]) -> Iterator[OperatorFrame]:
    """The poses as the device gave them, with the buttons: a frame at each of the head's stamps."""
    samples, is_last, names = _samples(path, source, further), False, [*POSE_TOPICS, *further]
    tracks: list[Floats] = [np.empty((0, 12))] * len(names)
    while not is_last:
        rows: list[list[tuple[float, ...]]] = [[] for _ in names]
        for index, row in islice(samples, _MESSAGES):
            rows[index].append(row)
        is_last = sum(map(len, rows)) < _MESSAGES
        tracks = [_extended(*parts) for parts in zip(tracks, rows, names, strict=True)]
        # The newest head poses are held back, as the hand poses around them may not be read yet.
        horizon = np.inf if is_last else tracks[0][:, 0].max(initial=-np.inf) - 2 * _DISORDER
        heads = tracks[0][tracks[0][:, 0] < horizon]
        times, poses = heads[:, 0], np.zeros((len(heads), len(names), 7))
        for index, track in enumerate(tracks):
            if len(track):
                poses[:, index] = interpolated(track[:, 0], track[:, None, 1:8], times)[:, 0]
        yield OperatorFrame(times, poses, further, controls=heads[:, 8:].reshape(-1, 2, 2))
        tracks = [t[t[:, 0] >= horizon - (_DISORDER if i else 0)] for i, t in enumerate(tracks)]


def _extended(track: Floats, rows: list[tuple[float, ...]], name: str) -> Floats:
    """`track` (N, 12) with `rows` sorted into it."""
    track = np.vstack([track, np.reshape(rows, (-1, 12))])
    behind = np.maximum.accumulate(track[:, 0]) - track[:, 0]
    if behind.max(initial=0) > _DISORDER:
        raise HumanikError(
            f"the stamps of {name} go back by {behind.max():.1f} s, to "
            f"{track[behind.argmax(), 0]:.3f} s; split the bag there"
        )
    track = track[track[:, 0].argsort(kind="stable")]
    track = track[last_at_each_time(track[:, 0])]
    track[:, 1:8] = sanitized(track[:, 0], track[:, None, 1:8])[:, 0]
    if name != POSE_TOPICS[0]:
        # Hands are interpolated to the head's stamps, which would blend a placeholder into a pose.
        track[:, 1:8] = without_placeholders(track[:, 1:8])
    return track


def _samples(path: Path, source: Source, further: tuple[str, ...]) -> Iterator[Sample]:
    try:
        with Reader(path) as reader:
            yield from _read(reader, source, further)
    except (HumanikError, OSError):
        raise
    except Exception as error:
        # A damaged bag fails in whichever of rosbags, SQLite, zstd or YAML meets the damage.
        raise HumanikError(
            f"the bag is damaged, or its recorder was not stopped cleanly: {error}"
        ) from None


def _read(reader: Reader, source: Source, further: tuple[str, ...]) -> Iterator[Sample]:
    frames, controls = TfFrames(source), [math.nan] * 4
    poses = {
        topic: index
        for index, name in enumerate(source.pose_topics(further))
        if index not in frames.indices.values()
        for topic in _find(reader, name, POSE, is_optional=index >= 3)
    }
    joys = {
        topic: 2 * index
        for index, side in enumerate(SIDES)
        for topic in _find(reader, source.topic(f"{side}_joy"), JOY, is_optional=True)
    }
    wanted = {*poses, *joys, *(_find(reader, "tf", TF) if frames.indices else [])}
    connections = [connection for connection in reader.connections if connection.topic in wanted]
    for connection, received, data in reader.messages(connections):
        if connection.topic in poses:
            # A stamp of zero means that the source does not stamp.
            time, pose = read_pose_stamped(data)
            yield poses[connection.topic], (time or received / 1e9, *pose, *controls)
            continue
        message: Any = types().deserialize_cdr(data, connection.msgtype)
        if (slot := joys.get(connection.topic)) is not None:
            controls[slot : slot + 2] = source.buttons.read(message.buttons, message.axes)
            continue
        for index, entry in frames.pick(message.transforms):
            stamp, p, q = entry.header.stamp, entry.transform.translation, entry.transform.rotation
            time = stamp.sec + stamp.nanosec / 1e9 or received / 1e9
            yield index, (time, p.x, p.y, p.z, q.x, q.y, q.z, q.w, *controls)


def _find(reader: Reader, name: str, kind: str, is_optional: bool = False) -> list[str]:
    """The bag's topic called `name`, or else the only one called so within a namespace."""
    name = "/" + name.lstrip("/")
    topics = sorted({c.topic for c in reader.connections if c.msgtype == kind and c.msgcount})
    found = [name] if name in topics else [t for t in topics if f"/{t}".endswith(name)]
    if len(found) != 1 and is_optional:
        return []
    if len(found) != 1:
        presets = [path.stem for path in sorted((shipped("config") / "devices").glob("*.yaml"))]
        fitting = [p for p in presets if f"/{Source.load(p).topics.get('head_pose')}" in topics]
        raise HumanikError(
            f"the bag has {'several topics' if found else 'no topic'} of {kind} named {name} "
            f"(of that type it has {', '.join(topics) or 'none'}); "
            f"set --source to {' or '.join(fitting) or 'a profile with its topics or tf_frames'}"
        )
    return found
