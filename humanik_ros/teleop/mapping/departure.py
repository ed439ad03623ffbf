"""Telling whether a hand moves because its operator is going elsewhere.

The first 20 cm of a step look like a lean with a reach, so nothing is decided within them. The
tests go by where head and hand are and not by how they got there, since a head bows, bobs and leads
a turn.
"""

import math
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot import se3
from humanik_ros.robot.se3 import Vec, column, dot, jit, minus, norm, vec

STAYING, SWINGING, CARRIED = range(3)
"""A hand is at work, or goes along with its operator: while its arm moves, or while that is
still."""

_AT_HOME, _STEP, _LONGEST_LEAN = 0.06, 0.22, 0.45
"""Metres of the head from its place: as good as there, past an upright sway, and past any lean."""
_LEAN_SLOPES = 0.15, 0.5
"""The least and the most that a leaning head sinks, for each metre that it goes."""
_SINK, _RISE = 0.08, 0.11
_REST, _REST_SECONDS = 0.01, 2.0
_ALONG, _STILL = 0.5, 0.4
"""Shares of the head's way: that the hand must go too, and that a still arm may differ by."""
_HELD, _HELD_TILT = 0.05, 0.3
"""A hand that is carried round the head keeps its pose within these metres and radians."""

DEPARTURE = np.dtype(
    [
        # The head and the hand when the head was last at rest or at home, and since then the
        # arm's largest motion.
        ("start", np.float64, (2, 3)),
        ("arm_motion", np.float64),
        ("rest", np.float64, 3),
        ("rest_since", np.float64),
        # The head and the hand when the arm last took another pose.
        ("held", np.float64, (2, 4, 4)),
    ],
    align=True,
)


@jit
def restart(state: Any, head: Floats, hand: Floats, stamp: float) -> None:
    """Start from the frames `head` and `hand` (4, 4)."""
    state.start[0], state.start[1], state.arm_motion = column(head, 3), column(hand, 3), 0.0
    state.rest[:], state.rest_since = column(head, 3), stamp
    state.held[0], state.held[1] = head, hand


@jit
def stepping(
    state: Any, head: Floats, hand: Floats, home: Vec, stamp: float, is_strict: bool
) -> int:
    """What the hand does while the head leaves its `home`. All are in the work frame.

    If `is_strict`, an arm counts as still only if it was all the way.
    """
    place = column(head, 3)
    if norm(minus(place, vec(state.rest))) > _REST:
        state.rest[:], state.rest_since = place, stamp
    if norm(minus(place, home)) < _AT_HOME or abs(stamp - state.rest_since) > _REST_SECONDS:
        state.start[0], state.start[1], state.arm_motion = place, column(hand, 3), 0.0
    way, hands_way = minus(place, vec(state.start[0])), minus(column(hand, 3), vec(state.start[1]))
    differing = norm(minus(hands_way, way))
    state.arm_motion = max(state.arm_motion, differing)
    if is_leaning(minus(place, home)) or norm(way) < _SINK / 2:
        return STAYING
    if (state.arm_motion if is_strict else differing) < _STILL * norm(way):
        return CARRIED
    return SWINGING if dot(hands_way, way) > _ALONG * dot(way, way) else STAYING


@jit
def is_leaning(shift: Vec) -> bool:
    """Whether a lean or a sway explains the head's `shift` from its place."""
    way, sunk = math.hypot(shift[0], shift[1]), -shift[2]
    is_near = way < _STEP or (way < _LONGEST_LEAN and sunk > _LEAN_SLOPES[0] * way)
    return is_near and -_RISE < sunk < _SINK + _LEAN_SLOPES[1] * way


@jit
def carried_round(state: Any, head: Floats, hand: Floats) -> float:
    """The radians that the hand has gone round the head as its own turn says, if the head has
    too."""
    turn = se3.rotation_error(state.held[1], hand)
    looked = se3.rotation_error(state.held[0], head)[2]
    before = minus(column(state.held[1], 3), column(state.held[0], 3))
    expected = se3.rotate(se3.displaced(np.eye(4), (0.0, 0.0, 0.0), (0.0, 0.0, turn[2])), before)
    distance = norm(minus(minus(column(hand, 3), column(head, 3)), expected))
    if distance > _HELD or math.hypot(turn[0], turn[1]) > _HELD_TILT:
        state.held[0], state.held[1] = head, hand
        return 0.0
    # A head that led the turn may have been there already.
    return abs(turn[2]) if max(looked / turn[2], yaw_of(head) / turn[2]) > _ALONG else 0.0


@jit
def yaw_of(frame: Floats) -> float:
    """The heading of a frame, by its y axis, which stays level when a head looks down."""
    return math.atan2(-frame[0, 1], frame[1, 1])
