"""The joint angles of a captured pose: those of the nearest body within our limits."""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import CHEST, DIRECTIONS, HEAD, IN_USE, joints, pair
from humanik_ros.body.ik.solver import VERTEBRAE, IkTargets, Solution, Solver
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.rotations import EulerDecomposition, constant

_CHUNK = 4096


class Fitter(nn.Module):
    """Solves for a body whose joints are all known."""

    def __init__(self) -> None:
        super().__init__()
        self.solver = Solver()
        axes = DIRECTIONS[joints("collar")]
        axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
        self.collars = EulerDecomposition(axes, np.zeros((2, 3)))
        self.vertebrae = constant(VERTEBRAE)
        self.ends = constant(anatomy.LIMB_ENDS)

    def forward(self, frames: JointFrames, offsets: Tensor) -> Solution:
        positions, rotations = frames
        head = rotations[..., HEAD, :, :]
        collars = rotations[..., CHEST, None, :, :].mT @ rotations[..., pair("collar"), :, :]
        vertebrae = rotations.index_select(-3, self.vertebrae)
        _, poles = self.solver.limbs.directions(frames)
        none = torch.zeros_like(poles[..., 0])
        targets = IkTargets(
            offsets=offsets,
            head_position=positions[..., HEAD, :],
            head_rotation=head,
            posture=self.solver.posture(vertebrae, head, self.collars(collars)),
            end_positions=positions.index_select(-2, self.ends),
            end_rotations=rotations.index_select(-3, self.ends),
            poles=poles,
            swivel_offsets=none,
            max_offset=none[..., :1],
            softness=none,
            confidence=none + 1,
            pelvis=none,
        )
        return self.solver(targets)


def fit_angles(skeleton: Skeleton, positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
    """Joint angles (T, 47) and swivels (T, 4), given the joints in the world."""
    fitter, offsets = Fitter(), torch.tensor(skeleton.offsets)
    angles, swivels = [], []
    for start in range(0, len(positions), _CHUNK):
        parts = positions, rotations
        frames = JointFrames(*(torch.tensor(part[start : start + _CHUNK]) for part in parts))
        angles.append(fitter(frames, offsets).angles.numpy()[:, IN_USE])
        swivels.append(fitter.solver.limbs.swivels(frames).numpy())
    return np.concatenate(angles), np.concatenate(swivels)
