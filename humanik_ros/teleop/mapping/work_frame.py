"""The level frame in which both of the operator's hands are read.

It is set at a press, from measured poses alone, and stays put while the operator leans, glances or
reaches. It goes along only while head and hands move as one rigid body, as in walking or turning
round, so that this moves no robot. A humanoid's also catches up with an operator who has plainly
gone elsewhere with their arms in motion.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.target import Target
from humanik_ros.robot.config import Side
from humanik_ros.robot.kernels import (
    Vec,
    along,
    column,
    compiled,
    compiled_once,
    dot,
    frame_of,
    inside,
    inverse,
    minus,
    norm,
    nudged,
    placed,
    product,
    scaled,
    turn_between,
    vec,
    wrapped,
)
from humanik_ros.teleop.safety.faults import Fault

_NECK, _SHOULDER_DROP = 0.18, 0.14
"""From the head joint down to the neck's pivot, and from there to the shoulders, in arm lengths."""
_WIDEST_GLANCE = math.radians(45)
_SAME_PLACE, _SAME_HEADING = 0.15, math.radians(20)

_MEMORY = 0.15
"""Seconds of motion that decide whether head and hands move as one."""
_LEAST_MOTION, _RIGIDITY = 0.004, 0.3
"""They do if each hand moved these metres, and one rigid motion explains all but this share."""
_LEVER = 0.2
"""Metres that a radian of a hand's or the head's own turn counts as."""

_STEP, _CROUCH, _TURN = 0.3, 0.35, math.radians(50)
"""The metres along and down, and the radians, past which head and hands have gone elsewhere."""
_ALONG = 0.4
"""The share of the head's motion that each hand makes too in a step, unlike in a lifted headset."""
_LEAN_SLOPE = 0.2
"""A head that sinks by this share of its way is leaning, not stepping."""
_CATCHING_UP, _ARRIVED = 0.3, 0.02
"""The seconds in which the frame catches up, and the metres and radians within which it has."""

_LIFT, _LEASH = 0.17, 0.6
"""Metres by which the head may rise from its place in the frame, and leave it at all."""
_CARRIED, _HELD, _HELD_TURN = 0.22, 0.05, 0.26
"""A hand that goes so many metres, while it keeps its pose to the head within these metres and
radians, is being carried along."""

_FAULTS = (
    None,
    Fault("the headset was lifted off, or the operator stood up"),
    Fault("the headset has left the operator's place"),
    Fault("the operator walked off or turned round"),
)
_STATE = np.dtype(
    [
        ("frame", np.float64, (4, 4)),
        ("arm_length", np.float64),
        # Where the head was in the frame when that was set.
        ("head_place", np.float64, 3),
        ("is_absolute", np.bool_),
        ("is_catching_up", np.bool_),
        # The head and both hands: as last seen, and trailing that by `_MEMORY`.
        ("last", np.float64, (3, 4, 4)),
        ("trailing", np.float64, (3, 4, 4)),
        ("is_primed", np.bool_),
        # Each hand's pose as seen from the head, and where it was in the frame when it took that.
        ("held_poses", np.float64, (2, 4, 4)),
        ("held_places", np.float64, (2, 3)),
    ],
    align=True,
)


class WorkFrame:
    """Its origin is midway between the shoulders, with x forward and z up.

    Args:
        is_absolute: whether a hand's place in the frame counts, and not just its changes.

    Attributes:
        frame: (4, 4), in the operator's world.
    """

    def __init__(self, is_absolute: bool) -> None:
        self._states = np.zeros(1, _STATE)
        self._state = self._states.view(np.recarray)[0]
        self._state.is_absolute = is_absolute
        self.frame: Floats = self._states["frame"][0]

    @property
    def arm_length(self) -> float:
        """The operator's in metres, when the frame was set."""
        return float(self._state.arm_length)

    def set(self, targets: Mapping[Side, Target]) -> None:
        """Place the frame at a press, given the measured arms' `targets`.

        An operator who has not moved away keeps an absolute frame, so that the same place gives the
        same place from one press to the next.
        """
        state, target = self._state, next(iter(targets.values()))
        hands = [targets["left"].hand, targets["right"].hand] if len(targets) == 2 else []
        poses = np.array([frame_of(pose) for pose in (target.head, *hands)])
        origin, heading, _ = _stance(poses, target.length)
        is_near = (
            math.dist(origin, self.frame[:3, 3]) < _SAME_PLACE
            and abs(wrapped(heading - _yaw(self.frame))) < _SAME_HEADING
        )
        if not (state.is_absolute and is_near and state.arm_length):
            state.frame, state.arm_length = _level(origin, heading), target.length
        state.head_place = inside(self.frame, vec(target.head))
        state.is_primed = state.is_catching_up = False

    def engage(self, side: Side) -> None:
        """Forget how far one hand was carried before its press."""
        self._state.held_poses[int(side == "right")] = 0.0

    def carry(self, head: Floats, left: Floats, right: Floats, seconds: float) -> None:
        """Go along with the poses (7,) if they have moved as one, `seconds` after the last."""
        _carry(self._states, head, left, right, seconds)

    def fault(self, side: Side, target: Target) -> Fault | None:
        """Why the frame is no longer where the operator of an engaged arm is, if it is not."""
        return _FAULTS[_departure(self._states, int(side == "right"), target.head, target.hand)]


@compiled
def _stance(poses: Floats, arm_length: float) -> tuple[Vec, float, bool]:
    """Where an operator stands and faces, by their head and any hands, `poses` (1 or 3, 4, 4).

    The heading is the median of where the head looks, where the hands are, and how they are
    abreast. A glance or a reach upsets only one of the three. Also returns whether the hands are
    abreast.
    """
    head, gaze = column(poses[0], 3), _yaw(poses[0])
    origin = along(head, column(poses[0], 2), -_NECK * arm_length)
    origin = along(origin, (0.0, 0.0, 1.0), -_SHOULDER_DROP * arm_length)
    if len(poses) < 3:
        return origin, gaze, False
    across = minus(column(poses[1], 3), column(poses[2], 3))
    ahead = minus(along(column(poses[2], 3), across, 0.5), head)
    first, second = _turn_to(ahead[0], ahead[1], gaze), _turn_to(across[1], -across[0], gaze)
    return origin, gaze + max(min(first, second), min(max(first, second), 0.0)), second != 0


@compiled
def _turn_to(x: float, y: float, gaze: float) -> float:
    """From `gaze` to a level direction, or zero if that is too short or too far off to go by."""
    turn = wrapped(math.atan2(y, x) - gaze)
    return turn if math.hypot(x, y) > 0.15 and abs(turn) < _WIDEST_GLANCE else 0.0


@compiled
def _yaw(frame: Floats) -> float:
    """The heading of a frame, by its y axis, which stays level when a head looks down."""
    return math.atan2(-frame[0, 1], frame[1, 1])


@compiled
def _level(origin: Vec, yaw: float) -> Floats:
    return nudged(np.eye(4), origin, (0.0, 0.0, yaw))


@compiled
def _carry(states: Any, head: Floats, left: Floats, right: Floats, seconds: float) -> None:
    state, now = states[0], np.empty((3, 4, 4))
    now[0], now[1], now[2] = frame_of(head), frame_of(left), frame_of(right)
    if not state.is_primed or not 0 <= seconds < 1:
        state.last[:], state.trailing[:], state.is_primed = now, now, True
    rigid = _moving_as_one(state.trailing, now)
    if len(rigid):
        state.frame[:] = product(_level_fit(state.last[rigid], now[rigid]), state.frame)
    elif state.is_catching_up:
        step = minus(column(now[0], 3), column(state.last[0], 3))
        state.frame[:] = nudged(state.frame, step, (0.0, 0.0, 0.0))
    if state.is_absolute and (state.is_catching_up or _has_gone_elsewhere(state, now)):
        _catch_up(state, now, abs(seconds))
    state.last[:] = now
    share = 1 - math.exp(-abs(seconds) / _MEMORY)
    for index in np.ndindex(3, 3, 4):
        state.trailing[index] += share * (now[index] - state.trailing[index])


@compiled
def _has_gone_elsewhere(state: Any, now: Floats) -> bool:
    """Whether head and hands `now` (3, 4, 4) are past where leaning and reaching take them."""
    shift = minus(inside(state.frame, column(now[0], 3)), vec(state.head_place))
    way = math.hypot(shift[0], shift[1])
    is_step = way > _STEP and (-shift[2] < _LEAN_SLOPE * way or norm(shift) > 0.8 * _LEASH)
    if is_step or not -_CROUCH < shift[2] < 0.7 * _LIFT:
        head, share = minus(column(now[0], 3), column(state.trailing[0], 3)), math.inf
        for hand in (1, 2):
            moved = minus(column(now[hand], 3), column(state.trailing[hand], 3))
            share = min(share, dot(moved, head) / norm(head) ** 2)
        if norm(head) > _ARRIVED and share > _ALONG:
            return True
    _, heading, is_abreast = _stance(now, state.arm_length)
    return is_abreast and abs(wrapped(heading - _yaw(state.frame))) > _TURN


@compiled
def _catch_up(state: Any, now: Floats, seconds: float) -> None:
    """Move the frame toward where a press would put it, until the operator stands still there."""
    origin, heading, _ = _stance(now, state.arm_length)
    shift, turn = minus(origin, column(state.frame, 3)), wrapped(heading - _yaw(state.frame))
    share = 1 - math.exp(-seconds / _CATCHING_UP)
    state.frame[:] = nudged(state.frame, scaled(shift, share), (0.0, 0.0, share * turn))
    state.head_place[:] = inside(state.frame, column(now[0], 3))
    pace = norm(minus(column(now[0], 3), column(state.trailing[0], 3)))
    state.is_catching_up = max(norm(shift), abs(turn) / 4, pace) > _ARRIVED


@compiled
def _moving_as_one(before: Floats, after: Floats) -> Indices:
    """Which of the head and the hands (3, 4, 4) show the whole operator's motion, if any do.

    All three may. The head and one hand may only in a turn that takes the other hand along too,
    since a lean and a reach can look just like a step.
    """
    if _is_rigid(before, after):
        return np.arange(3)
    for hand in (1, 2):
        pair, other = np.array([0, hand]), column(before[3 - hand], 3)
        if _is_rigid(before[pair], after[pair]):
            fit = _level_fit(before[pair], after[pair])
            due, done = minus(placed(fit, other), other), minus(column(after[3 - hand], 3), other)
            if _LEVER * abs(_yaw(fit)) > norm(due) / 3 and dot(done, due) > dot(due, due) / 2:
                return pair
    return np.arange(0)


@compiled_once
def _is_rigid(before: Floats, after: Floats) -> bool:
    """Whether one level motion takes the head and some hands (K, 4, 4) from `before` to `after`."""
    moved = math.inf
    for hand in range(1, len(before)):
        moved = min(moved, norm(minus(column(after[hand], 3), column(before[hand], 3))))
    if moved < _LEAST_MOTION:
        return False
    fit = _level_fit(before, after)
    yaw = _yaw(fit)
    # The head may lead a turn, but it must turn.
    lead = math.copysign(1.0, yaw) * turn_between(before[0], after[0])[2]
    residual = _LEVER * (abs(yaw) - max(lead, 0.0))
    for hand in range(1, len(before)):
        miss = minus(placed(fit, column(before[hand], 3)), column(after[hand], 3))
        own_turn = minus(turn_between(before[hand], after[hand]), (0.0, 0.0, yaw))
        residual = max(residual, norm(miss), _LEVER * norm(own_turn))
    return residual < _RIGIDITY * moved


@compiled_once
def _level_fit(before: Floats, after: Floats) -> Floats:
    """The shift of the head (first of K, 4, 4), and the turn about it that best moves the hands."""
    start, end, sine, cosine = column(before[0], 3), column(after[0], 3), 0.0, 0.0
    for hand in range(1, len(before)):
        a, b = minus(column(before[hand], 3), start), minus(column(after[hand], 3), end)
        sine, cosine = sine + a[0] * b[1] - a[1] * b[0], cosine + a[0] * b[0] + a[1] * b[1]
    fit = _level(end, math.atan2(sine, cosine))
    fit[0, 3], fit[1, 3], fit[2, 3] = placed(fit, scaled(start, -1.0))
    return fit


@compiled
def _departure(states: Any, side: int, head: Floats, hand: Floats) -> int:
    """An index into `_FAULTS`."""
    state = states[0]
    shift = minus(inside(state.frame, vec(head)), vec(state.head_place))
    if shift[2] > _LIFT:
        return 1
    if norm(shift) > _LEASH:
        return 2
    seen = product(inverse(_level(vec(head), _yaw(frame_of(head)))), frame_of(hand))
    held, place = state.held_poses[side], inside(state.frame, vec(hand))
    is_held = norm(minus(column(seen, 3), column(held, 3))) < _HELD
    if state.is_catching_up or not (is_held and norm(turn_between(held, seen)) < _HELD_TURN):
        held[:], state.held_places[side] = seen, place
    return 3 if norm(minus(place, vec(state.held_places[side]))) > _CARRIED else 0
