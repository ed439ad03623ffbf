"""Iterative IK for a body that misses a hand or goes through the floor.

Most bodies need none. The rest get a few iterations, in each of which
- the collars and the spine go toward a hand that is out of reach, or a measured pelvis,
- an elbow swivels to bring its wrist and shoulder within their limits, and
- whatever is under the floor is bent out of it, with the head held where it is.

Every step grows from zero with its error, so the body never jumps when an error appears.
"""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import LINEAGE, LOWER, UPPER, joints
from humanik_ros.body.ik.solver import IkTargets, Solution, Solver
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.compiling.tracing import while_loop
from humanik_ros.geometry.rotations import constant, length, normalized

# Each constraint is active this far inside (m, m, rad), so that a partial step still meets it.
_REACH_MARGIN = 0.0005
_FLOOR_MARGIN = 0.005
_LIMIT_MARGIN = 0.02
_PELVIS_TOLERANCE = 0.01
_TOLERANCE = 1e-5
_DELTA = 0.15
"""Radians of swivel to either side, for a central difference."""
_FIRST_REACH_MARGIN = 0.008
"""The first iterations' margin. A straighter elbow would magnify the hand's noise."""
_ITERATIONS = 40
_CUTOFFS = (1e9, 1e9, 1e9, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.001, 1e-12)
"""For each iteration, the metres out of reach beyond which a hand is ignored. That leaves the later
iterations to the other hand, and the last ones to the floor alone."""

_GROUNDED = joints("shoulder", "hip", "knee", "ankle", "foot")
_SPINE, _NECK = joints("spine1", "spine2", "spine3"), joints("neck", "head")


def _mobility() -> np.ndarray:
    """(13, 22, 3): each angle's inverse cost, for the hands, the pelvis, and `_GROUNDED`."""
    weights = np.zeros((3 + len(_GROUNDED), *LOWER.shape))
    weights[:, _NECK] = 1.0, 0.4, 0.4
    weights[:, joints("collar")] = 3.0
    weights[2:, _SPINE] = 1.0
    weights[7:] *= 0.08
    weights[7:, LINEAGE[:, joints("hip")].any(axis=1)] = 1.0
    return weights * anatomy.IN_USE


class Refiner(nn.Module):
    """Solves, measures what the solution violates, and adjusts the posture and the swivels."""

    def __init__(self, solver: Solver) -> None:
        super().__init__()
        self.solver = solver
        limbs = anatomy.LIMB_BASES + anatomy.LIMB_ENDS
        self.centres = constant((LOWER + UPPER)[limbs] / 2)
        self.spreads = constant((UPPER - LOWER)[limbs] / 2 - _LIMIT_MARGIN)
        self.cutoffs = constant(_CUTOFFS)
        self.cutoff_ends = constant([*range(1, len(_CUTOFFS)), float(_ITERATIONS)])
        self.is_arm = constant([1.0, 1.0, 0.0, 0.0])
        self.heights = constant(np.array(_GROUNDED) * 3 + 2)
        self.points = constant(joints("shoulder", "pelvis") + _GROUNDED)
        self.up = constant([[0.0, 0.0, 1.0]] * len(_GROUNDED))
        self.mobility = constant(_mobility())
        self.overshoots = constant([[[0.002]]] * 3 + [[[0.02]]] * len(_GROUNDED))
        self.deltas = constant([[0.0], [0.0], [-_DELTA], [_DELTA]])
        self.is_offset = constant([[0.0], [1.0], [1.0], [1.0]])
        # As the chest turns under the head, the spine turns back, and the hips stay in place.
        counter = np.zeros((len(LOWER), len(LOWER)))
        counter[np.ix_(_SPINE, _NECK)] = -1 / len(_SPINE)
        self.counter = constant(counter)
        self.counter_gain = constant([1.0, 2.0, 2.0])

    def residual(self, targets: IkTargets, body: Solution, count: Tensor) -> Tensor:
        """(...): positive where the body needs another iteration."""
        excess = self._limit_excess(body.unclamped) * targets.confidence * self.is_arm
        errors = self._overreach(targets, body, count), self._penetration(body), excess
        return torch.cat(errors, dim=-1).amax(-1) - _TOLERANCE

    def forward(self, targets: IkTargets) -> Solution:
        """Solve `targets`, which have one leading axis, and refine the bodies that need it."""
        body = self.solver(targets)
        count = torch.zeros_like(targets.max_offset[..., 0])
        state = while_loop(
            self._iterate, self.residual(targets, body, count), count, *targets, *body
        )
        return Solution(*state[1 + len(targets) :])

    def _iterate(self, count: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """The residual, which is negative once the steps stall, and then the next state."""
        split = len(IkTargets._fields)
        targets, body = IkTargets(*state[:split]), Solution(*state[split:])
        cutoff = (self.cutoffs * (count[..., None] < self.cutoff_ends)).amax(-1, keepdim=True)
        step = self._posture_step(targets, body, self._overreach(targets, body, count), cutoff)
        offsets = self._swivel_step(targets, body, cutoff)
        change = torch.cat([step.flatten(-2), offsets - targets.swivel_offsets], -1).abs().amax(-1)
        targets = targets._replace(posture=targets.posture + step, swivel_offsets=offsets)
        body = self.solver(targets)
        residual = self.residual(targets, body, count + 1).minimum(change - _TOLERANCE)
        return residual.minimum(_ITERATIONS - 1 - count), count + 1, *targets, *body

    def _overreach(self, targets: IkTargets, body: Solution, count: Tensor) -> Tensor:
        """(..., 3): metres by which each hand is out of reach, and a measured pelvis is missed."""
        position, measured = targets.pelvis.split([3, 1], dim=-1)
        apart = length(position - body.positions[..., anatomy.PELVIS, :]) - _PELVIS_TOLERANCE
        is_early = (count[..., None] < 2).to(count.dtype)
        margin = _REACH_MARGIN + (_FIRST_REACH_MARGIN - _REACH_MARGIN) * is_early
        hands = ((margin - body.slack) * targets.confidence)[..., :2]
        return torch.cat([hands, apart * measured], dim=-1)

    def _penetration(self, body: Solution) -> Tensor:
        return _FLOOR_MARGIN - body.positions.flatten(-2).index_select(-1, self.heights)

    def _limit_excess(self, unclamped: Tensor) -> Tensor:
        """(..., 4): radians by which each limb's worst angle is out of range; negative inside."""
        bases, ends = ((unclamped - self.centres).abs() - self.spreads).amax(-1).chunk(2, dim=-1)
        return torch.maximum(bases, ends)

    def _posture_step(
        self, targets: IkTargets, body: Solution, overreach: Tensor, cutoff: Tensor
    ) -> Tensor:
        """(..., 22, 3): the sum of a damped least-squares step for each scalar error e:

            dq = M J^T e / (J M J^T + damping)

        J is the error's row of the Jacobian, and M the mobility, which fades toward a joint limit.
        """
        overreach = overreach.clamp(0, 0.05) * (2 - overreach / cutoff).clamp(0, 1)
        errors = torch.cat([overreach, self._penetration(body).clamp(0, 0.15)], -1)[..., None, None]
        points = torch.cat([targets.end_positions[..., :2, :], targets.pelvis[..., None, :3]], -2)
        toward = normalized(points - body.positions.index_select(-2, self.points[:3]))
        directions = torch.cat([toward, self.up.expand(*toward.shape[:-2], -1, -1)], dim=-2)
        frames = JointFrames(body.positions, body.rotations)
        jacobian = self.solver.kinematics.jacobian(body.angles, frames, self.points, directions)

        above, below = (
            (room[..., None, :, :] * 8).clamp(max=1)
            for room in (self.solver.upper - body.angles, body.angles - self.solver.lower)
        )
        weighted = self.mobility * (jacobian.clamp(min=0) * above + jacobian.clamp(max=0) * below)
        denominator = (weighted * jacobian).sum((-2, -1), keepdim=True) + 0.1 * errors + 1e-5
        steps = weighted * ((errors + torch.minimum(0.3 * errors, self.overshoots)) / denominator)
        counter = self.counter @ steps[..., :2, :, :].sum(-3) * self.counter_gain
        # Anti-windup: a step on an angle that is beyond its limit would be lost in the clamp.
        windup = (targets.posture - self.solver.clamped(targets.posture)) * (self.mobility[2] > 0)
        return steps.sum(-3) + counter - windup

    def _swivel_step(self, targets: IkTargets, body: Solution, cutoff: Tensor) -> Tensor:
        """(..., 4): the swivel offsets after one damped Newton step on the arms' limit excess."""
        torso = JointFrames(body.positions, body.rotations)
        reach = self.solver.reach(torso, targets)
        offsets = targets.swivel_offsets
        trials = reach.swivels[..., None, :] + offsets[..., None, :] * self.is_offset + self.deltas
        reach = reach._replace(swivels=trials.movedim(-2, 0))
        unclamped = self.solver.limbs(torso, reach, targets.end_rotations)
        at_pole, excess, before, after = self._limit_excess(unclamped).unbind(0)
        gradient = (after - before) / (2 * _DELTA)
        excess = excess.clamp(min=0) * targets.confidence * self.is_arm
        excess = excess * (cutoff * 1e3).clamp(max=1)
        error = excess + (0.3 * excess).clamp(max=0.03)
        step = error * gradient / (gradient**2 + 0.6 * excess + 0.01)
        # A hand twisted by half a turn is equally far from both limits. Fading the offset out
        # before that keeps the elbow from flipping between the two.
        max_offset = targets.max_offset * ((1.05 - at_pole) / 0.4).clamp(0, 1)
        return torch.minimum(torch.maximum(offsets - step, -max_offset), max_offset)
