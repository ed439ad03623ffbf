"""Taking a tracker's noise out of a hand's pose, without making it late.

It is an alpha-beta filter, which follows a steady motion without lag. Its bandwidth is low while
the hand is still, and rises with the hand's speed and with how wrong its predictions are.
"""

import math
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot import se3
from humanik_ros.robot.se3 import Vec, add_scaled, column, jit, minus, norm, scaled, vec

_STILL, _WIDEST = 8.0, 110.0
"""The least and the most bandwidth, in rad/s."""
_PER_SPEED, _PER_BIAS = 300.0, 25000.0
"""Bandwidth gained for each m/s of speed, and for each metre of the predictions' recent error."""
_BIAS_SECONDS = 0.04
_LEVER = 0.17
"""Metres that a radian counts as."""
_GAP, _SETTLING = 0.11, 0.04
"""After a gap of so many seconds the filter starts afresh, and takes no velocity from the next
seconds, in which a backlog may arrive."""

HAND_FILTER = np.dtype(
    [
        ("pose", np.float64, (4, 4)),
        # Linear, then angular.
        ("velocity", np.float64, (2, 3)),
        ("bias", np.float64, (2, 3)),
        ("stamp", np.float64),
        ("started", np.float64),
    ],
    align=True,
)


@jit
def restart(state: Any, pose: Floats, stamp: float) -> None:
    """Start at rest at `pose` (4, 4)."""
    state.pose[:], state.velocity[:], state.bias[:] = pose, 0.0, 0.0
    state.stamp = state.started = stamp


@jit
def update(state: Any, pose: Floats, stamp: float) -> None:
    """Take the `pose` (4, 4) that was measured at `stamp`."""
    seconds, started = stamp - state.stamp, state.started
    if not 0 < seconds < _GAP or stamp - started < _SETTLING:
        restart(state, pose, stamp)
        state.started = started if 0 < seconds < _GAP else stamp
        return
    expected = predicted(state, seconds)
    shift = _correction(state, 0, minus(column(pose, 3), column(expected, 3)), 1.0, seconds)
    turn = _correction(state, 1, se3.rotation_error(expected, pose), _LEVER, seconds)
    state.pose[:], state.stamp = se3.displaced(expected, shift, turn), stamp


@jit
def predicted(state: Any, seconds: float) -> Floats:
    """The pose (4, 4), `seconds` after the last measurement."""
    linear, angular = vec(state.velocity[0]), vec(state.velocity[1])
    return se3.displaced(state.pose, scaled(linear, seconds), scaled(angular, seconds))


@jit
def _correction(state: Any, kind: int, innovation: Vec, metres: float, seconds: float) -> Vec:
    """Correct the linear or the angular velocity, and return the correction of the pose."""
    bias, velocity = vec(state.bias[kind]), vec(state.velocity[kind])
    bias = add_scaled(bias, minus(innovation, bias), 1 - math.exp(-seconds / _BIAS_SECONDS))
    bandwidth = _STILL + metres * (_PER_SPEED * norm(velocity) + _PER_BIAS * norm(bias))
    # Both poles at `pole` make the filter critically damped.
    pole = math.exp(-min(bandwidth, _WIDEST) * seconds)
    state.bias[kind] = bias
    state.velocity[kind] = add_scaled(velocity, innovation, (1 - pole) ** 2 / seconds)
    return scaled(innovation, 1 - pole**2)
