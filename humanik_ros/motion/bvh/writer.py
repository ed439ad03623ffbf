"""Our body as a BVH file: y up, facing +z, in centimetres, with our T-pose as the zero pose."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from humanik_ros.body.anatomy import JOINT_NAMES, PARENTS
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.bvh.conventions import Y_UP
from humanik_ros.motion.bvh.parser import motion_header
from humanik_ros.motion.solved import SolvedMotion, y_up_rotations
from humanik_ros.motion.text import formatted_rows

_TO_FILE = 100 * Y_UP.T
_DECIMALS = 4
"""A micrometre, or a ten-thousandth of a degree."""
_TIPS = {"head": (0, 0, 0.1), "left_wrist": (0, 0.1, 0), "right_wrist": (0, -0.1, 0)}
_TOE_TIP = (0.03, 0, 0)
"""End Sites, as fractions of height."""


def write_bvh(path: Path, solved: SolvedMotion) -> None:
    """Write a stream that has a fixed rate."""
    order, last = _depth_first(0), np.zeros((3, len(JOINT_NAMES)))
    hierarchy = "\n".join(["HIERARCHY", *_lines(solved.skeleton, 0), ""])
    with path.open("wb") as file:
        file.write((hierarchy + motion_header(solved.frames, 1 / solved.rate)).encode())
        for motion in solved.pieces:
            angles = _euler_angles(y_up_rotations(motion), last)
            last = angles[-1]
            turns = np.degrees(angles.swapaxes(1, 2)[:, order]).reshape(len(motion), -1)
            frames = np.hstack([motion.positions[:, 0] @ _TO_FILE, turns])
            file.write(formatted_rows(frames.round(_DECIMALS), b" "))


def _children(parent: int) -> list[int]:
    return [joint for joint in range(1, len(PARENTS)) if PARENTS[joint] == parent]


def _depth_first(joint: int) -> list[int]:
    return [joint, *(below for child in _children(joint) for below in _depth_first(child))]


def _lines(skeleton: Skeleton, joint: int) -> Iterator[str]:
    def offset(metres: Floats) -> str:
        return "\tOFFSET {:.6f} {:.6f} {:.6f}".format(*metres @ _TO_FILE)

    name, turns = JOINT_NAMES[joint], "Zrotation Xrotation Yrotation"
    tip = skeleton.height * np.array(_TIPS.get(name, _TOE_TIP))
    inside = [line for child in _children(joint) for line in _lines(skeleton, child)]
    yield from (f"JOINT {name}" if joint else f"ROOT {name}", "{", offset(skeleton.offsets[joint]))
    channels = f"3 {turns}" if joint else f"6 Xposition Yposition Zposition {turns}"
    yield f"\tCHANNELS {channels}"
    yield from (f"\t{line}" for line in inside or ["End Site", "{", offset(tip), "}"])
    yield "}"


def _euler_angles(rotations: Floats, last: Floats) -> Floats:
    """(T, 3, N): radians about z, x and y, which carry on from `last` (3, N) without a leap.

    An animation tool interpolates the channels, so a knee that passes a right angle must not
    turn the other two by half a turn. Any z that solves the rotation fixes x and y exactly.
    """
    upper, middle, lower = np.moveaxis(rotations, (2, 3), (0, 1))
    z = _unwrapped(np.arctan2(-upper[1], middle[1]), last[0], np.pi)
    sine, cosine = np.sin(z), np.cos(z)
    x = np.arctan2(lower[1], cosine * middle[1] - sine * upper[1])
    y = np.arctan2(cosine * upper[2] + sine * middle[2], cosine * upper[0] + sine * middle[0])
    return np.stack([z, _unwrapped(x, last[1], 2 * np.pi), _unwrapped(y, last[2], 2 * np.pi)], 1)


def _unwrapped(angles: Floats, last: Floats, period: float) -> Floats:
    leaps = np.rint(np.diff(angles, axis=0, prepend=last[None]) / period)
    return angles - period * leaps.cumsum(axis=0)
