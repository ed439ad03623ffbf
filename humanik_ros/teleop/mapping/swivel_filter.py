"""Keeping an elbow at rest while the hand is. The estimate of the swivel drifts even then."""

from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.se3 import jit, norm, vec, wrapped

_PER_METRE, _PER_RADIAN = 10.0, 1.0
"""The radians that the swivel may change by as the hand travels and turns."""
_TREMOR = 0.1
"""rad/s of that, which a still hand's noise accounts for."""
_DELIBERATE, _ONGOING, _HOLD = 0.2, 0.05, 0.4
"""A change of these radians is the operator's own, and is followed for as long as it goes on by
these radians in these seconds."""

SWIVEL_FILTER = np.dtype(
    [
        ("swivel", np.float64),
        # A deliberate change: where it last was, and for how long it is still followed.
        ("last_mark", np.float64),
        ("seconds_left", np.float64),
        ("is_at_rest", np.bool_),
    ],
    align=True,
)


@jit
def filtered_swivel(state: Any, estimate: float, twist: Floats, seconds: float) -> float:
    """The swivel to follow, with the hand's linear and angular velocity `twist` (2, 3)."""
    change = wrapped(estimate - state.swivel)
    is_ongoing = state.seconds_left > 0 and abs(wrapped(estimate - state.last_mark)) > _ONGOING
    if is_ongoing or abs(change) > _DELIBERATE:
        state.last_mark, state.seconds_left = estimate, _HOLD
    rate = _PER_METRE * norm(vec(twist[0])) + _PER_RADIAN * norm(vec(twist[1]))
    state.is_at_rest = state.seconds_left <= 0 and rate <= _TREMOR
    if state.seconds_left <= 0:
        most = max(rate - _TREMOR, 0.0) * seconds
        change = min(max(change, -most), most)
    state.swivel, state.seconds_left = state.swivel + change, state.seconds_left - seconds
    return float(state.swivel)
