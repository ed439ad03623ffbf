"""The mapping from one BVH file's rig, axes and unit to our skeleton."""

from dataclasses import dataclass

import numpy as np

from humanik_ros.body.anatomy import PARENTS, TRACKED
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Motion
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.bvh import conventions
from humanik_ros.motion.bvh.parser import Bvh
from humanik_ros.motion.bvh.rig import Rig, find_rig


@dataclass(frozen=True, eq=False)
class Binding:
    """All that turns a file's channels into a `Motion`.

    Attributes:
        scale: metres in one of the file's units.
        world: (3, 3), our x, y and z as columns, in the file's axes.
        frames: (22, 3, 3), our joints' frames, each as seen from the file's for that joint.
    """

    rig: Rig
    skeleton: Skeleton
    scale: float
    world: Floats
    frames: Floats

    @classmethod
    def fit(cls, bvh: Bvh) -> tuple["Binding", Motion]:
        """The binding that fits `bvh`, and the motion that it gives."""
        rig = find_rig(bvh)
        zero_pose, tips = np.split(bvh.zero_pose()[rig.nodes + rig.tips], [len(rig.nodes)])
        scale = conventions.metres_per_unit(zero_pose)
        positions, rotations = bvh.world(rig.nodes)
        metres = scale * positions

        standing = conventions.standing_axes(zero_pose)
        world = conventions.world_axes(standing, metres)
        tip_offsets = tips - zero_pose[TRACKED]
        frames = conventions.rest_frames(standing, zero_pose, tip_offsets, metres, rotations)
        offsets = scale * np.einsum("ji,jik->jk", zero_pose - zero_pose[PARENTS], frames[PARENTS])
        binding = cls(rig, Skeleton(offsets), scale, world, frames)
        times = np.arange(len(positions)) * bvh.frame_time
        return binding, binding._converted(times, positions, rotations)

    def motion(self, bvh: Bvh, first: int = 0) -> Motion:
        """The motion in `bvh`, which starts at the file's frame number `first`."""
        times = (first + np.arange(len(bvh.frames))) * bvh.frame_time
        return self._converted(times, *bvh.world(self.rig.nodes))

    def _converted(self, times: Floats, positions: Floats, rotations: Floats) -> Motion:
        # For each joint, `world.T @ rotation @ frame` over all frames is one matrix product.
        change = np.einsum("ia,jkb->jikab", self.world, self.frames).reshape(-1, 9, 9)
        rotated = np.empty((len(times), len(change), 9))
        flat = rotations.reshape(rotated.shape).swapaxes(0, 1)
        np.matmul(flat, change, out=rotated.swapaxes(0, 1))
        scaled = (positions.reshape(-1, 3) @ (self.scale * self.world)).reshape(positions.shape)
        return Motion(self.skeleton, times, scaled, rotated.reshape(rotations.shape))
