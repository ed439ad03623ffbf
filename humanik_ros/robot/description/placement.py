"""Where a robot and its table stand over the floor, for drawing them."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, composed, to_poses
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.urdf import Description

_TOP = np.array([1.0, 0.9, 0.04])
_TOP_AHEAD, _LEG_WIDTH = 0.3, 0.05


class Box(NamedTuple):
    """The `pose` (7,) of a box's centre, and its `size` (3,) in metres."""

    pose: Floats
    size: Floats


def link_pose(description: Description, link: str) -> Floats:
    """The pose (7,) of `link` in the root link, with every joint at zero."""
    mount, q = description.mount(link), np.zeros(len(description.joints))
    transform = description.frames(q, description.root)[mount.body] @ mount.transform
    return to_poses(transform[:3, 3], transform[:3, :3])


def root_pose(config: RobotConfig, description: Description) -> Floats:
    """The pose (7,) over the floor of the root link of a driver's `description`.

    That may have another root than the URDF in `config`, so it is the bases that are matched.
    """
    ours, theirs = (link_pose(d, config.base)[:3] for d in (config.description(), description))
    return np.r_[ours - theirs + (0, 0, config.root_height), IDENTITY[3:]]


def table_boxes(config: RobotConfig, description: Description, height: float) -> list[Box]:
    """The robot's table, if it has one, in a root link that is `height` metres above the floor.

    Only its plane is known, so its extent is nominal. A level one gets legs.
    """
    if not config.table:
        return []
    tilt = Rotation.align_vectors([config.table.normal], [(0, 0, 1)])[0].as_quat()
    plane = composed(link_pose(description, config.base), np.r_[config.table.point, tilt])

    def box(x: float, y: float, z: float, size: Floats) -> Box:
        return Box(composed(plane, np.r_[_TOP_AHEAD + x, y, z, IDENTITY[3:]]), size)

    boxes = [box(0, 0, -_TOP[2] / 2, _TOP)]
    leg = np.array([_LEG_WIDTH, _LEG_WIDTH, height + plane[2] - _TOP[2]])
    if leg[2] > 0 and Rotation.from_quat(plane[3:]).as_matrix()[2, 2] > 0.999:
        corners = product(*((-half, half) for half in _TOP[:2] / 2 - _LEG_WIDTH))
        boxes += [box(x, y, -_TOP[2] - leg[2] / 2, leg) for x, y in corners]
    return boxes
