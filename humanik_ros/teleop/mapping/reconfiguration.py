"""Freeing a humanoid's arm that went round the far side of a limit, or hooked itself on its body.

Differential IK only goes downhill, so such an arm stays stuck after the operator's hand is back.
The way out is to another posture, which must not come as a surprise. So it is taken only at a
press.
"""

import math
from typing import Any

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.poses import to_poses
from humanik_ros.robot.collision.distance import contacts
from humanik_ros.robot.ik.kinematics import MAX_JOINTS
from humanik_ros.robot.model import Robot
from humanik_ros.robot.se3 import jit, rotation_error
from humanik_ros.teleop.mapping.least_squares import solve_constrained

_MISS = 0.02, 0.5
"""The metres or radians by which a tip misses its goal."""
_ANOTHER_POSTURE = 0.8
"""Radians by which some joint differs, when the same hand is met in quite another way."""
_GAIN, _ARRIVED, _STALLED = 5.0, 0.1, 0.02

RECONFIGURATION = np.dtype(
    [("posture", np.float64, MAX_JOINTS), ("speed", np.float64), ("is_on", np.bool_)], align=True
)


def free_posture(robot: Robot, side: Side, q: Floats, tip: Floats, swivel: float) -> Floats | None:
    """Another posture of the arm that meets the goal `tip` (4, 4), if the robot at `q` (N,) misses
    that and there is one."""
    arm, group, other = robot.arms[side], robot.groups[side], q.copy()
    posture = arm.solve_local(to_poses(tip[:3, 3], tip[:3, :3]), swivel, robot.ready[arm.joints])
    other[arm.joints] = posture = posture.clip(*group.limits)
    is_better = (
        np.abs(other - q).max() > _ANOTHER_POSTURE
        and _misses(arm.frames(q[arm.joints])[-1], tip)
        and not _misses(arm.frames(posture)[-1], tip)
        and not len(contacts(robot.obstacles[side].afresh(), robot.frames(other), 0.0))
    )
    return posture if is_better else None


@jit
def reconfigure(state: Any, motion: Floats, joints: Indices, constraints: Floats) -> Floats:
    """Joint velocities toward `state.posture` that slide along the `constraints`."""
    way, largest = np.zeros(MAX_JOINTS), 1e-12
    for slot, joint in enumerate(joints):
        way[slot] = state.posture[slot] - motion[0, joint]
        largest = max(largest, abs(way[slot]))
    way *= min(_GAIN, state.speed / largest)
    velocity = solve_constrained(np.eye(MAX_JOINTS), way, constraints)[0]
    state.is_on = largest > _ARRIVED and math.sqrt((velocity**2).sum()) > _STALLED * state.speed
    return velocity


def _misses(tip: Floats, goal: Floats) -> bool:
    shift, turn = goal[:3, 3] - tip[:3, 3], rotation_error(tip, goal)
    return math.hypot(*shift) > _MISS[0] or math.hypot(*turn) > _MISS[1]
