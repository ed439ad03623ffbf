"""Resampling and interpolating motion in time, and putting it on the floor z = 0."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import joints
from humanik_ros.body.skeleton.bones import TOE_HEIGHT
from humanik_ros.body.state import Motion
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Flags, Floats, unit
from humanik_ros.geometry.poses import are_lost, to_quaternions

LONGEST_STEP = 0.25
"""Seconds. Poses that are further apart than this are not interpolated."""


def resampled(motion: Motion, rate: float) -> Motion:
    """The motion at `rate` frames a second, by cubic splines."""
    # Imported here because it takes longer to load than a short recording does to solve.
    from scipy.interpolate import CubicSpline

    count = int((motion.times[-1] - motion.times[0]) * rate + 1e-6) + 1
    times = motion.times[0] + np.arange(count) / rate
    if count == len(motion) and np.allclose(times, motion.times, rtol=0, atol=1e-6):
        return motion
    quaternions = to_quaternions(motion.rotations)
    flips = (quaternions[1:] * quaternions[:-1]).sum(axis=-1, keepdims=True) < 0
    quaternions[1:] *= np.where(flips, -1.0, 1.0).cumprod(axis=0)
    rotations = Rotation.from_quat(CubicSpline(motion.times, quaternions)(times).reshape(-1, 4))
    positions = CubicSpline(motion.times, motion.positions)(times)
    return Motion(motion.skeleton, times, positions, rotations.as_matrix().reshape(count, -1, 3, 3))


def sanitized(times: Floats, poses: Floats) -> Floats:
    """Poses (T, N, 7) with unit quaternions, and all zeros where they are lost."""
    for frame in np.flatnonzero((np.abs(poses) > 1e100).any(axis=(1, 2)))[:1]:
        raise HumanikError(f"a pose at {times[frame]:.3f} s has an infinite value")
    poses = np.concatenate([poses[..., :3], unit(poses[..., 3:])], axis=-1)
    poses[are_lost(poses)] = 0
    return poses


def last_at_each_time(times: Floats) -> Flags:
    """(T,): true for the last of each run of equal values in the sorted `times` (T,)."""
    return np.diff(times, append=np.inf) > 0


def interpolated(times: Floats, poses: Floats, wanted: Floats) -> Floats:
    """Poses (T, N, 7), as from `sanitized`, at the times `wanted`.

    Beside a gap or a lost pose the nearest one holds, for half of `LONGEST_STEP` at most. A
    position or an orientation that repeats does so bit for bit, so a freeze can be detected.
    """
    after = np.searchsorted(times, wanted).clip(max=len(times) - 1)
    before = (after - 1).clip(min=0)
    since, until = wanted - times[before], times[after] - wanted
    first, second = poses[before], poses[after]
    agreement = np.einsum("tnk,tnk->tn", first[..., 3:], second[..., 3:])
    change = second - first
    change[..., 3:] -= 2 * second[..., 3:] * (agreement < 0)[..., None]

    is_short = since + until <= LONGEST_STEP
    share = (since / np.maximum(since + until, 1e-12)).clip(0, 1)[:, None]
    share = np.where(is_short[:, None] & (agreement != 0), share, share.round())[..., None]
    change *= share
    result = first + change
    is_turned = change[..., 3:].any(axis=-1, keepdims=True)
    np.copyto(result[..., 3:], unit(result[..., 3:]), where=is_turned)
    np.copyto(result, second, where=share == 1)
    result[np.minimum(abs(since), abs(until)) > LONGEST_STEP / 2] = 0
    return result


def floor_height(motion: Motion) -> float:
    """Where the motion's floor is: `TOE_HEIGHT` below a planted toe."""
    lowest = motion.positions[:, joints("foot"), 2].min(axis=1)
    # Frames in the air would pull a plain median up, so keep those near the bottom.
    return float(np.median(lowest[lowest <= np.percentile(lowest, 10) + 0.03])) - TOE_HEIGHT


def grounded(motion: Motion) -> Motion:
    """The motion raised or lowered until a planted toe is `TOE_HEIGHT` above the floor."""
    floor = floor_height(motion)
    return motion if abs(floor) < 1e-9 else raised(motion, -floor)


def raised(motion: Motion, metres: float) -> Motion:
    """The motion moved straight up."""
    return replace(motion, positions=motion.positions + np.array([0, 0, metres]))
