"""Putting a captured motion on a common clock and floor."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import joints
from humanik_ros.body.skeleton import TOE_HEIGHT
from humanik_ros.body.state import Motion
from humanik_ros.geometry.poses import to_quaternions


def resampled(motion: Motion, rate: float) -> Motion:
    """The motion at `rate` frames a second, by cubic splines."""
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


def grounded(motion: Motion) -> Motion:
    """The motion raised or lowered until a planted toe is `TOE_HEIGHT` above the floor."""
    toes = motion.positions[:, joints("foot")]
    lowest = toes[..., 2].min(axis=1)
    # Frames in the air would pull a plain median up, so keep those near the bottom.
    planted = np.median(lowest[lowest <= np.percentile(lowest, 10) + 0.03])
    if abs(planted - TOE_HEIGHT) < 1e-9:
        return motion
    positions = motion.positions + np.array([0, 0, TOE_HEIGHT - planted])
    return Motion(motion.skeleton, motion.times, positions, motion.rotations)
