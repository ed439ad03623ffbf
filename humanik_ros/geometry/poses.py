"""Poses as seven floats: x, y, z in metres, then the quaternion x, y, z, w."""

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.geometry.arrays import Flags, Floats

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
FARTHEST = 1e6
"""Metres. Coordinates are held within this, so that squaring them cannot overflow."""

_CONJUGATE = np.array([-1.0, -1, -1, 1])
_UNITS = Rotation.from_quat(np.eye(4))
_TABLE = np.array([(first * _UNITS).as_quat() for first in _UNITS]).round()
"""The quaternion product: component k of unit i times unit j."""
_PRODUCT, _PRODUCT_FROM_RIGHT = _TABLE.reshape(4, 16), _TABLE.swapaxes(0, 1).reshape(4, 16)
_SANDWICH = np.einsum("ibm,mja,j->ijab", _TABLE, _TABLE, _CONJUGATE)[..., :3, :3]
QUATERNION_FORM = ((_SANDWICH + _SANDWICH.swapaxes(0, 1)) / 2).reshape(16, 9)
"""Takes the products of a unit quaternion's components, in pairs, to its flattened matrix."""
_TO_OUTER, _OUTER_OFFSET = QUATERNION_FORM.T.copy(), np.eye(4).flatten()


def to_quaternions(rotations: Floats) -> Floats:
    """Unit quaternions (..., 4) of rotation matrices (..., 3, 3), without scipy's costly checks."""
    # The outer product of a quaternion with itself is linear in its matrix.
    outer = (rotations.reshape(-1, 9).dot(_TO_OUTER) + _OUTER_OFFSET).reshape(-1, 4, 4)
    rows = outer[np.arange(len(outer)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    # The diagonal sums to four, so the row with its largest entry is never zero.
    rows /= np.sqrt((rows * rows).sum(axis=1, keepdims=True))
    return rows.reshape(*rotations.shape[:-2], 4)


def to_poses(positions: Floats, rotations: Floats) -> Floats:
    """Join positions (..., 3) and rotation matrices (..., 3, 3) into poses (..., 7)."""
    return np.concatenate([positions, to_quaternions(rotations)], axis=-1)


def to_matrix(pose: Floats) -> Floats:
    """The 4 x 4 transform of one pose."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(pose[3:]).as_matrix()
    matrix[:3, 3] = pose[:3]
    return matrix


def are_lost(poses: Floats) -> Flags:
    """(...): which of the poses (..., 7) have a NaN or a zero quaternion."""
    return np.logical_or(np.isnan(poses).any(axis=-1), ~poses[..., 3:].any(axis=-1))


def composed(outer: Floats, inner: Floats) -> Floats:
    """The poses `inner` (..., 7), given in the frames `outer` (..., 7), seen from outside those.

    Where either is lost, so is the result.
    """
    turn = outer[..., 3:]
    left = (turn @ _PRODUCT).reshape(*turn.shape, 4)
    squared = (turn * turn).sum(axis=-1, keepdims=True)
    # A vector is turned by the quaternion on its left and that one's conjugate on its right.
    right = (turn * _CONJUGATE @ _PRODUCT_FROM_RIGHT).reshape(*turn.shape, 4)
    position = (inner[..., None, :3] @ left[..., :3, :] @ right)[..., 0, :3]
    quaternion = (inner[..., None, 3:] @ left)[..., 0, :]
    return np.concatenate([outer[..., :3] + position / np.maximum(squared, 1e-300), quaternion], -1)


def inverted(pose: Floats) -> Floats:
    """The pose that undoes `pose` (7,)."""
    back = np.r_[0, 0, 0, pose[3:] * _CONJUGATE]
    return composed(back, np.r_[-pose[:3], 0, 0, 0, 1])
