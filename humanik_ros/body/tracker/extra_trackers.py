"""Putting measured elbows, a waist and feet in place of the network's proposals.

Each tracker is kept as an offset from what the network proposes. When it drops out, its offset is
held and then fades, so the joint goes on moving with the body. When it returns, the offset catches
up. While it is steadily measured, the offset is simply the difference.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import PELVIS, joints
from humanik_ros.body.ik.solver import IkTargets
from humanik_ros.body.tracker.features import RESET_DT
from humanik_ros.body.tracker.history import History
from humanik_ros.body.tracker.proposal import ORIENTED, Proposal
from humanik_ros.geometry.rotations import (
    arctan,
    axes_of,
    constant,
    cross,
    dot,
    length,
    normalized,
    wrapped,
)

HOLD, FADE = 0.25, 0.5
"""Seconds that a lost tracker's offset is held for, and then takes to fade."""
_MAX_DT = 0.1
"""The most seconds that a frame counts for. After a stall, trackers return some frames apart."""
_ELBOWS, _WAIST, FEET, _WAIST_AND_FEET = slice(0, 2), slice(2, 3), slice(3, 5), slice(2, 5)


class Trackers(NamedTuple):
    """The trackers of `EXTRA_JOINTS` in one frame, in the world.

    Attributes:
        positions: (5, 3).
        quaternions: (5, 4).
        measured: (5, 1), one, or zero for a lost tracker.
        decay: (5, 1), the share of its last offset that each keeps.
        weights: (5, 1), from zero for a tracker that has faded to one for a steady one.
    """

    positions: Tensor
    quaternions: Tensor
    measured: Tensor
    decay: Tensor
    weights: Tensor

    def offset(self, which: slice, difference: Tensor, history: History) -> Tensor:
        """Follow `difference` (..., trackers, N) while it is measured, and zero otherwise."""
        return history.lowpass(self.measured[..., which, :] * difference, self.decay[..., which, :])


def tracker_states(extras: Tensor, dt: Tensor, history: History) -> Trackers:
    """The trackers' fades, from `extras` (..., 5, 8): poses, each followed by one if measured."""
    positions, quaternions, measured = extras.split([3, 4, 1], dim=-1)
    dt = torch.where(dt < RESET_DT, dt.clamp(max=_MAX_DT), dt)[..., None]
    lost = 1 - measured

    # Both timers end in finite time, so that a fade ends and a steady tracker is met exactly.
    absence = lost * (history.recall(lost) + dt).clamp(max=HOLD + FADE)
    to_fade, had_to_fade = (
        (HOLD + FADE - seconds).clamp(max=FADE) for seconds in (absence, history.replace(absence))
    )
    # A short dropout leaves little to catch up on, and a tracker that flickers must not lag.
    had_to_return = history.recall(lost)
    to_return = torch.where(
        lost > 0, had_to_return.maximum(2 * absence).clamp(max=FADE), (had_to_return - dt).relu()
    )
    history.replace(to_return)

    decay = torch.where(
        lost > 0, to_fade / had_to_fade.clamp(min=1e-9), to_return / had_to_return.clamp(min=1e-9)
    )
    return Trackers(positions, quaternions, measured, decay, history.lowpass(measured, decay))


class ExtraTrackers(nn.Module):
    """Applies `Trackers`: some to the proposal, and the rest to the IK targets made from it."""

    def __init__(self) -> None:
        super().__init__()
        self.into_oriented = constant(np.eye(len(ORIENTED))[:, [0, -2, -1]])
        self.shoulders = constant(joints("shoulder"))

    def revise_proposal(self, proposal: Proposal, trackers: Trackers, history: History) -> Proposal:
        """The `proposal` with the waist's orientation and the feet's poses."""

        def oriented(proposed: Tensor, measured: Tensor) -> Tensor:
            difference = measured - self.into_oriented.mT @ proposed
            offset = trackers.offset(_WAIST_AND_FEET, difference, history)
            return proposed + self.into_oriented @ offset

        forwards, lefts, _ = axes_of(trackers.quaternions[..., _WAIST_AND_FEET, :]).unbind(-2)
        ankles = trackers.positions[..., FEET, :] - proposal.ankles
        return proposal._replace(
            forwards=oriented(proposal.forwards, forwards),
            lefts=oriented(proposal.lefts, lefts),
            ankles=proposal.ankles + trackers.offset(FEET, ankles, history),
        )

    def revise_targets(
        self, targets: IkTargets, torso: Tensor, trackers: Trackers, history: History
    ) -> IkTargets:
        """`targets` with the elbows and the waist's position. `torso` (..., 22, 3) is theirs."""
        wrists, (arms, legs) = targets.end_positions[..., :2, :], targets.poles.chunk(2, dim=-2)
        axes = normalized(wrists - torso.index_select(-2, self.shoulders))
        elbows = trackers.positions[..., _ELBOWS, :] - wrists
        pelvis = torso[..., PELVIS : PELVIS + 1, :]
        offset = trackers.offset(_WAIST, trackers.positions[..., _WAIST, :] - pelvis, history)
        feet = trackers.weights[..., FEET, 0]
        return targets._replace(
            poles=torch.cat([_swivelled(arms, elbows, axes, trackers, history), legs], dim=-2),
            softness=targets.softness * (1 - torch.cat([torch.zeros_like(feet), feet], dim=-1)),
            pelvis=torch.cat([pelvis + offset, trackers.weights[..., _WAIST, :]], -1)[..., 0, :],
        )


def _swivelled(
    poles: Tensor, elbows: Tensor, axes: Tensor, trackers: Trackers, history: History
) -> Tensor:
    """The proposed `poles` (..., 2, 3), turned about the arms' `axes` toward measured `elbows`.

    The blend is in cylindrical coordinates. A linear blend could pass near the axis, where the
    swivel flips.
    """
    radial = poles - axes * dot(poles, axes)
    outward = normalized(radial)
    across = cross(axes, outward)
    x, y, z = (dot(elbows, direction) for direction in (outward, across, axes))
    measured, decay, weights = (field[..., _ELBOWS, :] for field in trackers[2:])

    measured_turn = measured * arctan(y, x)
    turn = measured_turn + decay * wrapped(history.recall(measured_turn) - measured_turn)
    history.replace(turn)
    proposed = torch.cat([length(radial), dot(poles, axes)], dim=-1)
    offset = trackers.offset(_ELBOWS, torch.cat([length(torch.cat([x, y], -1)), z], -1), history)
    radius, height = ((1 - weights) * proposed + offset).chunk(2, dim=-1)
    return height * axes + radius * (turn.cos() * outward + turn.sin() * across)
