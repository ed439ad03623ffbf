"""Tracked poses from a rosbag2, read without ROS."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from humanik_ros.devices.placeholders import without_placeholders
from humanik_ros.devices.source import POSE_TOPICS, Source
from humanik_ros.devices.tf_frames import TfFrames
from humanik_ros.devices.wire import read_pose_stamped
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.resampling import interpolated, last_at_each_time, tidied
from humanik_ros.settings import shipped

POSE, TF = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage"
_MESSAGES = 30_000
_DISORDER = 1.0
"""Seconds by which messages may be recorded out of their stamps' order."""

Sample = tuple[int, tuple[float, ...]]
"""Which of the three poses it is; then its time and its seven numbers."""


@cache
def types() -> Typestore:
    """The standard messages. Those that we read and write are the same in every distribution."""
    return get_typestore(Stores.ROS2_JAZZY)


def bag_pieces(path: Path, source: Source) -> Iterator[tuple[Floats, Floats]]:
    """Seconds (T,) and poses (T, 3, 7) as the device gave them: a frame at each head's stamp."""
    samples, is_last = _samples(path, source), False
    tracks: list[Floats] = [np.empty((0, 8))] * 3
    while not is_last:
        rows: list[list[tuple[float, ...]]] = [[], [], []]
        for index, row in islice(samples, _MESSAGES):
            rows[index].append(row)
        is_last = sum(map(len, rows)) < _MESSAGES
        tracks = [_extended(*parts) for parts in zip(tracks, rows, POSE_TOPICS, strict=True)]
        # The newest heads wait, for hands that may still be to come.
        horizon = np.inf if is_last else tracks[0][:, 0].max(initial=-np.inf) - 2 * _DISORDER
        times = tracks[0][tracks[0][:, 0] < horizon, 0]
        poses = np.zeros((len(times), 3, 7))
        for index, track in enumerate(tracks):
            if len(track):
                poses[:, index] = interpolated(track[:, 0], track[:, None, 1:], times)[:, 0]
        yield times, poses
        tracks = [t[t[:, 0] >= horizon - (_DISORDER if i else 0)] for i, t in enumerate(tracks)]


def _extended(track: Floats, rows: list[tuple[float, ...]], name: str) -> Floats:
    """`track` (N, 8) with `rows` sorted into it."""
    track = np.vstack([track, np.reshape(rows, (-1, 8))])
    behind = np.maximum.accumulate(track[:, 0]) - track[:, 0]
    if behind.max(initial=0) > _DISORDER:
        raise HumanikError(
            f"the stamps of {name} go back by {behind.max():.1f} s, to "
            f"{track[behind.argmax(), 0]:.3f} s; split the bag there"
        )
    track = track[track[:, 0].argsort(kind="stable")]
    track = track[last_at_each_time(track[:, 0])]
    track[:, 1:] = tidied(track[:, 0], track[:, None, 1:])[:, 0]
    if name != POSE_TOPICS[0]:
        # Hands are interpolated to the head's stamps, which would blend a placeholder into a pose.
        track[:, 1:] = without_placeholders(track[:, 1:])
    return track


def _samples(path: Path, source: Source) -> Iterator[Sample]:
    try:
        with Reader(path) as reader:
            yield from _read(reader, source)
    except (HumanikError, OSError):
        raise
    except Exception as error:
        # A damaged bag fails in whichever of rosbags, SQLite, zstd or YAML meets the damage.
        raise HumanikError(
            f"the bag is damaged, or its recorder was not stopped cleanly: {error}"
        ) from None


def _read(reader: Reader, source: Source) -> Iterator[Sample]:
    frames = TfFrames(source)
    topics = {
        _find(reader, source.topic(name), POSE): index
        for index, name in enumerate(POSE_TOPICS)
        if index not in frames.indices.values()
    }
    wanted = {*topics, *([_find(reader, "tf", TF)] if frames.indices else [])}
    connections = [connection for connection in reader.connections if connection.topic in wanted]
    for connection, received, data in reader.messages(connections):
        if connection.topic in topics:
            # A stamp of zero means that the source does not stamp.
            time, pose = read_pose_stamped(data)
            yield topics[connection.topic], (time or received / 1e9, *pose)
            continue
        message: Any = types().deserialize_cdr(data, TF)
        for index, entry in frames.pick(message.transforms):
            stamp, p, q = entry.header.stamp, entry.transform.translation, entry.transform.rotation
            time = stamp.sec + stamp.nanosec / 1e9 or received / 1e9
            yield index, (time, p.x, p.y, p.z, q.x, q.y, q.z, q.w)


def _find(reader: Reader, name: str, kind: str) -> str:
    """The bag's topic called `name`, or else the only one called so within a namespace."""
    name = "/" + name.lstrip("/")
    topics = sorted({c.topic for c in reader.connections if c.msgtype == kind and c.msgcount})
    found = [name] if name in topics else [t for t in topics if f"/{t}".endswith(name)]
    if len(found) != 1:
        presets = [path.stem for path in sorted((shipped("config") / "devices").glob("*.yaml"))]
        fitting = [p for p in presets if f"/{Source.load(p).topics.get('head_pose')}" in topics]
        raise HumanikError(
            f"the bag has {'several topics' if found else 'no topic'} of {kind} named {name} "
            f"(of that type it has {', '.join(topics) or 'none'}); "
            f"set --source to {' or '.join(fitting) or 'a profile with its topics or tf_frames'}"
        )
    return found[0]
