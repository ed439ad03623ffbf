"""A body at one instant, and a body over time."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from humanik_ros.body.anatomy import LINEAGE, PARENTS, TRACKED
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.poses import to_poses


@dataclass(frozen=True, eq=False)
class Body:
    """One pose of a skeleton, in the world: metres, radians, z up.

    Attributes:
        positions: (22, 3), in the order of `JOINT_NAMES`.
        rotations: (22, 3, 3), all identity in the rest pose.
        joint_angles: in the order of `ANGLE_NAMES`, as in the human URDF.
        swivels: (4,), left arm, right arm, left leg, right leg.
        estimated: (3,), head, left hand, right hand: the pose is lost, or on its way back.
        missed: (3,), the same three: the pose was measured, but the body's limits or reach keep it
            from being met to 0.1 mm and 0.01 degrees.
    """

    skeleton: Skeleton
    positions: Floats
    rotations: Floats
    joint_angles: Floats
    swivels: Floats
    estimated: Flags
    missed: Flags


def local_rotations(rotations: Floats) -> Floats:
    """World rotations (..., 22, 3, 3), each as seen from its parent. The pelvis keeps its own."""
    local = rotations[..., PARENTS, :, :].swapaxes(-1, -2) @ rotations
    local[..., 0, :, :] = rotations[..., 0, :, :]
    return local


def world_rotations(local: Floats) -> Floats:
    """Forward kinematics of rotations (..., 22, 3, 3): the inverse of `local_rotations`."""
    world = local.copy()
    for joint, parent in enumerate(PARENTS[1:], start=1):
        world[..., joint, :, :] = world[..., parent, :, :] @ local[..., joint, :, :]
    return world


def positions_from_pelvis(skeleton: Skeleton, rotations: Floats) -> Floats:
    """(..., 22, 3): metres from the pelvis to each joint, given world rotations (..., 22, 3, 3)."""
    return LINEAGE @ np.einsum("...jik,jk->...ji", rotations[..., PARENTS, :, :], skeleton.offsets)


class Articulation(NamedTuple):
    """The last four fields of `Body`, with a leading time axis."""

    joint_angles: Floats
    swivels: Floats
    estimated: Flags
    missed: Flags


@dataclass(frozen=True, eq=False)
class Motion:
    """Bodies over time: each field of `Body` with a leading axis. `motion[i]` is a `Body`.

    A captured motion keeps its own positions and rotations. Its joint angles and swivels are
    those of the nearest body within our limits, and are fitted when first asked for.
    """

    skeleton: Skeleton
    times: Floats
    positions: Floats
    rotations: Floats
    solved: Articulation | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, frame: int) -> Body:
        fields = (self.positions, self.rotations, *self._articulation)
        return Body(self.skeleton, *(values[frame] for values in fields))

    @property
    def joint_angles(self) -> Floats:
        """(T, 47), radians."""
        return self._articulation.joint_angles

    @property
    def swivels(self) -> Floats:
        """(T, 4), radians."""
        return self._articulation.swivels

    @property
    def estimated(self) -> Flags:
        """(T, 3), as in `Body`."""
        return self._articulation.estimated

    @property
    def missed(self) -> Flags:
        """(T, 3), as in `Body`."""
        return self._articulation.missed

    def tracked_poses(self) -> tuple[Floats, Floats, Floats]:
        """The head's, the left wrist's and the right wrist's poses, each (T, 7)."""
        poses = to_poses(self.positions[:, TRACKED], self.rotations[:, TRACKED])
        return poses[:, 0], poses[:, 1], poses[:, 2]

    @cached_property
    def _articulation(self) -> Articulation:
        if self.solved is not None:
            return self.solved
        # Imported here because reading and playing a file should not wait for torch.
        from humanik_ros.body.ik.fitting import fit_angles

        unflagged = np.zeros((len(self), 3), bool)
        fitted = fit_angles(self.skeleton, self.positions, self.rotations)
        return Articulation(*fitted, unflagged, unflagged)
