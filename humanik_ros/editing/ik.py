"""Meeting the handles exactly, by Levenberg-Marquardt IK on the whole skeleton.

Tasks have three priorities. Frozen positions and the floor always hold. Handles come next. Pins,
such as a planted foot, are released if the handles cannot be met with them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import LOWER, PELVIS, UPPER
from humanik_ros.body.skeleton.kinematics import JointFrames, Kinematics
from humanik_ros.compiling.tracing import while_loop
from humanik_ros.editing.least_squares import damped_step
from humanik_ros.editing.problem import BodyPose, Goals
from humanik_ros.geometry.rotations import constant, cross, length, so3_exp

_LEVER = 0.15
"""The weight of an angular error against a position's, in m/rad."""
_CONVERGED, _CONTACT = 1e-13, 0.0005
_PINNED_STEPS, _SOFT_STEPS, _STEPS = 40, 90, 150
"""After the first count, pins fade and the penalty on frozen positions and the floor grows. After
the second, only those two are solved for."""


class Constraints(NamedTuple):
    """What a pose must keep to, besides its handles.

    Attributes:
        positions: (22, 3), of the frozen and the pinned joints.
        rotations: (22, 3, 3), of the pinned ones.
        frozen: (22, 1), one for a joint whose position is frozen.
        pins: (22, 2), how firmly each position and each rotation is pinned.
        floors: (22, 1), each joint's least height.
        mobility: (23, 3), each angle's inverse damping. The pelvis's row is for the body's
            rotation, and the last one for its translation.
        reserve: (23, 3), mobility that is added once the pins begin to fade.
    """

    positions: Tensor
    rotations: Tensor
    frozen: Tensor
    pins: Tensor
    floors: Tensor
    mobility: Tensor
    reserve: Tensor


class PoseIk(nn.Module):
    """Written to be compiled: run as it is, torch takes each of the 53 unknowns in turn."""

    def __init__(self) -> None:
        super().__init__()
        self.kinematics = Kinematics(PELVIS)
        self.lower, self.upper, self.eye = constant(LOWER), constant(UPPER), constant(np.eye(3))

    def forward(
        self, pose: BodyPose, offsets: Tensor, goals: Goals, constraints: Constraints
    ) -> BodyPose:
        """The pose near `pose` that meets `goals`, or misses them least."""
        zero = torch.zeros_like(offsets[..., 0, 0])
        problem = offsets, *pose, *goals, *constraints
        state = while_loop(self._step, zero + 1, zero, zero + 1e-3, *problem)
        return BodyPose(*state[3:6])

    def _step(self, count: Tensor, damping: Tensor, offsets: Tensor, *state: Tensor) -> tuple:
        """One Levenberg-Marquardt step, which is kept only if it lowers the cost."""
        pose, goals = BodyPose(*state[:3]), Goals(*state[3:10])
        constraints = Constraints(*state[10:])
        late = (count[..., None, None] - _PINNED_STEPS).relu()
        is_soft = count[..., None, None] < _SOFT_STEPS
        penalty = torch.where(is_soft, (0.25 * late).exp(), 1.0)
        damping = torch.where((count - _SOFT_STEPS).abs() > 0, damping, 1e-5)
        relaxed = constraints._replace(pins=constraints.pins * (-0.5 * late).exp() * is_soft)
        active = goals._replace(mask=goals.mask * is_soft)
        body = self.kinematics(pose.angles, offsets, *pose[1:])
        tasks = self._tasks(body, active, relaxed, penalty)

        mobility = constraints.mobility + constraints.reserve * (late / 10).clamp(max=1)
        screws = self._screws(pose, body)
        change = damped_step(screws, tasks, self._directed(pose, mobility), damping)
        trial = BodyPose(
            (pose.angles + change[..., :-1, :]).maximum(self.lower).minimum(self.upper),
            pose.position + change[..., -1, :],
            so3_exp(change[..., PELVIS, :]) @ pose.rotation,
        )
        moved = self.kinematics(trial.angles, offsets, *trial[1:])
        trial_tasks = self._tasks(moved, active, relaxed, penalty)
        cost, trial_cost = ((w * e**2).sum((-2, -1)) for _, e, w in (tasks, trial_tasks))
        better = trial_cost < cost
        kept = trial.where(better, pose)
        damping = torch.where(better, damping * 0.3, damping * 6).clamp(1e-9, 1e3)
        residual = (cost.minimum(trial_cost) - _CONVERGED).minimum(_STEPS - count)
        return residual, count + 1, damping, offsets, *kept, *goals, *constraints

    def _tasks(
        self, body: JointFrames, goals: Goals, constraints: Constraints, penalty: Tensor
    ) -> tuple:
        """Each joint's tasks: their Jacobians by its twist (22, G, 6), errors and weights (22, G).

        A twist is a rotation about the pelvis, then a translation, in the world's axes.
        """
        levers = body.positions - body.positions[..., :1, :]
        eye = self.eye.expand_as(body.rotations)
        shifts = torch.cat([cross(levers[..., None, :], eye), eye], -1)
        turns = torch.cat([eye, 0 * eye], -1)
        look_at = goals.look_at - body.positions
        span = length(look_at).clamp(min=0.01)[..., None]
        across = (eye - look_at[..., None] * look_at[..., None, :] / span**2) / span
        gazes = (body.rotations @ goals.gazes[..., None]).mT
        aims = cross(gazes, eye) @ turns + across @ shifts

        def turn_to(rotations: Tensor) -> Tensor:
            """The rotation vector, with twice the sine of half its angle as its length."""
            skew = cross(body.rotations.mT, rotations.mT).sum(-2)
            trace = (body.rotations * rotations).sum((-2, -1))[..., None]
            return skew / (1 + trace).clamp(min=1e-6).sqrt()

        has_pos, has_rot, has_aim = goals.mask.split(1, dim=-1)
        depths = constraints.floors - body.positions[..., 2:]
        # A joint that has only just left the floor still counts, or the steps would zigzag.
        touching = (depths > -_CONTACT).to(depths.dtype)
        frozen, pins = constraints.frozen, constraints.pins
        tasks = [
            (shifts, goals.positions - body.positions, has_pos),
            (turns, turn_to(goals.rotations), has_rot * _LEVER**2),
            (aims, goals.errors(body)[2], has_aim * _LEVER**2),
            (shifts, constraints.positions - body.positions, frozen * penalty + pins[..., :1]),
            (turns, turn_to(constraints.rotations), pins[..., 1:] * _LEVER**2),
            (shifts[..., 2:, :], depths.relu(), touching * penalty),
        ]
        jacobians, errors, _ = zip(*tasks, strict=True)
        weights = [weight.expand_as(error) for _, error, weight in tasks]
        return torch.cat(jacobians, -2), torch.cat(errors, -1), torch.cat(weights, -1)

    def _screws(self, pose: BodyPose, body: JointFrames) -> Tensor:
        """(23, 3, 6): the twist that one unit of each unknown gives to all that it carries."""
        axes = self.kinematics.axes(pose.angles, body)
        eye = self.eye.expand_as(axes[..., :1, :, :])
        axes = torch.cat([eye, axes[..., 1:, :, :]], -3)
        levers = body.positions - body.positions[..., :1, :]
        hinges = torch.cat([axes, cross(levers[..., None, :], axes)], -1)
        return torch.cat([hinges, torch.cat([0 * eye, eye], -1)], -3)

    def _directed(self, pose: BodyPose, mobility: Tensor) -> tuple[Tensor, Tensor]:
        """`mobility` for a rising and a falling angle. It fades toward the joint's limit."""
        ones = torch.ones_like(mobility[..., :1, :])
        up, down = (
            mobility * torch.cat([ones, (10 * room[..., 1:, :]).clamp(max=1), ones], -2)
            for room in (self.upper - pose.angles, pose.angles - self.lower)
        )
        return up, down
