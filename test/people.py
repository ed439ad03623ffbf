"""Small made-up people and motions, for tests that need no captured data."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros import JOINT_NAMES, BodyTracker, Skeleton
from humanik_ros.body.anatomy import PARENTS
from humanik_ros.devices.frame import OperatorFrame
from humanik_ros.devices.pipeline import InputPipeline
from humanik_ros.devices.source import Anatomical, Source
from humanik_ros.geometry.swivel import HOMES, SIGNS, ZEROS, zero_direction
from humanik_ros.motion.scripted import DURATION, HEIGHT, scripted_poses

SKELETON = Skeleton.from_height(HEIGHT)
J = {name: index for index, name in enumerate(JOINT_NAMES)}
TRACKED = [J["head"], J["left_wrist"], J["right_wrist"]]


def script(seconds=DURATION, rate=60, start=0.0):
    times = start + np.arange(int(seconds * rate)) / rate
    return times, scripted_poses(times)


def solve(times, poses, skeleton=SKELETON, **options):
    return BodyTracker(skeleton).solve(times, *poses.swapaxes(0, 1), **options)


@cache
def scripted_motion(rate=60):
    return solve(*script(rate=rate))


def live(poses, calibration=None, seated=False, height=1.75, source="anatomical"):
    """The `poses` (T, 3, 7) after the input pipeline, a frame at a time."""
    pipeline = InputPipeline(Source.load(source), calibration, seated)
    frames = (OperatorFrame(np.array([i / 90]), pose[None]) for i, pose in enumerate(poses))
    return np.vstack([pipeline(frame, height).poses for frame in frames])


def moved(poses, yaw=0.0, shift=(0, 0, 0)):
    """Poses (..., 7) turned about z and then shifted."""
    turn, flat = Rotation.from_euler("z", yaw), poses.reshape(-1, 7)
    parts = turn.apply(flat[:, :3]) + shift, (turn * Rotation.from_quat(flat[:, 3:])).as_quat()
    return np.hstack(parts).reshape(poses.shape)


def turned(pose, axis, degrees):
    """A pose turned about one of its own axes."""
    turn = Rotation.from_quat(pose[3:]) * Rotation.from_euler(axis, degrees, degrees=True)
    return np.r_[pose[:3], turn.as_quat()]


def misses(body, poses):
    """Millimetres and degrees between the body's head and wrists and `poses` (..., 3, 7)."""
    found = Rotation.from_matrix(body.rotations[..., TRACKED, :, :].reshape(-1, 3, 3))
    angles = (found.inv() * Rotation.from_quat(poses[..., 3:].reshape(-1, 4))).magnitude()
    distances = np.linalg.norm(body.positions[..., TRACKED, :] - poses[..., :3], axis=-1)
    return 1000 * distances, np.degrees(angles).reshape(distances.shape)


MIXAMO = [
    "Hips",
    "LeftUpLeg",
    "RightUpLeg",
    "Spine",
    "LeftLeg",
    "RightLeg",
    "Spine1",
    "LeftFoot",
    "RightFoot",
    "Spine2",
    "LeftToeBase",
    "RightToeBase",
    "Neck",
    "LeftShoulder",
    "RightShoulder",
    "Head",
    "LeftArm",
    "RightArm",
    "LeftForeArm",
    "RightForeArm",
    "LeftHand",
    "RightHand",
]
Y_UP = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])


def bvh_text(motion, names=MIXAMO, scale=100.0, axes=Y_UP, order="ZXY", six=False, zero=None):
    """`motion` as a BVH file. `zero` (22, 3, 3) are the file's joint frames, seen from ours."""
    zero = np.tile(axes.T, (22, 1, 1)) if zero is None else zero
    world = axes @ motion.rotations @ zero
    local = world[:, PARENTS].swapaxes(2, 3) @ world
    local[:, 0] = world[:, 0]
    offsets = scale * np.einsum("ji,jik->jk", motion.skeleton.offsets, zero[PARENTS])
    tips = {"head": (0, 0, 0.15), "left_wrist": (0, 0.1, 0), "right_wrist": (0, -0.1, 0)}
    lines, columns = ["HIERARCHY"], []

    def write(joint):
        channels = [f"{axis}rotation" for axis in order]
        if six or not joint:
            channels = [f"{axis}position" for axis in "XYZ"] + channels
            place = offsets[joint] if joint else scale * motion.positions[:, 0] @ axes.T
            columns.append(np.broadcast_to(place, (len(motion), 3)))
        columns.append(Rotation.from_matrix(local[:, joint]).as_euler(order, degrees=True))
        lines.extend([f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{"])
        lines.append("OFFSET {:.9f} {:.9f} {:.9f}".format(*offsets[joint]))
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child in range(1, 22) if PARENTS[child] == joint]
        for child in children:
            write(child)
        if not children:
            tip = scale * np.array(tips.get(JOINT_NAMES[joint], (0.05, 0, 0))) @ zero[joint]
            lines.extend(["End Site", "{", "OFFSET {:.9f} {:.9f} {:.9f}".format(*tip), "}"])
        lines.append("}")

    write(0)
    lines += [
        "MOTION",
        f"Frames: {len(motion)}",
        f"Frame Time: {motion.times[1] - motion.times[0]:.7f}",
    ]
    lines += [" ".join(f"{value:.7f}" for value in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n"


def calibration_take(times, skeleton=SKELETON, offsets=None, wrists=1.0):
    """(T, 3, 7): a T-pose for five seconds, then wrists that turn. `offsets` misplace the hands."""
    poses = np.tile(
        np.c_[skeleton.rest_positions[TRACKED], np.zeros((3, 3)), np.ones(3)], (len(times), 1, 1)
    )
    waves = 0.6 * wrists * np.sin(np.maximum(times - 5.3, 0)[:, None] * [4.0, 5.5, 7.0])
    for hand in (1, 2):
        turn, shift = (
            Rotation.from_rotvec(waves),
            np.r_[0, 0, 0, 0, 0, 0, 1] if offsets is None else offsets[hand - 1],
        )
        poses[:, hand, :3] += turn.apply(shift[:3]) + 0.01 * np.sin(
            0.6 * times[:, None] + [0, 1, 2]
        )
        poses[:, hand, 3:] = (turn * Rotation.from_quat(shift[3:])).as_quat()
    return poses


def headset_recording(path):
    """Times and anatomical poses from one of the real VR recordings, taken for grip poses."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    columns = ("pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z", "rot_w")
    poses = np.array(
        [[table[f"{part}_{c}"] for c in columns] for part in ("head", "left_hand", "right_hand")]
    )
    poses[:, :3] /= 100
    source = Source.load("openxr_hands" if "hand" in path.name else "openxr_aim")
    return table["delta_time_ms"] / 1000, Anatomical(source)(poses.transpose(2, 0, 1))


def swivel_axes(axes):
    """Where swivels of 0 and of 90 degrees point, for four limbs along unit `axes` (..., 4, 3)."""
    on_home, on_zero = ((axes * row).sum(axis=-1, keepdims=True) for row in (HOMES, ZEROS))
    zeros = zero_direction(axes, HOMES, ZEROS, on_home, on_zero)
    return zeros, SIGNS[:, None] * np.cross(axes, zeros)
