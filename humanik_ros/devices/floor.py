"""Where the floor is in a device's world, whose origin may be on it or at the head."""

import numpy as np

from humanik_ros.body.skeleton.bones import HEAD_SHARE
from humanik_ros.devices.calibration import SEATED_HEAD_SHARE, Calibration
from humanik_ros.geometry.arrays import Floats

_ON_FEET = (0.4, 2.6)
"""Metres. While the head is in this range above the floor, the floor is left where it is."""


class Floor:
    """Starts from a calibration's floor, and finds it anew when no person fits over it."""

    def __init__(self, calibration: Calibration | None, seated: bool) -> None:
        self._level = calibration.floor if calibration else 0.0
        self._share = SEATED_HEAD_SHARE if seated else HEAD_SHARE

    def heights(self, poses: Floats, height: float) -> Floats | float:
        """The floor's height (T, 1) under the next `poses` (T, P, 7) of a person of `height`."""
        if len(poses) == 1:
            return self._update(poses[0, :3].tolist(), height)
        heads = poses[poses[:, 0, 3:].any(axis=1), 0, 2] - self._level
        if ((_ON_FEET[0] <= heads) & (heads <= _ON_FEET[1])).all():
            return self._level
        return np.array([[self._update(frame, height)] for frame in poses[:, :3].tolist()])

    def _update(self, poses: list[list[float]], height: float) -> float:
        head, *hands = (pose[2] - self._level if any(pose[3:]) else np.nan for pose in poses)
        # A low head with both hands under the floor means that the origin is at the head. Both are
        # needed, so that an outlier of one hand cannot move the floor.
        is_sunk = head < -0.15 or (head < _ON_FEET[0] and all(hand < -0.15 for hand in hands))
        if is_sunk or head > _ON_FEET[1]:
            level = head + self._level
            self._level = 0.0 if 0.8 < level < 2.2 else level - self._share * height
        return self._level
