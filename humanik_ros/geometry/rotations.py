"""Rotations in torch, batched over any leading axes."""

from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import QUATERNION_FORM

TINY = 1e-12
"""Keeps a division or a gradient finite at a singular point, and is too small to show elsewhere."""


def constant(values: object) -> Tensor:
    """A tensor that follows its module's device and precision, and is not saved with weights."""
    return nn.Buffer(torch.tensor(np.array(values)), persistent=False)


def constant_like(tensor: Tensor, values: Any) -> Tensor:
    """`values` on the device of `tensor`, and in its precision unless they are integers.

    They are copied there only once, so this can be part of a CUDA graph. Do not change the result.
    """
    array = np.asarray(values)
    dtype = torch.long if array.dtype.kind == "i" else tensor.dtype
    # torch.export runs on fake tensors, which must not be cached.
    copied = _copied.__wrapped__ if torch.compiler.is_exporting() else _copied
    return copied(array.tobytes(), array.dtype, array.shape, dtype, tensor.device)


@cache
@torch.inference_mode(False)
def _copied(data: bytes, kind: np.dtype, shape: tuple, dtype: torch.dtype, device: Any) -> Tensor:
    return torch.tensor(np.frombuffer(data, kind).reshape(shape), dtype=dtype, device=device)


def length(vectors: Tensor) -> Tensor:
    """(..., 1): the lengths of (..., 3) vectors, never zero."""
    return ((vectors * vectors).sum(-1, keepdim=True) + TINY**2).sqrt()


def normalized(vectors: Tensor) -> Tensor:
    """Vectors (..., N) scaled to length one."""
    return vectors / length(vectors)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """(..., 1): dot products along the last axis."""
    return (first * second).sum(-1, keepdim=True)


def cross(first: Tensor, second: Tensor) -> Tensor:
    """Cross products along the last axis."""
    return torch.linalg.cross(*torch.broadcast_tensors(first, second))


def wrapped(angles: Tensor) -> Tensor:
    """The same angles, from -pi up to pi."""
    return angles - 2 * np.pi * (angles / (2 * np.pi) + 0.5).floor()


def arctan(sine: Tensor, cosine: Tensor) -> Tensor:
    """The angle of (cosine, sine), with a finite gradient where both are zero."""
    return torch.atan2(sine, cosine + TINY)


def skew(vectors: Floats) -> Floats:
    """(..., 3, 3): the matrices that take a cross product with (..., 3) vectors from the left."""
    return np.cross(np.eye(3), vectors[..., None, :])


def so3_exp(vectors: Tensor) -> Tensor:
    """Rotation matrices (..., 3, 3) from rotation vectors (..., 3), by Rodrigues' formula."""
    angles = length(vectors)
    across = (vectors / angles) @ constant_like(vectors, skew(np.eye(3)).reshape(3, 9))
    across, angles = across.unflatten(-1, (3, 3)), angles[..., None]
    eye = constant_like(vectors, np.eye(3))
    return eye + angles.sin() * across + (1 - angles.cos()) * across @ across


def quaternions_of(rotations: Tensor) -> Tensor:
    """Unit quaternions (..., 4) of rotation matrices (..., 3, 3), as `poses.to_quaternions`."""
    outer = rotations.flatten(-2) @ constant_like(rotations, QUATERNION_FORM.T)
    outer = outer.unflatten(-1, (4, 4)) + constant_like(rotations, np.eye(4))
    best = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    return normalized(outer.take_along_dim(best, -2)[..., 0, :])


def rotation_from_axes(forwards: Tensor, lefts: Tensor) -> Tensor:
    """Rotations (..., 3, 3) whose x axis is along `forwards`, and y axis toward `lefts`."""
    forwards = normalized(forwards)
    ups = normalized(cross(forwards, lefts))
    return torch.stack([forwards, cross(ups, forwards), ups], dim=-1)


def axes_of(quaternions: Tensor) -> Tensor:
    """Quaternions (..., 4) of any length to their frames' x, y and z axes, as rows (..., 3, 3)."""
    quaternions = normalized(quaternions)
    products = (quaternions[..., :, None] * quaternions[..., None, :]).flatten(-2)
    return (products @ constant_like(products, QUATERNION_FORM)).unflatten(-1, (3, 3)).mT


class Hinges(nn.Module):
    """Rotation matrices (..., *N, 3, 3) from angles (..., *N) about fixed unit `axes` (*N, 3).

    A zero axis gives the identity.
    """

    def __init__(self, axes: Floats) -> None:
        super().__init__()
        across = skew(axes)
        self.fixed = constant(np.eye(3) + across @ across)
        self.with_sine = constant(across)
        self.with_cosine = constant(-across @ across)

    def forward(self, angles: Tensor) -> Tensor:
        angles = angles[..., None, None]
        return self.fixed + self.with_sine * angles.sin() + self.with_cosine * angles.cos()


class EulerDecomposition(nn.Module):
    """Split rotations (..., N, 3, 3) into angles (..., N, 3) about three hinges each.

    `axes` is (N, 3, 3), a hinge a row; the middle one is perpendicular to the other two. Angles
    wrap half a turn from `centres` (N, 3), so that a joint never wraps inside its range.
    """

    def __init__(self, axes: Floats, centres: Floats) -> None:
        super().__init__()
        first, middle, last = axes.swapaxes(0, 1)
        third = unit(np.cross(first, middle))
        sign = np.sign((last * third).sum(-1, keepdims=True))
        tilt = np.arcsin((sign * last * first).sum(-1))

        def turn(axis: Floats, angle: Floats) -> Floats:
            return Rotation.from_rotvec(axis * angle[:, None]).as_matrix()

        # In this basis the three hinges are plain x, y and z Euler angles.
        basis = np.stack([first, middle, third], axis=-1)
        before = basis.swapaxes(1, 2) @ turn(first, -centres[:, 0])
        after = turn(last, -centres[:, 2]) @ turn(middle, tilt) @ basis
        entries = np.einsum("nai,njb->nijab", before, after).reshape(-1, 9, 3, 3)
        zero = np.zeros_like(entries[..., 0, 0])
        sines = [-entries[..., 1, 2], entries[..., 0, 2], -sign * entries[..., 0, 1]]
        cosines = [entries[..., 2, 2], zero, entries[..., 0, 0]]
        self.entries = constant(np.stack([*sines, *cosines], axis=-1))
        self.middle = constant([0.0, 1.0, 0.0])
        self.shift = constant(np.stack([centres[:, 0], -tilt, centres[:, 2]], axis=-1))

    def forward(self, rotations: Tensor) -> Tensor:
        entries = (rotations.flatten(-2)[..., None] * self.entries).sum(-2)
        sines, cosines = entries.chunk(2, dim=-1)
        cosines = cosines + self.middle * (1 - sines * sines).clamp(min=TINY).sqrt()
        return arctan(sines, cosines) + self.shift
