"""What the robot was told, to judge by it what the robot reports."""

import math

import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.robot.model import Group, Robot
from humanik_ros.robot.se3 import jit, wrapped
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.safety.joint_monitor import JointMonitor, joint_distance
from humanik_ros.teleop.thresholds import GRACE, Thresholds

_SPACING = 0.01
_SAG = 0.06
"""The most radians by which a joint at rest can hang from its command under a load."""
_UNMOVED = 0.01


class CommandHistory:
    """The recent commands of every joint, and where the joint was measured at the last of them."""

    def __init__(self, robot: Robot, joints: JointMonitor, thresholds: Thresholds) -> None:
        self._monitor, self._thresholds, count = joints, thresholds, len(joints.measured)
        rows = math.ceil((thresholds.lag_window + 2 * GRACE) / _SPACING)
        self._times, self._positions = np.full(rows, -np.inf), np.zeros((rows, count))
        self._last = np.full((2, count), np.nan)
        self._is_obeying, self._limbs = np.ones(count, bool), np.arange(count)
        waist = robot.description.lineage(robot.description.mount(robot.config.base).body)
        for limb in (np.array(waist, np.intp), *(group.joints for group in robot.groups.values())):
            self._limbs[limb] = limb[:1]

    def start(self, joints: Indices, positions: Floats) -> None:
        """Begin a motion of `joints`, which have been at their `positions` (N,) until now."""
        self._positions[:, joints], self._is_obeying[joints] = positions[joints], True

    def record(self, now: float, joints: Indices, positions: Floats) -> None:
        """Keep this tick's `positions` (N,), of which those of `joints` were sent."""
        _record(
            self._times, self._positions, self._last, now, joints, positions, self._monitor.measured
        )

    def lag(self, group: Group) -> Fault | None:
        """Names a joint that is too far from all that it was recently told, if one is."""
        monitor, thresholds = self._monitor, self._thresholds
        slot = _lagging(
            self._times,
            self._positions,
            self._last[0],
            monitor.measured_since[group] - thresholds.lag_window,
            monitor.measured,
            monitor.is_continuous,
            group.joints,
            thresholds.max_lag,
        )
        if slot < 0:
            return None
        self._is_obeying[group.joints] = False
        return Fault(f"{group.joint_names[slot]} lags its command")

    def rest_positions(self) -> Floats:
        """(N,): where a motion must start for its first command to move nothing.

        That is its controller's setpoint, if that is known and the limb only sags from it. Else
        it is the last command, if the limb has only settled since, or an arm that sags would sink
        further at each press. Failing both, it is the measured position.
        """
        monitor = self._monitor
        known = monitor.setpoints, monitor.is_continuous, monitor.is_wrapped, self._is_obeying
        return _rest_positions(self._last, monitor.positions(), *known, self._limbs)


@jit
def _record(
    times: Floats,
    history: Floats,
    last: Floats,
    now: float,
    joints: Indices,
    positions: Floats,
    measured: Floats,
) -> None:
    row = round(now / _SPACING) % len(times)
    times[row], history[row] = now, positions
    for joint in joints:
        last[0, joint], last[1, joint] = positions[joint], measured[joint]


@jit
def _lagging(
    times: Floats,
    history: Floats,
    newest: Floats,
    since: float,
    measured: Floats,
    is_continuous: Flags,
    joints: Indices,
    most: float,
) -> int:
    for slot, joint in enumerate(joints):
        if joint_distance(measured[joint], newest[joint], is_continuous[joint]) <= most:
            continue
        for row in range(len(times)):
            distance = joint_distance(measured[joint], history[row, joint], is_continuous[joint])
            if times[row] >= since and distance <= most:
                break
        else:
            return slot
    return -1


@jit
def _rest_positions(
    last: Floats,
    measured: Floats,
    setpoints: Floats,
    is_continuous: Flags,
    is_wrapped: Flags,
    is_obeying: Flags,
    limbs: Indices,
) -> Floats:
    has_moved, held = np.zeros(len(measured), np.bool_), last[0].copy()
    for joint in range(len(measured)):
        if not math.isnan(setpoints[joint]):
            held[joint] = setpoints[joint]
            if is_continuous[joint]:
                measured[joint] = held[joint] + wrapped(measured[joint] - held[joint])
            has_moved[limbs[joint]] |= not abs(measured[joint] - held[joint]) < _SAG
            continue
        told, then, wraps = last[0, joint], last[1, joint], is_wrapped[joint]
        sag = joint_distance(measured[joint], told, wraps)
        has_stayed = joint_distance(measured[joint], then, wraps) < _UNMOVED
        has_settled = sag < joint_distance(then, told, wraps)
        if not (is_obeying[joint] and sag < _SAG and (has_stayed or has_settled)):
            has_moved[limbs[joint]] = True
        if wraps and not math.isnan(told):
            measured[joint] = told + wrapped(measured[joint] - told)
    for joint in range(len(measured)):
        if not has_moved[limbs[joint]]:
            measured[joint] = held[joint]
    return measured
