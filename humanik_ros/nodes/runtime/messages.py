"""Between ROS messages and our arrays."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from humanik_ros.body.anatomy import ANGLE_NAMES
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Body
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import FARTHEST, are_lost
from humanik_ros.geometry.target import Target
from humanik_ros.msg import ArmTarget, BodyState

_EDITED_FRAME = "edited/floor"


def seconds(stamp: Any) -> float:
    """A Time or a Duration, in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_stamp(time: float, kind: type = Time) -> Any:
    """Seconds, as a Time or a Duration."""
    whole = math.floor(time)
    return kind(sec=whole, nanosec=min(round((time - whole) * 1e9), 999_999_999))


def read(position: Any, orientation: Quaternion) -> Floats:
    """A pose (7,) from a Point or a Vector3, and a Quaternion."""
    p, q = position, orientation
    return np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w])


def read_pose(pose: Pose) -> Floats:
    """A pose (7,) from a Pose."""
    return read(pose.position, pose.orientation)


def read_valid_pose(pose: Pose, name: str) -> Floats:
    """A pose (7,) from a Pose, or an error about `name` if it is not one."""
    values = read_pose(pose)
    if are_lost(values) or np.abs(values).max() > FARTHEST:
        raise HumanikError(f"{name} has a NaN, infinite or impossible value")
    return values


def write(position: Any, orientation: Quaternion, pose: Sequence[float]) -> None:
    """Fill a Point or a Vector3, and a Quaternion. That is much faster than making them."""
    p, q = position, orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = pose


def write_pose(message: Pose, pose: Sequence[float]) -> None:
    """Fill a Pose."""
    write(message.position, message.orientation, pose)


def points(positions: Floats) -> list[Point]:
    """Positions (N, 3) as Points."""
    return [Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]


def tf_message(links: Iterable[tuple[str, str, Floats]]) -> TFMessage:
    """Unstamped transforms, each from a parent frame, a child frame and a pose (7,)."""
    transforms = []
    for parent, child, pose in links:
        transforms.append(entry := TransformStamped(child_frame_id=child))
        entry.header.frame_id = parent
        write(entry.transform.translation, entry.transform.rotation, pose.tolist())
    return TFMessage(transforms=transforms)


def write_transforms(message: TFMessage, stamp: Time, poses: Iterable[Sequence[float]]) -> None:
    """Stamp and fill the first transforms of `message`, one for each pose."""
    for entry, pose in zip(message.transforms, poses, strict=False):
        entry.header.stamp = stamp
        write(entry.transform.translation, entry.transform.rotation, pose)


def on_floor(x: float, y: float, yaw: float, height: float = 0.0) -> Floats:
    """The pose (7,) of something that stands at x, y in metres, and faces `yaw` in radians."""
    return np.array([x, y, height, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)])


def write_target(message: ArmTarget, target: Target) -> None:
    """Fill an ArmTarget, except for its stamps and its inhibit_reason."""
    write_pose(message.hand, target.hand.tolist())
    write(message.shoulder, message.torso, target.shoulder.tolist())
    write_pose(message.head, target.head.tolist())
    write_pose(message.pelvis, target.pelvis.tolist())
    message.arm_length, message.swivel = target.length, target.swivel
    message.measured = target.measured


def read_target(message: ArmTarget) -> tuple[float, float, Target]:
    """An ArmTarget's stamp and source stamp in seconds, and its contents."""
    target = Target(
        hand=read_pose(message.hand),
        shoulder=read(message.shoulder, message.torso),
        head=read_pose(message.head),
        pelvis=read_pose(message.pelvis),
        length=message.arm_length,
        swivel=message.swivel,
        measured=message.measured,
        posed=message.header.frame_id == _EDITED_FRAME,
        inhibit_reason=message.inhibit_reason,
    )
    return seconds(message.header.stamp), seconds(message.source_stamp), target


def read_body(message: BodyState, known: Skeleton) -> Body:
    """The contents of a BodyState. It keeps the `known` skeleton if its bones are the same."""
    poses, angles = np.array([*map(read_pose, message.joints)]), np.array(message.joint_angles)
    numbers = np.r_[poses.flat, angles, message.swivels]
    if (
        len(angles) != len(ANGLE_NAMES)
        or are_lost(poses).any()
        or not np.abs(numbers).max() < FARTHEST
    ):
        raise HumanikError(f"a body needs {len(ANGLE_NAMES)} angles, and finite values throughout")
    offsets = np.reshape(message.offsets, (-1, 3))
    return Body(
        known if (offsets == known.offsets).all() else Skeleton(offsets),
        poses[:, :3],
        Rotation.from_quat(poses[:, 3:]).as_matrix(),
        angles,
        *map(np.array, (message.swivels, message.estimated, message.missed)),
    )
