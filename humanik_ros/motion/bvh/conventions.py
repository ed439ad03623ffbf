"""Inferring what a BVH file does not state: its unit, its up axis and its rest pose."""

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import CHEST, HEAD, JOINT_NAMES, PARENTS, PELVIS, joints
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit

# Metres, feet, decimetres, the CMU database's own, inches, centimetres, millimetres.
_UNITS = np.array([1.0, 0.3048, 0.1, 0.0254 / 0.45, 0.0254, 0.01, 0.001])
_TYPICAL_LEG = 0.82
Y_UP = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
"""Forward, left and up as columns, in the axes of most BVH files and of SMPL."""
_Y, _Z = np.eye(3)[1:]


def metres_per_unit(zero_pose: Floats) -> float:
    """Metres in the usual unit that gives the legs of `zero_pose` (22, 3) a person's length."""
    bones = np.linalg.norm(zero_pose - zero_pose[PARENTS], axis=1)
    leg = bones[joints("knee", "ankle")].sum() / 2
    residual = np.abs(np.log(np.maximum(leg, 1e-9) * _UNITS / _TYPICAL_LEG))
    if residual.min() > 0.5:
        raise HumanikError(f"legs {leg:g} units long are not a person's in any usual unit")
    return float(_UNITS[residual.argmin()])


def standing_axes(zero_pose: Floats) -> Floats | None:
    """Forward, left and up as columns, if the zero pose is a person standing upright."""
    hips, shoulders = zero_pose[joints("hip")], zero_pose[joints("shoulder")]
    up = _nearest_axis(zero_pose[HEAD] - zero_pose[PELVIS])
    left = _nearest_axis(hips[0] - hips[1])
    legs = unit(hips - zero_pose[joints("ankle")])
    if up @ left or (legs @ up).min() < 0.7 or unit(shoulders[0] - shoulders[1]) @ left < 0.7:
        return None
    return _frame(up, left) @ _frame(_Z, _Y).T


def world_axes(standing: Floats | None, positions: Floats) -> Floats:
    """The file's x, y, z of REP 103 as columns, given the motion (T, 22, 3) in metres.

    The zero pose's up is not always the world's. Where the two disagree, either the person is
    lying down or the exporter turned the root, and then up is the axis that has a floor at zero.
    """
    axes = Y_UP if standing is None else standing
    feet = positions[:, joints("ankle")].mean(axis=1)
    up = _nearest_axis((positions[:, HEAD] - feet).mean(axis=0))

    def gap_to_floor(axis: Floats) -> float:
        return float(np.abs(np.median((positions @ axis).min(axis=1))))

    if up @ axes[:, 2] > 0 or gap_to_floor(axes[:, 2]) <= max(gap_to_floor(up), 0.1) * 1.2:
        return axes
    return _swing(axes[:, 2], up) @ axes


def rest_frames(
    standing: Floats | None, zero_pose: Floats, tips: Floats, positions: Floats, rotations: Floats
) -> Floats:
    """(22, 3, 3): our joint frames, as seen from the file's frame for the same joint.

    `zero_pose` (22, 3) and `tips` (3, 3), the offsets beyond the head and wrists, are the rig's.
    `positions` and `rotations` are its motion, which is used if the zero pose is not upright.
    """
    frames = np.empty((len(JOINT_NAMES), 3, 3))
    frames[:] = (
        _fit_torso(zero_pose, tips[0], positions, rotations) if standing is None else standing
    )
    bones = zero_pose - zero_pose[PARENTS]
    limbs = zip(anatomy.LIMB_BASES, anatomy.LIMB_MIDDLES, anatomy.LIMB_ENDS, strict=True)
    for limb, (base, middle, end) in enumerate(limbs):
        direction, inherited = anatomy.LIMB_DIRECTIONS[limb], frames[PARENTS[base]]
        upper, lower = np.diff(positions[:, [base, middle, end]], axis=1).swapaxes(0, 1)
        for joint, child in ((base, middle), (middle, end)):
            if standing is None:
                hinge = _mean_local(np.cross(lower, upper), rotations[:, joint])
                rest_hinge = np.cross(direction, anatomy.LIMB_POLES[limb])
                inherited = _frame(bones[child], hinge) @ _frame(direction, rest_hinge).T
            else:
                inherited = _swing(inherited @ direction, bones[child]) @ inherited
            frames[joint] = inherited
        if limb < 2:
            frames[end] = _hand_frame(inherited, direction, tips[1 + limb], standing)
        elif standing is None:
            frames[end] = frames[joints("foot")[limb - 2]] = _snapped(inherited)
    return frames


def _hand_frame(forearm: Floats, direction: Floats, tip: Floats, standing: Floats | None) -> Floats:
    """A hand that is drawn as in a T-pose keeps the file's frame. Any other follows the forearm."""
    if standing is not None and unit(tip) @ standing @ direction > 0.97:
        return standing
    return forearm


def _fit_torso(zero_pose: Floats, head_tip: Floats, positions: Floats, rotations: Floats) -> Floats:
    """Frames for a rig whose zero pose is no posture, such as one with every bone along x."""
    hips, shoulders = (-np.diff(positions[:, joints(n)], axis=1)[:, 0] for n in ("hip", "shoulder"))
    frames = np.tile(np.eye(3), (len(JOINT_NAMES), 1, 1))

    def fit(joint: int, up: Floats, left: Floats) -> Floats:
        if not up.any():
            up = _mean_local(positions[:, CHEST] - positions[:, PELVIS], rotations[:, joint])
        return _frame(up, _mean_local(left, rotations[:, joint])) @ _frame(_Z, _Y).T

    # These two are snapped to the axes, or the clip's mean posture would bias them.
    frames[PELVIS] = _snapped(fit(PELVIS, np.zeros(3), hips))
    frames[HEAD] = _snapped(fit(HEAD, head_tip, shoulders))
    for joint in joints("spine2", "spine3", "neck"):
        parent, bone = PARENTS[joint], zero_pose[joint] - zero_pose[PARENTS[joint]]
        frames[parent] = fit(parent, bone, shoulders if parent == CHEST else hips)
    for joint in joints("neck", "collar"):
        from_chest = rotations[:, joint].swapaxes(1, 2) @ rotations[:, CHEST] @ frames[CHEST]
        frames[joint] = Rotation.from_matrix(from_chest).mean().as_matrix()
    return frames


def _mean_local(vectors: Floats, rotations: Floats) -> Floats:
    return np.einsum("ti,tij->j", vectors, rotations) / len(vectors)


def _nearest_axis(vector: Floats) -> Floats:
    axis = np.abs(vector).argmax()
    return np.eye(3)[axis] * (1.0 if vector[axis] >= 0 else -1.0)


def _snapped(frame: Floats) -> Floats:
    """The nearest of the 24 rotations that keep to the coordinate axes."""
    turns = Rotation.create_group("O").as_matrix().round()
    return turns[(turns * frame).sum(axis=(1, 2)).argmax()]


def _frame(first: Floats, second: Floats) -> Floats:
    """Orthonormal columns: along `first`, toward `second`, and across both."""
    third = np.cross(first, second)
    if not np.linalg.norm(third) > 1e-12:
        raise HumanikError("the rig's zero pose is not upright, and its motion does not explain it")
    return unit(np.array([first, np.cross(third, first), third])).T


def _swing(start: Floats, end: Floats) -> Floats:
    """The smallest rotation that turns direction `start` to direction `end`."""
    if not end.any():
        raise HumanikError("the rig has an arm or leg bone of no length")
    return Rotation.align_vectors([unit(end)], [unit(start)])[0].as_matrix()
