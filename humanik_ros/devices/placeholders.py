"""Telling a lost pose from a measured one, where a source sends the origin in its place."""

import numpy as np

from humanik_ros.devices.source import Anatomical, Source
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import are_lost

_BELOW = 0.15
"""Metres. A hand this far below a head at the origin shows that the origin is not on the floor."""


def without_placeholders(reported: Floats) -> Floats:
    """The poses (..., 7), with all zeros for each that is exactly the origin, unrotated."""
    return np.where(reported[..., :6].any(axis=-1, keepdims=True), reported, 0.0)


class Placeholders:
    """`without_placeholders` for a stream whose origin may be the head's first pose.

    The head is believed to be at the origin once a hand has been seen well below it, and until
    the head has been anywhere else.
    """

    def __init__(self, source: Source) -> None:
        self._anatomical = Anatomical(source)
        self._is_raised = self._has_moved = False

    def __call__(self, reported: Floats) -> Floats:
        """Filter the next frames (T, N, 7), as reported: the head, the hands, then any others."""
        poses = without_placeholders(reported)
        if not self._has_moved:
            seen = ~are_lost(poses[:, :3])
            heights = self._anatomical(reported[:, :3])[..., 2]
            is_below = seen[:, 1:] & (heights[:, 1:] < heights[:, :1] - _BELOW)
            is_raised = np.logical_or.accumulate(is_below.any(axis=1)) | self._is_raised
            has_moved = np.logical_or.accumulate(seen[:, 0])
            is_believed = is_raised & ~has_moved
            poses[is_believed, 0] = reported[is_believed, 0]
            self._is_raised, self._has_moved = bool(is_raised[-1]), bool(has_moved[-1])
        return poses
