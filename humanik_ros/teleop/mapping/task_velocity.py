"""The end effector's desired velocity, by feedforward and feedback: v = a v_goal + k error.

An arm is never much faster than the hand just was. So it closes any gap to a hand at rest gently:
after a press, after a pause, or when it slips past an obstacle.
"""

import math
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot.se3 import Vec, add_scaled, clamp_norm, jit, norm, scaled, vec
from humanik_ros.teleop.mapping.task import natural_frequency

LINEAR, ANGULAR = range(2)

_GAIN = 25.0
"""Per second."""
_PULLING, _BRAKING = 0.7, 1.05
"""sqrt(2 s), for the share s of its acceleration with which a joint plans to stop: at a goal that
it is pulled to, and where a hand that now brakes at `_HAND_BRAKING` m/s^2 would stop."""
_HAND_BRAKING = 2.0
_SHORTEST_LEVER = 0.18
"""Metres. Near a singularity the orientation gives way, and the tip can still brake over this."""
_LEVER = 0.3
"""Metres: times `engage_velocity`, the speed at which the tip closes a gap to a hand at rest."""
_PER_METRE, _PER_RADIAN = 12.0, 2.0
"""The radians that a joint may turn, beyond `engage_velocity`, as the hand travels and turns."""
_LATENESS = 0.04
"""Seconds by which the joints answer a change of the hand's speed, the filter included."""
_RECALL, _EASING = 0.4, 1.0
"""Seconds for which the hand's speed is remembered, and over which it begins to count."""

TASK_VELOCITY = np.dtype(
    [
        # The thresholds of these names.
        ("engage_velocity", np.float64),
        ("anticipation", np.float64),
        # The goal's linear and angular speed: at its recent peak, and a moment ago.
        ("recent_speeds", np.float64, 2),
        ("trailing_speeds", np.float64, 2),
        # Since the press, or the end of the pause.
        ("seconds", np.float64),
    ],
    align=True,
)


@jit
def remember_speeds(state: Any, twist: Floats, seconds: float) -> float:
    """Take the goal's linear and angular velocity (2, 3), and return the joints' greatest rad/s."""
    state.seconds += seconds
    for kind in (LINEAR, ANGULAR):
        speed, trailing = norm(vec(twist[kind])), state.trailing_speeds[kind]
        faded = state.recent_speeds[kind] * math.exp(-seconds / _RECALL)
        state.recent_speeds[kind] = max(faded, speed)
        state.trailing_speeds[kind] += (speed - trailing) * (1 - math.exp(-seconds / _LATENESS))
    linear, angular = state.recent_speeds[LINEAR], state.recent_speeds[ANGULAR]
    return float(state.engage_velocity + _PER_METRE * linear + _PER_RADIAN * angular)


@jit
def desired_velocity(
    state: Any,
    kind: int,
    error: Vec,
    velocity: Vec,
    hessian: Floats,
    jacobian: Floats,
    limits: Floats,
    joints: Indices,
) -> Vec:
    """The tip's `LINEAR` or `ANGULAR` velocity, for a goal that is `error` away at `velocity`."""
    # A hand that is slowing is already slower than we know, and its old speed would overshoot.
    slowing = max(state.trailing_speeds[kind] - norm(velocity), 0.0)
    velocity = clamp_norm(velocity, max(norm(velocity) - slowing, 0.0))

    gain = min(
        _GAIN, _PULLING * natural_frequency(hessian, jacobian, 3 * kind, error, limits, joints)
    )
    most = state.engage_velocity * (_LEVER if kind == LINEAR else 1.0)
    most += state.recent_speeds[kind] * min(state.seconds / _EASING, 1.0)
    most += (1 - state.anticipation) * norm(velocity)
    wanted = add_scaled(clamp_norm(scaled(error, gain), most), velocity, state.anticipation)
    if kind == ANGULAR:
        return wanted

    # Joints that brake more slowly than a hand does must trail it, to stop where it would.
    ahead, weakest = add_scaled(error, velocity, norm(velocity) / (2 * _HAND_BRAKING)), math.inf
    for joint in joints:
        weakest = min(weakest, limits[1, joint])
    most = _BRAKING * math.sqrt(_SHORTEST_LEVER * weakest * norm(ahead))
    if norm(wanted) > most:
        rate = natural_frequency(hessian, jacobian, 0, ahead, limits, joints)
        most = max(most, _BRAKING * rate * norm(ahead))
    return clamp_norm(wanted, most)
