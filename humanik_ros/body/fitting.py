"""The joint angles of a captured motion: those of the nearest body within our limits."""

import numpy as np
import torch

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import CHEST, DIRECTIONS, HEAD, IN_USE, joints
from humanik_ros.body.solver import VERTEBRAE, Plan, Solver
from humanik_ros.body.state import Motion
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.rotations import Gimbals
from humanik_ros.geometry.swivel import swivel_axes

_CHUNK = 4096


def fit_angles(motion: Motion) -> tuple[Floats, Floats]:
    """Joint angles (T, 47) and swivels (T, 4)."""
    solver = Solver()
    angles, swivels = [], []
    for start in range(0, len(motion), _CHUNK):
        positions, rotations = (
            x[start : start + _CHUNK] for x in (motion.positions, motion.rotations)
        )
        axes, bends = _limb_directions(positions, rotations)
        plan = _plan(solver, motion.skeleton.offsets, positions, rotations, bends)
        angles.append(solver(plan).angles.numpy()[:, IN_USE])
        torsos = rotations[:, anatomy.LIMB_TORSOS]
        axes, bends = (np.einsum("tli,tlij->tlj", x, torsos) for x in (axes, bends))
        cosine, sine = ((bends * direction).sum(-1) for direction in swivel_axes(axes))
        swivels.append(np.arctan2(sine, cosine))
    return np.concatenate(angles), np.concatenate(swivels)


def _limb_directions(positions: Floats, rotations: Floats) -> tuple[Floats, Floats]:
    """Each limb's axis, and where its middle joint sticks out."""
    bases = positions[:, anatomy.LIMB_BASES]
    axes = unit(positions[:, anatomy.LIMB_ENDS] - bases)
    # A straight limb shows its swivel only in the upper bone's twist.
    twists = np.einsum("tlij,lj->tli", rotations[:, anatomy.LIMB_BASES], anatomy.LIMB_BENDS)
    bends = np.cross(np.cross(axes, positions[:, anatomy.LIMB_MIDDLES] - bases), axes)
    hidden = (0.01 - np.linalg.norm(bends, axis=-1, keepdims=True)).clip(min=0)
    return axes, bends + hidden * twists


def _plan(
    solver: Solver, offsets: Floats, positions: Floats, rotations: Floats, bends: Floats
) -> Plan:
    places, frames = torch.tensor(positions), torch.tensor(rotations)
    axes = DIRECTIONS[joints("collar")]
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    collars = Gimbals(axes, np.zeros((2, 3)))(frames[:, [CHEST]].mT @ frames[:, joints("collar")])
    none = torch.zeros(len(places), 4, dtype=places.dtype)
    return Plan(
        offsets=torch.tensor(offsets),
        head_position=places[:, HEAD],
        head_rotation=frames[:, HEAD],
        posture=solver.posture(frames[:, VERTEBRAE], frames[:, HEAD], collars),
        targets=places[:, anatomy.LIMB_ENDS],
        end_rotations=frames[:, anatomy.LIMB_ENDS],
        bends=torch.tensor(bends),
        turns=none,
        leeway=none[:, :1],
        give=none,
        trust=none + 1,
        pelvis=none,
    )
