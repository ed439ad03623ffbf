"""Recordings in each format, written without any of the package's own writers."""

from contextlib import closing
from functools import cache

import numpy as np
from people import Y_UP
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import PARENTS
from humanik_ros.motion.recording import Recording, Setup

COLUMNS = ["time"] + [
    f"{part}_{c}"
    for part in ("head", "left", "right")
    for c in ("x", "y", "z", "qx", "qy", "qz", "qw")
]
TOPICS = ("/head_pose", "/left_hand_pose", "/right_hand_pose")
EPOCH = 1_700_000_000


def csv_text(times, poses, columns=COLUMNS):
    rows = np.column_stack([times, poses.reshape(len(times), 21)])
    return "\n".join([",".join(columns), *(",".join(f"{v:.9f}" for v in row) for row in rows), ""])


def amass_arrays(motion, columns=156):
    """SMPL's zero pose has y up and faces +z, and its root turns that into a world with z up."""
    world = motion.rotations @ Y_UP.T
    local = world[:, PARENTS].swapaxes(2, 3) @ world
    local[:, 0] = world[:, 0]
    poses = np.zeros((len(motion), columns))
    poses[:, :66] = Rotation.from_matrix(local.reshape(-1, 3, 3)).as_rotvec().reshape(-1, 66)
    rate = round(1 / (motion.times[1] - motion.times[0]))
    return {"poses": poses, "trans": motion.positions[:, 0], "mocap_framerate": rate}


@cache
def store():
    return get_typestore(Stores.ROS2_HUMBLE)


def _new(kind, *fields):
    return store().types[kind.replace("/", "/msg/")](*fields)


def _header(time, frame):
    stamp = _new("builtin_interfaces/Time", *divmod(round(time * 1e9), 10**9))
    return _new("std_msgs/Header", stamp, frame)


def pose_stamped(time, pose, frame="xr_local"):
    parts = _new("geometry_msgs/Point", *pose[:3]), _new("geometry_msgs/Quaternion", *pose[3:])
    return _new(
        "geometry_msgs/PoseStamped", _header(time, frame), _new("geometry_msgs/Pose", *parts)
    )


def tf_message(time, child, pose):
    parts = _new("geometry_msgs/Vector3", *pose[:3]), _new("geometry_msgs/Quaternion", *pose[3:])
    transform = _new("geometry_msgs/Transform", *parts)
    entry = _new("geometry_msgs/TransformStamped", _header(time, "world"), child, transform)
    return _new("tf2_msgs/TFMessage", [entry])


def pose_messages(times, poses, topics=TOPICS):
    """Each message's time of arrival, topic and content."""
    return [
        (time + 0.003, topic, pose_stamped(time, pose, "f" * (index % 9)))
        for index, (time, frame) in enumerate(zip(times, poses, strict=True))
        for topic, pose in zip(topics, frame, strict=True)
    ]


def write_bag(path, messages, storage="mcap"):
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()]) as bag:
        connections = {}
        for time, topic, message in sorted(messages, key=lambda entry: entry[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=store())
            bag.write(connections[topic], round(time * 1e9), store().serialize_cdr(message, kind))
    return path


def read_bag(path, topic):
    with Reader(path) as bag:
        messages = bag.messages(bag.topics[topic].connections)
        return [store().deserialize_cdr(data, c.msgtype) for c, _, data in messages]


def read_poses(path, rate=0.0, **setup):
    """All of a recording's times and poses."""
    with closing(Recording(path, Setup(**setup))) as recording:
        pieces = (frame[:2] for frame in recording.pieces(rate))
        return tuple(map(np.concatenate, zip(*pieces, strict=True)))


def assert_poses(found, expected, atol=1e-6):
    """A quaternion and its negative are one rotation."""
    signs = np.sign((found[..., 3:] * expected[..., 3:]).sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(found[..., :3], expected[..., :3], atol=atol, rtol=0)
    np.testing.assert_allclose(found[..., 3:] * signs, expected[..., 3:], atol=atol, rtol=0)
