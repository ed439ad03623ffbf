"""The level frame in which both of the operator's hands are read.

It is set at a press, from measured poses alone, and stays put while the operator leans, glances or
reaches. It goes along only while head and hands move exactly as one rigid body, as at a recentre or
on a swivel chair. A looser test would swallow two-handed reaches, and the robot would creep. An
operator who goes elsewhere in any other way stops the arm, or with their arms in motion has it
catch up.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.target import Target
from humanik_ros.robot import se3
from humanik_ros.robot.se3 import Vec, add_scaled, column, jit, minus, norm, scaled, vec
from humanik_ros.teleop.mapping import departure
from humanik_ros.teleop.mapping.departure import CARRIED, DEPARTURE, STAYING, yaw_of
from humanik_ros.teleop.safety.faults import Fault

_NECK, _SHOULDER_DROP = 0.18, 0.14
"""From the head joint down to the neck's pivot, and from there to the shoulders, in arm lengths."""
_WIDEST_GLANCE = math.radians(45)
_SAME_PLACE, _SAME_HEADING = 0.15, math.radians(20)

_MEMORY = 0.12
"""The least seconds of motion that decide whether head and hands move as one."""
_LEAST_MOTION, _RIGIDITY = 0.004, 0.12
"""They do if each hand moved these metres, and one rigid motion explains all but this share."""
_LEAD = math.radians(5)
_LEVER = 0.2
"""Metres that a radian of a hand's or the head's own turn counts as."""

_CARRIED_ROUND, _TURN = math.radians(30), math.radians(50)
"""The operator has turned: by a hand that was carried round, or by head and hands in any way."""
_CATCHING_UP, _ARRIVED = 0.3, 0.02
"""The seconds in which the frame catches up, and the metres within which it has."""
_LIFT, _LEASH = 0.17, 0.6
"""Metres by which the head may rise from its place in the frame, and leave it at all."""

_IN_PLACE, _LIFTED, _GONE, _WALKED = range(4)
_FAULTS = {
    _LIFTED: Fault("the headset was lifted off, or the operator stood up"),
    _GONE: Fault("the headset has left the operator's place"),
    _WALKED: Fault("the operator walked off, turned round, sat down or stood up"),
}
_STATE = np.dtype(
    [
        ("frame", np.float64, (4, 4)),
        ("arm_length", np.float64),
        # Where the head was in the frame when that was set.
        ("home", np.float64, 3),
        ("is_absolute", np.bool_),
        ("is_catching_up", np.bool_),
        # The head and both hands: as last seen, as marked every `_MEMORY`, and at the mark before.
        ("last", np.float64, (3, 4, 4)),
        ("marked", np.float64, (3, 4, 4)),
        ("earlier", np.float64, (3, 4, 4)),
        ("marked_at", np.float64),
        ("stamp", np.float64),
        # For each hand: whether it was tracked, what it has done, and the fault that makes.
        ("was_tracked", np.int8, 2),
        ("left", DEPARTURE),
        ("right", DEPARTURE),
        ("faults", np.int64, 2),
    ],
    align=True,
)


class WorkFrame:
    """Its origin is midway between the shoulders, with x forward and z up.

    Args:
        is_absolute: whether a hand's place in the frame counts, and not just its changes.

    Attributes:
        frame: (4, 4), in the operator's world.
        placings: how often a press has put it somewhere new.
    """

    def __init__(self, is_absolute: bool) -> None:
        self._states = np.zeros(1, _STATE)
        self._state = self._states.view(np.recarray)[0]
        self._state.is_absolute, self.placings = is_absolute, 0
        self.frame: Floats = self._states["frame"][0]
        self._faults, self._was_tracked = self._states["faults"][0], self._states["was_tracked"][0]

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
        poses = np.array([se3.pose_to_transform(pose) for pose in (target.head, *hands)])
        origin, heading, _ = _stance(poses, target.length)
        is_near = (
            math.dist(origin, self.frame[:3, 3]) < _SAME_PLACE
            and abs(se3.wrapped(heading - yaw_of(self.frame))) < _SAME_HEADING
        )
        if not (state.is_absolute and is_near and self.placings):
            state.frame, state.arm_length = _level(origin, heading), target.length
            self.placings += 1
        state.home = se3.inverse_transform_point(self.frame, vec(target.head))
        state.is_catching_up = False
        self._was_tracked[:] = self._faults[:] = 0

    def engage(self, side: Side) -> None:
        """Forget what one hand did before its press."""
        self._was_tracked[int(side == "right")] = self._faults[int(side == "right")] = 0

    def update(self, targets: Mapping[Side, Target], stamp: float) -> None:
        """Take the measured arms' new `targets`."""
        left = targets.get("left") or targets["right"]
        right = targets.get("right") or left
        tracked = "left" in targets, "right" in targets
        _update(self._states, right.head, left.hand, right.hand, *tracked, stamp)

    def fault(self, side: Side) -> Fault | None:
        """Why the frame is no longer where the operator of an engaged arm is, if it is not."""
        return _FAULTS.get(self._faults[int(side == "right")])


@jit
def _stance(poses: Floats, arm_length: float) -> tuple[Vec, float, bool]:
    """Where an operator stands and faces, by their head and any hands, `poses` (1 or 3, 4, 4).

    The heading is the median of where the head looks, where the hands are, and how they are
    abreast. A glance or a reach upsets only one of the three. Also returns whether the hands are
    abreast.
    """
    head, gaze = column(poses[0], 3), yaw_of(poses[0])
    origin = add_scaled(head, column(poses[0], 2), -_NECK * arm_length)
    origin = add_scaled(origin, (0.0, 0.0, 1.0), -_SHOULDER_DROP * arm_length)
    if len(poses) < 3:
        return origin, gaze, False
    across = minus(column(poses[1], 3), column(poses[2], 3))
    ahead = minus(add_scaled(column(poses[2], 3), across, 0.5), head)
    first, second = _turn_to(ahead[0], ahead[1], gaze), _turn_to(across[1], -across[0], gaze)
    return origin, gaze + max(min(first, second), min(max(first, second), 0.0)), second != 0


@jit
def _turn_to(x: float, y: float, gaze: float) -> float:
    """From `gaze` to a level direction, or zero if that is too short or too far off to go by."""
    turn = se3.wrapped(math.atan2(y, x) - gaze)
    return turn if math.hypot(x, y) > 0.15 and abs(turn) < _WIDEST_GLANCE else 0.0


@jit
def _level(origin: Vec, yaw: float) -> Floats:
    return se3.displaced(np.eye(4), origin, (0.0, 0.0, yaw))


@jit
def _update(
    states: Any,
    head: Floats,
    left: Floats,
    right: Floats,
    has_left: bool,
    has_right: bool,
    stamp: float,
) -> None:
    state, now = states[0], np.empty((3, 4, 4))
    se3.write_transform(head, now[0])
    se3.write_transform(left, now[1])
    se3.write_transform(right, now[2])
    seconds, state.stamp = abs(stamp - state.stamp), stamp
    has_both = has_left and has_right
    if not (has_both and state.was_tracked[0] and state.was_tracked[1]):
        state.last[:], state.earlier[:], state.marked[:] = now, now, now
        state.is_catching_up &= has_both
    if _is_rigid(state.earlier, now, yaw_of(state.frame)):
        state.frame[:] = se3.product(_level_fit(state.last, now), state.frame)
    elif state.is_catching_up:
        step = minus(column(now[0], 3), column(state.last[0], 3))
        state.frame[:] = se3.displaced(state.frame, step, (0.0, 0.0, 0.0))
    if state.is_catching_up:
        _catch_up(state, now, seconds)
    state.last[:] = now
    if abs(stamp - state.marked_at) > _MEMORY:
        state.earlier[:], state.marked[:], state.marked_at = state.marked, now, stamp
    _judge(state, now, (has_left, has_right))


@jit
def _judge(state: Any, now: Floats, tracked: tuple[bool, bool]) -> None:
    """Decide whether the operator has gone elsewhere, and if so whether to catch up or to stop."""
    into_frame, home = se3.inverse(state.frame), vec(state.home)
    head, doing, turning = se3.product(into_frame, now[0]), np.zeros(2, np.int64), np.zeros(2)
    for side, record in enumerate((state.left, state.right)):
        hand = se3.product(into_frame, now[1 + side])
        if state.is_catching_up or not (tracked[side] and state.was_tracked[side]):
            departure.restart(record, head, hand, state.stamp)
        doing[side] = departure.stepping(record, head, hand, home, state.stamp, state.is_absolute)
        turning[side] = departure.carried_round(record, head, hand)
        state.was_tracked[side] = tracked[side]

    shift = minus(column(head, 3), home)
    is_vertical = abs(shift[2]) > math.hypot(shift[0], shift[1])
    if tracked[0] and tracked[1] and not state.is_catching_up:
        _, heading, is_abreast = _stance(now, state.arm_length)
        turn = abs(se3.wrapped(heading - yaw_of(state.frame))) if is_abreast else 0.0
        is_still = turning.min() > _CARRIED_ROUND / 2
        has_turned = turn > (_SAME_HEADING if turning.max() > _CARRIED_ROUND else _TURN)
        has_stepped = doing.min() > STAYING and (doing.min() < CARRIED or is_vertical)
        state.is_catching_up = (has_turned and not is_still) or (has_stepped and state.is_absolute)
    for side in range(2):
        if state.is_catching_up:
            state.faults[side] = _IN_PLACE
        elif doing[side] == CARRIED or turning[side] > _CARRIED_ROUND:
            state.faults[side] = _WALKED
        else:
            state.faults[side] = _LIFTED if shift[2] > _LIFT else _GONE * (norm(shift) > _LEASH)


@jit
def _catch_up(state: Any, now: Floats, seconds: float) -> None:
    """Move the frame toward where a press would put it, until the operator stands still there."""
    origin, heading, _ = _stance(now, state.arm_length)
    shift, turn = minus(origin, column(state.frame, 3)), se3.wrapped(heading - yaw_of(state.frame))
    share = 1 - math.exp(-seconds / _CATCHING_UP)
    state.frame[:] = se3.displaced(state.frame, scaled(shift, share), (0.0, 0.0, share * turn))
    state.home[:] = se3.inverse_transform_point(state.frame, column(now[0], 3))
    pace = norm(minus(column(now[0], 3), column(state.earlier[0], 3)))
    state.is_catching_up = max(norm(shift), _LEVER * abs(turn), pace) > _ARRIVED


@jit
def _is_rigid(before: Floats, after: Floats, heading: float) -> bool:
    """Whether one level motion takes the head and the hands (3, 4, 4) from `before` to `after`."""
    left = minus(column(after[1], 3), column(before[1], 3))
    right = minus(column(after[2], 3), column(before[2], 3))
    moved = min(norm(left), norm(right))
    if moved < _LEAST_MOTION:
        return False
    fit, nod = _level_fit(before, after), se3.rotation_error(before[0], after[0])
    yaw, residual = yaw_of(fit), _LEVER * math.hypot(nod[0], nod[1])
    # The head may glance, but it must go with a turn or have led it.
    sign, gaze = math.copysign(1.0, yaw), se3.wrapped(yaw_of(after[0]) - heading)
    if sign * gaze < _LEAD:
        residual = max(residual, _LEVER * (abs(yaw) - 2 * max(sign * nod[2], 0.0)))
    for hand in (1, 2):
        distance = minus(se3.transform_point(fit, column(before[hand], 3)), column(after[hand], 3))
        own_turn = minus(se3.rotation_error(before[hand], after[hand]), (0.0, 0.0, yaw))
        residual = max(residual, norm(distance), _LEVER * norm(own_turn))
    return residual < _RIGIDITY * moved


@jit
def _level_fit(before: Floats, after: Floats) -> Floats:
    """The shift of the head (first of 3, 4, 4), and the turn about it that best moves the hands."""
    start, end, sine, cosine = column(before[0], 3), column(after[0], 3), 0.0, 0.0
    for hand in range(1, len(before)):
        a, b = minus(column(before[hand], 3), start), minus(column(after[hand], 3), end)
        sine, cosine = sine + a[0] * b[1] - a[1] * b[0], cosine + a[0] * b[0] + a[1] * b[1]
    fit = _level(end, math.atan2(sine, cosine))
    fit[0, 3], fit[1, 3], fit[2, 3] = se3.transform_point(fit, scaled(start, -1.0))
    return fit
