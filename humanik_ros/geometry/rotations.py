"""Rotations in torch, batched over any leading axes.

In the exported graph each operator costs about the same whatever its size. So whatever is linear
here is one product with a constant matrix, where the textbook form would slice and stack.
"""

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


def length(vectors: Tensor) -> Tensor:
    """(..., 1): the lengths of (..., 3) vectors, never zero."""
    return ((vectors * vectors).sum(-1, keepdim=True) + TINY**2).sqrt()


def normalized(vectors: Tensor) -> Tensor:
    """Vectors (..., N) scaled to length one."""
    return vectors / length(vectors)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """(..., 1): dot products along the last axis."""
    return (first * second).sum(-1, keepdim=True)


def arctan(sine: Tensor, cosine: Tensor) -> Tensor:
    """The angle of (cosine, sine), good to 1e-7: ONNX Runtime has only a float32 arctangent."""
    return torch.atan2(sine.float(), cosine.float() + TINY).to(sine.dtype)


def skew(vectors: Floats) -> Floats:
    """(..., 3, 3): the matrices that take a cross product with (..., 3) vectors from the left."""
    return np.cross(np.eye(3), vectors[..., None, :])


class Cross(nn.Module):
    """The cross product of two (..., 3) tensors."""

    def __init__(self) -> None:
        super().__init__()
        following = np.roll(np.eye(3), 1, axis=0)
        self.following = constant(following)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        shift = self.following
        return (first * (second @ shift) - (first @ shift) * second) @ shift


class QuaternionAxes(nn.Module):
    """Quaternions (..., 4) of any length to their frames' x, y and z axes, as rows (..., 3, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.form = constant(QUATERNION_FORM.reshape(16, 3, 3).swapaxes(1, 2).reshape(16, 9))

    def forward(self, quaternions: Tensor) -> Tensor:
        quaternions = normalized(quaternions)
        products = quaternions[..., :, None] * quaternions[..., None, :]
        return (products.flatten(-2) @ self.form).unflatten(-1, (3, 3))


class Hinges(nn.Module):
    """Rotation matrices (..., *N, 3, 3) from angles (..., *N) about fixed unit `axes` (*N, 3).

    A zero axis gives the identity.
    """

    def __init__(self, axes: Floats) -> None:
        super().__init__()
        across = skew(axes)
        self.fixed = constant(np.eye(3) + across @ across)
        self.quarter_turn = constant(np.pi / 2)
        self.with_sine = constant(across)
        self.with_cosine = constant(-across @ across)

    def forward(self, angles: Tensor) -> Tensor:
        angles = angles[..., None, None]
        # The ONNX Runtime that Python 3.10 gets has no float64 cosine.
        cosines = (angles + self.quarter_turn).sin()
        return self.fixed + self.with_sine * angles.sin() + self.with_cosine * cosines


class Gimbals(nn.Module):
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
        self.entries = constant(
            np.stack([*sines, entries[..., 2, 2], zero, entries[..., 0, 0]], axis=-1)
        )
        self.middle = constant([0.0, 1.0, 0.0])
        self.shift = constant(np.stack([centres[:, 0], -tilt, centres[:, 2]], axis=-1))

    def forward(self, rotations: Tensor) -> Tensor:
        entries = (rotations.flatten(-2)[..., None] * self.entries).sum(-2)
        sines, cosines = entries.chunk(2, dim=-1)
        cosines = cosines + self.middle * (1 - sines * sines).clamp(min=TINY).sqrt()
        return arctan(sines, cosines) + self.shift
