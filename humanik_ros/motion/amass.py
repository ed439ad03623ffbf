"""AMASS's .npz files: SMPL's joint rotations and the root translation.  Nothing is unpickled.

The bones are in the SMPL model, which is not ours to ship. So a typical adult takes their place.
"""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import HEAD, JOINT_NAMES, joints
from humanik_ros.body.skeleton.bones import TOE_HEIGHT, Skeleton
from humanik_ros.body.state import Motion, positions_from_pelvis, world_rotations
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import to_quaternions
from humanik_ros.motion.bvh.conventions import Y_UP
from humanik_ros.motion.solved import SolvedMotion, y_up_rotations

MAX_FRAMES = 2_000_000
"""In a file that is read whole."""
_PIECE = 8192
_RATES = ("mocap_framerate", "mocap_frame_rate")
_BODY, _SMPL_H, _SMPL_X = 3 * len(JOINT_NAMES), 156, 165
"""The columns of `poses` that are our joints', and all that each model has."""
_ADULT = Skeleton.from_height(1.7)


def read_amass(path: Path) -> Motion:
    """A whole file."""
    pieces = [*amass_pieces(path, MAX_FRAMES)]
    fields = zip(*((p.times, p.positions, p.rotations) for p in pieces), strict=True)
    times, positions, rotations = map(np.concatenate, fields)
    return Motion(pieces[0].skeleton, times, positions, rotations)


def amass_pieces(path: Path, limit: float = math.inf) -> Iterator[Motion]:
    """A file of up to `limit` frames, a piece at a time."""
    try:
        with ZipFile(path) as archive:
            yield from _pieces(archive, limit)
    except HumanikError:
        raise
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise HumanikError(f"this is not a whole .npz file: {error}") from None


def lacks_poses(path: Path) -> bool:
    """Whether `path` is a sound .npz file of something other than motion."""
    try:
        with ZipFile(path) as archive:
            return "poses.npy" not in archive.namelist()
    except (BadZipFile, OSError):
        return False


def write_amass(path: Path, solved: SolvedMotion) -> None:
    """Write SMPL-H's layout with flat hands and no shape, and our bones as `offsets`."""
    pelvis = []
    with ZipFile(path, "w") as archive:
        with open_array(archive, "poses", (solved.frames, _SMPL_H), "<f4") as file:
            for motion in solved.pieces:
                local = y_up_rotations(motion)
                local[:, 0] = Y_UP.T @ local[:, 0]
                poses = np.zeros((len(motion), _SMPL_H), "<f4")
                vectors = Rotation.from_quat(to_quaternions(local).reshape(-1, 4)).as_rotvec()
                poses[:, :_BODY] = vectors.reshape(-1, _BODY)
                file.write(poses.tobytes())
                pelvis.append(motion.positions[:, 0].copy())
        arrays = {
            "trans": np.concatenate(pelvis),
            "mocap_framerate": solved.rate,
            "gender": "neutral",
            "betas": np.zeros(16),
            "dmpls": np.broadcast_to(np.float32(0), (solved.frames, 8)),
            "offsets": solved.skeleton.offsets @ Y_UP.T,
        }
        for name, values in arrays.items():
            add_array(archive, name, values)


def open_array(archive: ZipFile, name: str, shape: tuple[int, ...], dtype: str) -> IO[bytes]:
    """A new array in an .npz file, ready for its bytes."""
    file = archive.open(f"{name}.npy", "w", force_zip64=True)
    npy.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file


def add_array(archive: ZipFile, name: str, values: object) -> None:
    """Put a whole array into an .npz file."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        npy.write_array(file, np.asarray(values), allow_pickle=False)


class _Array:
    """An array of numbers in an .npz file, read some rows at a time."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._name, self._file = name, archive.open(f"{name}.npy")
        is_first = npy.read_magic(self._file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, self._by_columns, self._dtype = read_header(self._file)
        if self._dtype.kind not in "fiu":
            raise HumanikError(f"{name} must hold plain numbers; pickled objects are never loaded")
        self.shape = shape or (1,)
        self.rows, self.width = self.shape[0], math.prod(self.shape[1:])

    def pieces(self) -> Iterator[Floats]:
        """Runs of `_PIECE` rows, as (rows, width)."""
        starts = range(0, self.rows, _PIECE)
        if self._by_columns:
            whole = self._read(self.rows).reshape(self.shape, order="F").reshape(self.rows, -1)
            return (whole[start : start + _PIECE] for start in starts)
        return (self._read(min(_PIECE, self.rows - s)).reshape(-1, self.width) for s in starts)

    def _read(self, rows: int) -> Floats:
        count = rows * self.width
        values = np.frombuffer(self._file.read(count * self._dtype.itemsize), self._dtype, count)
        if not np.isfinite(values).all():
            raise HumanikError(f"{self._name} has a NaN or infinite value")
        return values.astype(float)


def _pieces(archive: ZipFile, limit: float) -> Iterator[Motion]:
    names = [name.removesuffix(".npy") for name in archive.namelist()]
    rate_name = next((name for name in _RATES if name in names), _RATES[0])
    if missing := [name for name in ("poses", "trans", rate_name) if name not in names]:
        raise HumanikError(f"an AMASS file has {', '.join(missing)}; this has {', '.join(names)}")
    poses, trans = _Array(archive, "poses"), _Array(archive, "trans")
    if not (poses.rows and _BODY <= poses.width <= _SMPL_X and trans.shape == (poses.rows, 3)):
        raise HumanikError(
            f"poses must be (T, {_BODY} to {_SMPL_X}) and trans (T, 3), with T > 0, "
            f"not {poses.shape} and {trans.shape}"
        )
    if poses.rows > limit:
        raise HumanikError(f"the file is over the limit of {limit:,} frames; split it")
    rate = _small(archive, rate_name, 1).item()
    if not 1 <= rate <= 10_000:
        raise HumanikError(f"{rate_name} must be 1 to 10,000 frames a second, not {rate:g}")

    for index, (vectors, pelvis) in enumerate(zip(poses.pieces(), trans.pieces(), strict=True)):
        rotations = _joint_rotations(vectors)
        if not index:
            world = Y_UP if _is_y_up(rotations, pelvis) else np.eye(3)
            if "offsets" in names:
                skeleton = Skeleton(_small(archive, "offsets", _BODY).reshape(-1, 3) @ Y_UP)
            else:
                skeleton = _fitted_skeleton(world.T @ rotations, pelvis @ world)
        rotations = world.T @ rotations
        times = (index * _PIECE + np.arange(len(pelvis))) / rate
        positions = positions_from_pelvis(skeleton, rotations) + (pelvis @ world)[:, None]
        yield Motion(skeleton, times, positions, rotations)


def _small(archive: ZipFile, name: str, size: int) -> Floats:
    array = _Array(archive, name)
    if array.rows * array.width != size:
        raise HumanikError(f"{name} must hold {size} numbers, not {array.shape}")
    return next(array.pieces())


def _joint_rotations(vectors: Floats) -> Floats:
    """(T, 22, 3, 3): our joints' frames in the file's world."""
    if np.abs(vectors[:, 3:_BODY]).max() > 4 * np.pi:
        raise HumanikError("poses must be rotation vectors in radians, and these look like degrees")
    ours = vectors[:, :_BODY].reshape(-1, 3) @ Y_UP
    rotations = Rotation.from_rotvec(ours).as_matrix().reshape(len(vectors), -1, 3, 3)
    rotations[:, 0] = Y_UP @ rotations[:, 0]
    return world_rotations(rotations)


def _is_y_up(rotations: Floats, pelvis: Floats) -> bool:
    """AMASS has z up, but other SMPL data keeps the model's y. Someone lying down is neither."""
    reach = positions_from_pelvis(_ADULT, rotations[::10])
    up = unit(reach[:, HEAD] - reach[:, joints("ankle")].mean(axis=1)).mean(axis=0)
    _, y, z = np.median(pelvis, axis=0)
    return bool(up[1] > 0.8 and 0.6 < y < 1.5 and not 0.05 < z < 0.3)


def _fitted_skeleton(rotations: Floats, pelvis: Floats) -> Skeleton:
    """A typical adult, scaled so that the feet meet the floor, if that scale is a person's."""
    if abs(height := np.median(pelvis[:, 2])) > 10:
        raise HumanikError(f"trans must be in metres, but the pelvis is {height:.0f} up")
    legs = -positions_from_pelvis(_ADULT, rotations)[:, joints("foot"), 2].min(axis=1)
    upright = legs > 0.7
    fits = (pelvis[upright, 2] - TOE_HEIGHT) / legs[upright]
    # Frames in the air would pull a median up.
    scale = np.percentile(fits, 25) if len(fits) else 1.0
    return Skeleton(_ADULT.offsets * scale) if 0.82 < scale < 1.2 else _ADULT
