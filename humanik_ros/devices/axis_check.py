"""Noticing a source whose units or axes cannot be a person's."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.devices.source import METRES, Anatomical, Source
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import are_lost

_REACH = (0.13, 1.3)
"""Metres from the head to a hand, most of the time. No two units both fit."""
_MOST_SAMPLES = 4000
_LEVEL = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
_AXES = "set --source to a profile with the right axes, such as openxr_aim or anatomical"
_LONGEST_REACH = 1.6
_SMOOTHING = 0.003
"""The weight of one frame in the moving average of how often the source looks y-up."""


class AxisCheck:
    """Keeps ten frames a second of what a source reports, and fewer of a long recording.

    Attributes:
        count: the number of samples kept.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.clear()

    def clear(self) -> None:
        """Drop the samples."""
        self._samples: list[Floats] = [np.zeros((0, 3, 7))]
        self.count, self._spacing, self._slot = 0, 0.1, math.nan

    def add(self, times: Floats, reported: Floats) -> None:
        """Take the next poses (T, 3, 7). Those that lack the head or both hands are left out."""
        if times[0] // self._spacing == times[-1] // self._spacing == self._slot:
            return
        lost = are_lost(reported)
        usable = np.flatnonzero(~lost[:, 0] & ~lost[:, 1:].all(axis=1))
        slots = np.append(self._slot, times[usable] // self._spacing)
        kept = usable[slots[1:] != slots[:-1]]
        if len(kept):
            self._samples.append(np.where(lost[kept, :, None], 0.0, reported[kept]))
            self.count, self._slot = self.count + len(kept), slots[-1]
        if self.count > _MOST_SAMPLES:
            self._samples = [np.concatenate(self._samples)[::2]]
            self.count, self._spacing = len(self._samples[0]), 2 * self._spacing

    def complaint(self) -> str:
        """What most of the samples show to be wrong, or an empty string."""
        reported, source = np.concatenate(self._samples), self._source
        seen = np.count_nonzero(reported, axis=-1) > 0
        reaches = np.linalg.norm(reported[:, 1:, :3] - reported[:, :1, :3], axis=-1)
        reaches = reaches[seen[:, :1] & seen[:, 1:]]
        if not len(reaches):
            return "the head and a hand are never tracked at the same time"
        reach = float(np.median(reaches))
        fitting = [name for name, size in METRES.items() if _REACH[0] < reach * size <= _REACH[1]]
        if source.unit not in fitting:
            advice = f"set --unit {fitting[0]}" if fitting else "are all three poses in one frame?"
            return f"the hands are {reach:.3g} {source.unit} from the head; {advice}"

        poses = Anatomical(source)(reported)
        # One hand stands in for the other where that is lost.
        poses[:, 1:] = np.where(seen[:, 1:, None], poses[:, 1:], poses[:, :0:-1])
        return _about_axes(poses)


def _about_axes(poses: Floats) -> str:
    head, hands = poses[:, 0, :3], poses[:, 1:, :3] - poses[:, :1, :3]
    forward, _, up = Rotation.from_quat(poses[:, 0, 3:]).as_matrix().transpose(2, 0, 1)
    # A head that is at standing height along x or y but not along z, with both hands lower along
    # that axis, means that the source's up is that axis.
    stands = (abs(head @ _LEVEL.T - 1.5) < 0.6) & (hands @ _LEVEL.T < -0.1).all(axis=1)
    stands &= abs(head[:, 2:] - 1.5) > 0.8
    plausibility, few = Plausibility(), poses[:: len(poses) // 100 + 1].tolist()
    flagged = [bool(plausibility.complaint(frame, [False] * 3)) for frame in few]
    if stands.mean(axis=0).max() > 0.6 or np.mean(flagged) > 0.6:
        return f"the person seems to stand along a level axis, so up is not up; {_AXES}"
    if np.median(up[:, 2]) < 0.1:
        return f"the head is on its side or upside down; check the quaternions' order, or {_AXES}"

    heading = unit(forward * [1, 1, 0])
    # Someone who stoops has their hands behind their head, but not behind their gaze.
    ahead = (hands.mean(axis=1) * [heading, forward]).sum(axis=2).max(axis=0)
    if np.median(ahead) < -0.13:
        return "the hands stay behind the head; if the axes are left-handed, set --source unity"
    if np.percentile(np.cross(heading, hands[:, 0] - hands[:, 1])[:, 2], 95) < -0.1:
        return f"the left hand stays right of the right one; swap the two, or {_AXES}"
    return ""


class Plausibility:
    """The live check of every frame, which keeps poses with wrong units or axes from a robot."""

    def __init__(self) -> None:
        self._y_up_share: float | None = None

    def complaint(self, poses: Sequence[Sequence[float]], lost: Sequence[bool]) -> str:
        """Why these anatomical poses (3, 7) must not drive a robot, or an empty string."""
        head, *hands = poses
        hands = [hand for hand, is_lost in zip(hands, lost[1:], strict=True) if not is_lost]
        if lost[0] or not hands:
            return ""
        if min(math.dist(head[:3], hand[:3]) for hand in hands) > _LONGEST_REACH:
            return "the hands are far from the head; are the poses in metres, and in one frame?"

        # Read as z-up, a y-up person has their head at a y of their height, and both hands on
        # their right. One frame of that proves nothing.
        _, y, _, qx, qy, qz, qw = head
        is_upright_in_y = qx * qx + 12 * qz * qz < 0.4 * (qy * qy + qw * qw)
        sign = is_upright_in_y and 0.9 < y < 2.2 and all(hand[1] < y - 0.1 for hand in hands)
        evidence = float(sign) if self._y_up_share is None else self._y_up_share
        self._y_up_share = evidence + _SMOOTHING * (sign - evidence)
        if self._y_up_share > 0.6:
            return "the poses look y-up; set source to a profile with y up"
        return ""
