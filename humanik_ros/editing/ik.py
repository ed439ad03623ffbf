"""Meeting the handles exactly: damped least-squares steps through the skeleton's kinematics.

Three kinds of goal count. Frozen places and the floor always hold. Handles come next. Pins, such as
a planted foot, are let go if the handles cannot be met with them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import LOWER, PELVIS, UPPER
from humanik_ros.body.skeleton.kinematics import JointFrames, Kinematics
from humanik_ros.compiling.tracing import while_loop
from humanik_ros.editing.least_squares import damped_step
from humanik_ros.editing.problem import Goals, Pose
from humanik_ros.geometry.rotations import constant, cross, length, so3_exp

_LEVER = 0.15
"""Metres that a radian of miss weighs as much as."""
_MET, _CONTACT = 1e-13, 0.0005
_PATIENT_STEPS, _SOFT_STEPS, _STEPS = 40, 90, 150
"""After the first, pins loosen and holds harden. After the second, only the holds count."""


class Holds(NamedTuple):
    """What a pose must keep to, besides its handles.

    Attributes:
        positions: (22, 3), of the frozen and the pinned joints.
        rotations: (22, 3, 3), of the pinned ones.
        frozen: (22, 1), one for a joint whose place is frozen.
        pins: (22, 2), how firmly each position and each rotation is pinned.
        floors: (22, 1), each joint's least height.
        freedom: (23, 3), how readily each angle changes. The pelvis's row is for the body's turn,
            and the last one for its shift.
        reserve: (23, 3), more of the same, for when that is not enough.
    """

    positions: Tensor
    rotations: Tensor
    frozen: Tensor
    pins: Tensor
    floors: Tensor
    freedom: Tensor
    reserve: Tensor


class Finisher(nn.Module):
    """Written to be compiled: run as it is, torch takes each of the 53 unknowns in turn."""

    def __init__(self) -> None:
        super().__init__()
        self.kinematics = Kinematics(PELVIS)
        self.lower, self.upper, self.eye = constant(LOWER), constant(UPPER), constant(np.eye(3))

    def forward(self, pose: Pose, offsets: Tensor, wishes: Goals, holds: Holds) -> Pose:
        """The pose near `pose` that meets `wishes`, or misses them least."""
        zero = torch.zeros_like(offsets[..., 0, 0])
        state = while_loop(self._step, zero + 1, zero, zero + 1e-3, offsets, *pose, *wishes, *holds)
        return Pose(*state[3:6])

    def _step(self, done: Tensor, damping: Tensor, offsets: Tensor, *state: Tensor) -> tuple:
        """One step of Levenberg and Marquardt's, which is kept only if it lowers the cost."""
        pose, wishes, holds = Pose(*state[:3]), Goals(*state[3:10]), Holds(*state[10:])
        late = (done[..., None, None] - _PATIENT_STEPS).relu()
        is_soft = done[..., None, None] < _SOFT_STEPS
        firmness = torch.where(is_soft, (0.25 * late).exp(), 1.0)
        damping = torch.where((done - _SOFT_STEPS).abs() > 0, damping, 1e-5)
        weighed = holds._replace(pins=holds.pins * (-0.5 * late).exp() * is_soft)
        heeded = wishes._replace(given=wishes.given * is_soft)
        body = self.kinematics(pose.angles, offsets, *pose[1:])
        rows, gaps, weights = self._goals(body, heeded, weighed, firmness)

        freedom = holds.freedom + holds.reserve * (late / 10).clamp(max=1)
        screws = self._screws(pose, body)
        change = damped_step(screws, rows, gaps, weights, self._usable(pose, freedom), damping)
        trial = Pose(
            (pose.angles + change[..., :-1, :]).maximum(self.lower).minimum(self.upper),
            pose.position + change[..., -1, :],
            so3_exp(change[..., PELVIS, :]) @ pose.rotation,
        )
        moved = self.kinematics(trial.angles, offsets, *trial[1:])
        _, trial_gaps, trial_weights = self._goals(moved, heeded, weighed, firmness)
        cost, trial_cost = (
            (w * g**2).sum((-2, -1)) for w, g in ((weights, gaps), (trial_weights, trial_gaps))
        )
        better = trial_cost < cost
        kept = (
            torch.where(better.reshape(*better.shape, *[1] * (new.ndim - better.ndim)), new, old)
            for new, old in zip(trial, pose, strict=True)
        )
        damping = torch.where(better, damping * 0.3, damping * 6).clamp(1e-9, 1e3)
        unmet = (cost.minimum(trial_cost) - _MET).minimum(_STEPS - done)
        return unmet, done + 1, damping, offsets, *kept, *wishes, *holds

    def _goals(self, body: JointFrames, wishes: Goals, holds: Holds, firmness: Tensor) -> tuple:
        """Each joint's goals: how its twist moves them (22, G, 6), their gaps and weights (22, G).

        A twist is a turn about the pelvis, then a shift.
        """
        places = body.positions - body.positions[..., :1, :]
        eye = self.eye.expand_as(body.rotations)
        shifts = torch.cat([cross(places[..., None, :], eye), eye], -1)
        turns = torch.cat([eye, 0 * eye], -1)
        sights = wishes.sights - body.positions
        span = length(sights).clamp(min=0.01)[..., None]
        across = (eye - sights[..., None] * sights[..., None, :] / span**2) / span
        gazes = (body.rotations @ wishes.gazes[..., None]).mT
        aims = cross(gazes, eye) @ turns + across @ shifts

        def turn_to(rotations: Tensor) -> Tensor:
            """The rotation vector, with twice the sine of half its angle as its length."""
            skew = cross(body.rotations.mT, rotations.mT).sum(-2)
            trace = (body.rotations * rotations).sum((-2, -1))[..., None]
            return skew / (1 + trace).clamp(min=1e-6).sqrt()

        placed, turned, aimed = wishes.given.split(1, dim=-1)
        depths = holds.floors - body.positions[..., 2:]
        # A joint that has only just left the floor still counts, or the steps would zigzag.
        touching = (depths > -_CONTACT).to(depths.dtype)
        goals = [
            (shifts, wishes.positions - body.positions, placed),
            (turns, turn_to(wishes.rotations), turned * _LEVER**2),
            (aims, wishes.gaps(body)[2], aimed * _LEVER**2),
            (
                shifts,
                holds.positions - body.positions,
                holds.frozen * firmness + holds.pins[..., :1],
            ),
            (turns, turn_to(holds.rotations), holds.pins[..., 1:] * _LEVER**2),
            (shifts[..., 2:, :], depths.relu(), touching * firmness),
        ]
        rows, gaps, weights = zip(*((r, g, w.expand_as(g)) for r, g, w in goals), strict=True)
        return torch.cat(rows, -2), torch.cat(gaps, -1), torch.cat(weights, -1)

    def _screws(self, pose: Pose, body: JointFrames) -> Tensor:
        """(23, 3, 6): the twist that one unit of each unknown gives to all that it carries."""
        axes = self.kinematics.axes(pose.angles, body)
        eye = self.eye.expand_as(axes[..., :1, :, :])
        axes = torch.cat([eye, axes[..., 1:, :, :]], -3)
        places = body.positions - body.positions[..., :1, :]
        hinges = torch.cat([axes, cross(places[..., None, :], axes)], -1)
        return torch.cat([hinges, torch.cat([0 * eye, eye], -1)], -3)

    def _usable(self, pose: Pose, freedom: Tensor) -> tuple[Tensor, Tensor]:
        """`freedom` for going up and for going down. It fades as an angle nears its limit."""
        ones = torch.ones_like(freedom[..., :1, :])
        up, down = (
            freedom * torch.cat([ones, (10 * room[..., 1:, :]).clamp(max=1), ones], -2)
            for room in (self.upper - pose.angles, pose.angles - self.lower)
        )
        return up, down
