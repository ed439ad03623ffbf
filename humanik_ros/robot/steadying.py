"""A torso frame steady enough to drive a robot's hand from.

The tracker's torso is an estimate, which sways when the head turns, the other hand reaches or the
legs walk. The hand and the head are measured, so they decide when the frame may move:
- it follows the estimate only as far as the hand has travelled, so a still hand holds it still;
- while the hand and the head travel as one rigid piece, it travels with them.
"""

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.target import Target
from humanik_ros.robot.kernels import (
    Vec,
    along,
    at_most,
    column,
    compiled,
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
)

# Metres of play before the hand, or the head, counts as having travelled.
_HAND_PLAY, _HEAD_PLAY = 0.004, 0.15
_FOLLOW = 1.5
_LEVER = 0.35
"""Metres that a radian of the frame's turn counts for."""
_LEASH = 0.15
"""The most metres that travelling with the hand may take the frame from the estimate."""
_WALKING = 0.06
"""The head's speed, in m/s, from which it counts as travelling."""
_AVERAGING = 0.15


class Steadier:
    """Starts at `target`'s torso, and is asked again on every tick."""

    def __init__(self, target: Target) -> None:
        self._last, self._torso = target, frame_of(target.shoulder)
        # Points trailing the hand and the head; the head's velocity, and that as the hand sees it.
        self._memory = np.array([target.hand[:3], target.head[:3], np.zeros(3), np.zeros(3)])

    def torso(self, target: Target, seconds: float) -> Floats:
        """(4, 4): the steadied shoulder, with the chest's orientation, `seconds` later."""
        last, self._last = self._last, target
        self._torso = _steadied(
            self._torso,
            self._memory,
            target.shoulder,
            target.hand,
            target.head,
            last.hand,
            last.head,
            seconds,
        )
        return self._torso


@compiled
def _travel(trail: Floats, pose: Floats, play: float) -> float:
    """Drag the point `trail` behind `pose` on a string `play` long, and say how far it went."""
    apart = minus(vec(trail), vec(pose))
    trail[0], trail[1], trail[2] = along(vec(pose), at_most(apart, play), 1.0)
    return max(norm(apart) - play, 0.0)


@compiled
def _speed(velocity: Floats, start: Vec, end: Vec, seconds: float) -> float:
    """Average the step from `start` to `end` into `velocity`, and return that one's size."""
    surprise = along(minus(end, start), vec(velocity), -seconds)
    velocity[0], velocity[1], velocity[2] = along(vec(velocity), surprise, 1 / _AVERAGING)
    return norm(vec(velocity))


@compiled
def _toward(frame: Floats, other: Floats, share: float) -> Floats:
    shift = minus(column(other, 3), column(frame, 3))
    return nudged(frame, scaled(shift, share), scaled(turn_between(frame, other), share))


@compiled
def _steadied(
    torso: Floats,
    memory: Floats,
    shoulder: Floats,
    hand: Floats,
    head: Floats,
    last_hand: Floats,
    last_head: Floats,
    seconds: float,
) -> Floats:
    now, before, estimate = frame_of(hand), frame_of(last_hand), frame_of(shoulder)
    speed = _speed(memory[2], vec(last_head), vec(head), seconds)
    slip = _speed(memory[3], placed(now, inside(before, vec(last_head))), vec(head), seconds)
    rigid = min(max(2 - 4 * slip / speed, 0.0), 1.0) * min(max(speed / _WALKING - 1, 0.0), 1.0)
    torso = _toward(torso, product(now, product(inverse(before), torso)), rigid)

    travel = _travel(memory[0], hand, _HAND_PLAY) + _travel(memory[1], head, _HEAD_PLAY)
    apart = norm(minus(vec(shoulder), column(torso, 3))) + _LEVER * norm(
        turn_between(torso, estimate)
    )
    allowance = _FOLLOW * travel * (1.0 if apart > _LEASH else 1 - rigid)
    return _toward(torso, estimate, min(1.0, allowance / apart))
