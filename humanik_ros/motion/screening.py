"""Refusing a recording whose units or axes cannot be a person's."""

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.devices.plausibility import Plausibility
from humanik_ros.devices.source import METRES, Anatomical, Source
from humanik_ros.geometry.arrays import Floats, unit

_REACH = (0.13, 1.3)
"""Metres from the head to a hand, most of the time. No two units both fit."""
_LEVEL = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
_AXES = "set --source to a profile with the right axes, such as openxr_aim or anatomical"


def complaint(reported: Floats, source: Source) -> str:
    """What is wrong with most of the poses (T, 3, 7) that `source` reported, or an empty string."""
    seen = np.count_nonzero(reported, axis=-1) > 0
    reaches = np.linalg.norm(reported[:, 1:, :3] - reported[:, :1, :3], axis=-1)
    reaches = reaches[seen[:, :1] & seen[:, 1:]]
    if not len(reaches):
        return "the head and a hand are never tracked at the same time"
    reach = float(np.median(reaches))
    fitting = [name for name, metres in METRES.items() if _REACH[0] < reach * metres <= _REACH[1]]
    if source.unit not in fitting:
        cure = f"set --unit {fitting[0]}" if fitting else "are all three poses in one frame?"
        return f"the hands are {reach:.3g} {source.unit} from the head; {cure}"

    poses = Anatomical(source)(reported)
    # One hand stands in for the other where that is lost.
    poses[:, 1:] = np.where(seen[:, 1:, None], poses[:, 1:], poses[:, :0:-1])
    return _about_axes(poses[seen[:, 0] & seen[:, 1:].any(axis=1)])


def _about_axes(poses: Floats) -> str:
    head, hands = poses[:, 0, :3], poses[:, 1:, :3] - poses[:, :1, :3]
    forward, _, up = Rotation.from_quat(poses[:, 0, 3:]).as_matrix().transpose(2, 0, 1)
    # Whoever is no head's height above z = 0, but is that far along a level axis with both hands
    # nearer to its zero, is standing along that axis.
    stands = (abs(head @ _LEVEL.T - 1.5) < 0.6) & (hands @ _LEVEL.T < -0.1).all(axis=1)
    stands &= abs(head[:, 2:] - 1.5) > 0.8
    watch, few = Plausibility(), poses[:: len(poses) // 100 + 1].tolist()
    doubts = [bool(watch.complaint(frame, [False] * 3)) for frame in few]
    if stands.mean(axis=0).max() > 0.6 or np.mean(doubts) > 0.6:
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
