"""SE(3) for numba. A frame is a (4, 4) transform, and a vector a tuple, which needs no heap."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.robot.code_cache import CheckedFile, cache_folder

Vec: TypeAlias = tuple[float, float, float]
_IDENTITY = np.eye(4)
Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result in the user's cache."""
    return _jit(function, inline=True)


def jit_outlined(function: Function) -> Function:
    """`jit`, for a long function with many callers. Inlining it only slows the compiler."""
    return _jit(function, inline=False)


def _jit(function: Function, inline: bool) -> Function:
    folder = cache_folder(Path(function.__code__.co_filename))
    # numba reads this setting as it decorates. Other libraries' functions must not see ours.
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        options = {"error_model": "numpy", "forceinline": inline, "fastmath": {"contract"}}
        dispatcher: Any = numba.njit(function, cache=folder is not None, **options)
    finally:
        numba.config.CACHE_DIR = before
    if folder and not numba.config.DISABLE_JIT:
        # numba has no public way to choose how its cache is stored.
        dispatcher._cache._cache_file = CheckedFile(folder, function)
    return cast(Function, dispatcher)


@jit
def vec(values: Floats, start: int = 0) -> Vec:
    """Three numbers of `values`, from `start`."""
    return values[start], values[start + 1], values[start + 2]


@jit
def column(frame: Floats, index: int) -> Vec:
    """A frame's x, y or z axis, or its origin."""
    return frame[0, index], frame[1, index], frame[2, index]


@jit
def add_scaled(start: Vec, direction: Vec, amount: float) -> Vec:
    """`start` plus `amount` times `direction`."""
    return (
        start[0] + amount * direction[0],
        start[1] + amount * direction[1],
        start[2] + amount * direction[2],
    )


@jit
def minus(a: Vec, b: Vec) -> Vec:
    """`a` minus `b`."""
    return add_scaled(a, b, -1.0)


@jit
def scaled(a: Vec, factor: float) -> Vec:
    """`a` times `factor`."""
    return add_scaled((0.0, 0.0, 0.0), a, factor)


@jit
def dot(a: Vec, b: Vec) -> float:
    """The dot product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def norm(a: Vec) -> float:
    """The length, never quite zero."""
    return math.sqrt(dot(a, a) + 1e-30)


@jit
def clamp_norm(a: Vec, length: float) -> Vec:
    """`a`, shortened to `length` if it is longer."""
    return scaled(a, min(1.0, length / norm(a)))


@jit
def cross(a: Vec, b: Vec) -> Vec:
    """The cross product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit
def rotate(frame: Floats, direction: Vec) -> Vec:
    """R d: a `direction` given in `frame`, in the parent's axes."""
    x = scaled(column(frame, 0), direction[0])
    return add_scaled(add_scaled(x, column(frame, 1), direction[1]), column(frame, 2), direction[2])


@jit
def transform_point(frame: Floats, point: Vec) -> Vec:
    """R p + t: a `point` given in `frame`, in the parent frame."""
    return add_scaled(rotate(frame, point), column(frame, 3), 1.0)


@jit
def inverse_rotate(frame: Floats, direction: Vec) -> Vec:
    """R' d: a `direction` given in the parent's axes, in those of `frame`."""
    x, y, z = column(frame, 0), column(frame, 1), column(frame, 2)
    return dot(direction, x), dot(direction, y), dot(direction, z)


@jit
def inverse_transform_point(frame: Floats, point: Vec) -> Vec:
    """R' (p - t): a `point` given in the parent frame, in `frame`."""
    return inverse_rotate(frame, minus(point, column(frame, 3)))


@jit
def wrapped(angle: float) -> float:
    """The same angle, between -pi and pi."""
    return angle - 2 * math.pi * np.floor(angle / (2 * math.pi) + 0.5)


@jit
def joint_transform(parent: Floats, origin: Floats, turn: float, slide: float, out: Floats) -> None:
    """Write `parent` times `origin`, then turned about and slid along its z axis, to `out`."""
    cosine, sine = math.cos(turn), math.sin(turn)
    x, y = rotate(parent, column(origin, 0)), rotate(parent, column(origin, 1))
    z = rotate(parent, column(origin, 2))
    position = add_scaled(transform_point(parent, column(origin, 3)), z, slide)
    for row in range(3):
        out[row, 0] = cosine * x[row] + sine * y[row]
        out[row, 1] = cosine * y[row] - sine * x[row]
        out[row, 2] = z[row]
        out[row, 3] = position[row]
        out[3, row] = 0.0
    out[3, 3] = 1.0


@jit
def product(first: Floats, second: Floats) -> Floats:
    """The product of two transforms."""
    out = np.empty((4, 4))
    joint_transform(first, second, 0.0, 0.0, out)
    return out


@jit
def inverse(frame: Floats) -> Floats:
    """The inverse of a transform."""
    out = np.zeros((4, 4))
    out[3, 3], origin = 1.0, inverse_transform_point(frame, (0.0, 0.0, 0.0))
    for row in range(3):
        out[row, 0], out[row, 1], out[row, 2] = column(frame, row)
        out[row, 3] = origin[row]
    return out


@jit
def tree_frames(
    parents: Indices, origins: Floats, slides: Flags, q: Floats, body: int, mount: Floats
) -> Floats:
    """Forward kinematics of a `Description`, seen from the frame at `mount` on `body`."""
    frames = np.empty((len(q) + 1, 4, 4))
    # First the root, by climbing from `body`; then everything else, from the root.
    frames[0] = inverse(mount)
    while body:
        turn, slide = (0.0, q[body - 1]) if slides[body - 1] else (q[body - 1], 0.0)
        joint_transform(_IDENTITY, origins[body - 1], turn, slide, frames[1])
        joint_transform(frames[0], inverse(frames[1]), 0.0, 0.0, frames[0])
        body = parents[body - 1]
    for joint in range(len(q)):
        turn, slide = (0.0, q[joint]) if slides[joint] else (q[joint], 0.0)
        joint_transform(frames[parents[joint]], origins[joint], turn, slide, frames[joint + 1])
    return frames


@jit
def pose_to_transform(pose: Floats) -> Floats:
    """The transform of a pose, whose quaternion may have any length."""
    out = np.empty((4, 4))
    write_transform(pose, out)
    return out


@jit
def write_transform(pose: Floats, out: Floats) -> None:
    """`pose_to_transform`, into `out`."""
    x, y, z, w = pose[3], pose[4], pose[5], pose[6]
    s = 2 / (x * x + y * y + z * z + w * w)
    rows = (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), pose[0]),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), pose[1]),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), pose[2]),
        (0.0, 0.0, 0.0, 1.0),
    )
    for row in range(4):
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = rows[row]


@jit
def rotation_error(start: Floats, end: Floats) -> Vec:
    """log(R_end R_start'): the rotation vector from `start` to `end`, in their parent's axes."""
    sine, trace = (0.0, 0.0, 0.0), 0.0
    for axis in range(3):
        sine = add_scaled(sine, cross(column(start, axis), column(end, axis)), 0.5)
        trace += dot(column(start, axis), column(end, axis))
    angle = math.atan2(norm(sine), (trace - 1) / 2)
    if angle < math.pi - 1e-6:
        return scaled(sine, angle / norm(sine))
    # Half a turn has no sine, but its axis lies midway between any direction and its image.
    middle = (0.0, 0.0, 0.0)
    for axis in range(3):
        candidate = add_scaled(column(start, axis), column(end, axis), 1.0)
        middle = candidate if norm(candidate) > norm(middle) else middle
    return scaled(middle, angle / norm(middle))


@jit
def displaced(frame: Floats, shift: Vec, turn: Vec) -> Floats:
    """`frame` turned in place by the rotation vector `turn`, and moved by `shift`."""
    half = norm(turn) / 2
    x, y, z = scaled(turn, math.sin(half) / (2 * half))
    out = product(pose_to_transform(np.array((0.0, 0.0, 0.0, x, y, z, math.cos(half)))), frame)
    out[0, 3], out[1, 3], out[2, 3] = add_scaled(column(frame, 3), shift, 1.0)
    return out
