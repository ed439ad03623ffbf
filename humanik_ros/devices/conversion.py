"""From a device's poses to the operator's joints, without hiding a frozen position."""

import math

import numpy as np

from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.source import METRES, Anatomical, Source
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, are_lost, composed

_GRID, _GRID_TOLERANCE = 1e-4, 1e-6
"""Metres. A position on this grid, but for a float32's error, has been rounded by its device."""
_ROUNDED_SWING = 0.005
"""Metres that a joint may swing about a rounded position that repeats, before it is held."""


class Converter:
    """Applies the source's offsets and a calibration's to one stream, live or from a file.

    A device that loses sight of a controller may repeat its position while the IMU keeps its
    orientation alive. The retargeter looks for that exact repeat, which an offset that turns with
    the orientation would hide. So a joint's position is held while the reported one repeats.

    A rounded position also repeats whenever the hand is slow, and holding it at once would pause
    the robot. It is held only once the joint has swung about it by `_ROUNDED_SWING`.
    """

    def __init__(self, source: Source, calibration: Calibration | None) -> None:
        self._anatomical, self._metres = Anatomical(source), METRES[source.unit]
        self._offsets = (
            np.array([IDENTITY, calibration.left_wrist, calibration.right_wrist])
            if calibration
            else None
        )
        self._reported: Floats = np.zeros((1, 3, 7))
        self._poses: Floats = np.zeros((1, 3, 7))
        self._was_repeat = np.zeros((1, 3), bool)
        self._repeat_starts = np.zeros((3, 3))

    def __call__(self, reported: Floats) -> Floats:
        """The head's and the wrists' poses (T, 3, 7), given the next `reported` ones (T, 3, 7)."""
        poses = self._anatomical(reported)
        if self._offsets is not None:
            poses = composed(poses, self._offsets)
        # Row 0 of each is the last frame of the call before.
        reported = np.concatenate([self._reported, reported])
        poses = np.concatenate([self._poses, poses])
        repeats = (reported[1:, :, :3] == reported[:-1, :, :3]).all(axis=2)
        if repeats.any():
            seen = ~are_lost(reported)
            repeats &= seen[1:] & seen[:-1]
            was_repeat = np.concatenate([self._was_repeat, repeats])
            metres = reported[..., :3] * self._metres
            off_grid = np.abs(metres - _GRID * (metres / _GRID).round()).max(axis=2)
            for before, joint in np.argwhere(repeats).tolist():
                position = poses[before, joint, :3]
                if not was_repeat[before, joint]:
                    self._repeat_starts[joint] = position
                swing = math.dist(position.tolist(), self._repeat_starts[joint].tolist())
                if swing > _ROUNDED_SWING or off_grid[before, joint] > _GRID_TOLERANCE:
                    poses[before + 1, joint, :3] = position
        self._reported, self._poses = reported[-1:], poses[-1:].copy()
        self._was_repeat = repeats[-1:]
        return poses[1:]
