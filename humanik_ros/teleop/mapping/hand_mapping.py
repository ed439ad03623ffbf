"""From a hand in the work frame to a goal for the robot's tip. Both mappings are one formula:

    wrist = robot_anchor + scale * axes (hand - hand_anchor),    tip = (axes hand, wrist) tool

`body` anchors the operator's shoulders to the robot's. `clutch` anchors the hand to the tip at each
press, and again wherever the arm is held back, so that nothing winds up.
"""

from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot import se3
from humanik_ros.robot.ik.kinematics import SHOULDER, WRIST, Chain, landmark
from humanik_ros.robot.se3 import add_scaled, clamp_norm, column, jit, minus, scaled, vec

_SLIP, _LONGEST_LEAD = (0.05, 0.35), (0.2, 1.6)
"""The metres and radians by which a clutched goal may lead an arm that is held back, and one that
is merely slow."""

HAND_MAPPING = np.dtype(
    [
        # The work frame's directions, as a transform without a shift.
        ("axes", np.float64, (4, 4)),
        ("hand_anchor", np.float64, 3),
        ("robot_anchor", np.float64, 3),
        ("scale", np.float64),
        ("tool", np.float64, (4, 4)),
        # Metres from the shoulder to the wrist of the stretched arm.
        ("reach", np.float64),
    ],
    align=True,
)


@jit
def mapped(state: Any, hand: Floats) -> Floats:
    """The tip's frame (4, 4) for the `hand` (4, 4)."""
    return se3.product(_wrist(state, hand), state.tool)


@jit
def within_reach(state: Any, chain: Chain, links: Floats, tip: Floats) -> Floats:
    """`tip`, drawn toward the shoulder until the arm can meet it without turning the hand."""
    wrist_in_tip = se3.inverse_transform_point(links[chain.count], landmark(chain, links, WRIST))
    span = minus(se3.transform_point(tip, wrist_in_tip), landmark(chain, links, SHOULDER))
    near, pull = tip.copy(), minus(clamp_norm(span, state.reach), span)
    near[0, 3], near[1, 3], near[2, 3] = add_scaled(column(tip, 3), pull, 1.0)
    return near


@jit
def clutch(state: Any, hand: Floats, tip: Floats) -> None:
    """Make `hand` stand for `tip` from now on."""
    state.hand_anchor[:], state.robot_anchor[:] = column(hand, 3), column(tip, 3)
    state.tool[:] = se3.product(se3.inverse(_wrist(state, hand)), tip)


@jit
def slip(state: Any, hand: Floats, tip: Floats, is_held: bool, is_turn_held: bool) -> None:
    """Drop the part of a clutched goal's lead over `tip` that the arm will not make up."""
    goal = mapped(state, hand)
    shift, turn = minus(column(goal, 3), column(tip, 3)), se3.rotation_error(tip, goal)
    shift = clamp_norm(shift, (_SLIP if is_held else _LONGEST_LEAD)[0])
    turn = clamp_norm(turn, (_SLIP if is_turn_held else _LONGEST_LEAD)[1])
    clutch(state, hand, se3.displaced(tip, shift, turn))


@jit
def rescale(state: Any, hand: Floats, scale: float) -> None:
    """Change the scale about where `hand` is now, so that the goal does not jump."""
    state.robot_anchor[:] = column(_wrist(state, hand), 3)
    state.hand_anchor[:], state.scale = column(hand, 3), scale


@jit
def _wrist(state: Any, hand: Floats) -> Floats:
    wrist = se3.product(state.axes, hand)
    shift = scaled(minus(column(hand, 3), vec(state.hand_anchor)), state.scale)
    shift = se3.rotate(state.axes, shift)
    wrist[0, 3], wrist[1, 3], wrist[2, 3] = add_scaled(vec(state.robot_anchor), shift, 1.0)
    return wrist
