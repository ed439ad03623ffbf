"""Revising a plan whose body misses a hand or goes through the floor.

Most plans need nothing. The rest get a few rounds, in each of which
- the collars and the spine go toward a hand that is out of reach, or a measured pelvis,
- an elbow swivels to bring its wrist and shoulder within their limits, and
- whatever is under the floor is bent out of it, with the head held where it is.

Every step grows from zero with the fault that it mends, so the body never jumps when one appears.
"""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import LINEAGE, LOWER, UPPER, joints
from humanik_ros.body.ik.solver import Plan, Solution, Solver
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.compiling.tracing import while_loop
from humanik_ros.geometry.rotations import constant, length, normalized

# Mending starts this far inside each constraint, so that an unfinished step still lands inside.
_REACH_MARGIN = 0.0005
_FLOOR_MARGIN = 0.005
_LIMIT_MARGIN = 0.02
_PELVIS_PLAY = 0.01
_NEGLIGIBLE = 1e-5
_PROBE = 0.15
_EASY_REACH = 0.008
"""The first rounds aim this far inside. A straighter elbow would magnify the hand's noise."""
_ROUNDS = 40
_PATIENCE = (1e9, 1e9, 1e9, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.001, 1e-12)
"""For each round, the metres out of reach beyond which a hand is given up. Giving up leaves the
later rounds to the other hand, and the last ones to the floor alone."""

_GROUNDED = joints("shoulder", "hip", "knee", "ankle", "foot")
_SPINE, _NECK = joints("spine1", "spine2", "spine3"), joints("neck", "head")


def _willingness() -> np.ndarray:
    """(13, 22, 3): how readily each angle serves the hands, the pelvis, and each of `_GROUNDED`."""
    weights = np.zeros((3 + len(_GROUNDED), *LOWER.shape))
    weights[:, _NECK] = 1.0, 0.4, 0.4
    weights[:, joints("collar")] = 3.0
    weights[2:, _SPINE] = 1.0
    weights[7:] *= 0.08
    weights[7:, LINEAGE[:, joints("hip")].any(axis=1)] = 1.0
    return weights * anatomy.IN_USE


class Refiner(nn.Module):
    """Finds a solution's faults, and revises its plan."""

    def __init__(self, solver: Solver) -> None:
        super().__init__()
        self.solver = solver
        limited = anatomy.LIMB_BASES + anatomy.LIMB_ENDS
        self.centres = constant((LOWER + UPPER)[limited] / 2)
        self.spreads = constant((UPPER - LOWER)[limited] / 2 - _LIMIT_MARGIN)
        self.patience = constant(_PATIENCE)
        self.rounds = constant([*range(1, len(_PATIENCE)), float(_ROUNDS)])
        self.is_arm = constant([1.0, 1.0, 0.0, 0.0])
        self.heights = constant(np.array(_GROUNDED) * 3 + 2)
        self.points = constant(joints("shoulder", "pelvis") + _GROUNDED)
        self.up = constant([[0.0, 0.0, 1.0]] * len(_GROUNDED))
        self.willingness = constant(_willingness())
        self.overshoots = constant([[[0.002]]] * 3 + [[[0.02]]] * len(_GROUNDED))
        self.probes = constant([[0.0], [0.0], [-_PROBE], [_PROBE]])
        self.turned = constant([[0.0], [1.0], [1.0], [1.0]])
        # As the chest turns under the head, the spine turns back, and the hips stay in place.
        counter = np.zeros((len(LOWER), len(LOWER)))
        counter[np.ix_(_SPINE, _NECK)] = -1 / len(_SPINE)
        self.counter = constant(counter)
        self.counter_gain = constant([1.0, 2.0, 2.0])

    def unmet(self, plan: Plan, body: Solution, done: Tensor) -> Tensor:
        """(...): positive where the body needs another round."""
        strain = self._strain(body.wanted) * plan.trust * self.is_arm
        faults = torch.cat([self._overreach(plan, body, done), self._depths(body), strain], dim=-1)
        return faults.amax(-1) - _NEGLIGIBLE

    def forward(self, plan: Plan) -> Solution:
        """Solve plans with one leading axis, and mend the ones that need it."""
        body = self.solver(plan)
        done = torch.zeros_like(plan.leeway[..., 0])
        state = while_loop(self._round, self.unmet(plan, body, done), done, *plan, *body)
        return Solution(*state[1 + len(plan) :])

    def _round(self, done: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """Revise a plan and its body. What is unmet comes first, and is negative at a dead end."""
        plan, body = Plan(*state[: len(Plan._fields)]), Solution(*state[len(Plan._fields) :])
        patience = (self.patience * (done[..., None] < self.rounds)).amax(-1, keepdim=True)
        bend, turns = self._bend(plan, body, done, patience), self._turns(plan, body, patience)
        change = torch.cat([bend.flatten(-2), turns - plan.turns], dim=-1).abs().amax(-1)
        plan = plan._replace(posture=plan.posture + bend, turns=turns)
        body = self.solver(plan)
        unmet = (
            self.unmet(plan, body, done + 1)
            .minimum(change - _NEGLIGIBLE)
            .minimum(_ROUNDS - 1 - done)
        )
        return unmet, done + 1, *plan, *body

    def _overreach(self, plan: Plan, body: Solution, done: Tensor) -> Tensor:
        """(..., 3): metres by which each hand is out of reach, and a measured pelvis is missed."""
        place, measured = plan.pelvis.split([3, 1], dim=-1)
        apart = length(place - body.positions[..., anatomy.PELVIS, :]) - _PELVIS_PLAY
        margin = _REACH_MARGIN + (_EASY_REACH - _REACH_MARGIN) * (done[..., None] < 2).to(
            done.dtype
        )
        hands = ((margin - body.slack) * plan.trust)[..., :2]
        return torch.cat([hands, apart * measured], dim=-1)

    def _depths(self, body: Solution) -> Tensor:
        return _FLOOR_MARGIN - body.positions.flatten(-2).index_select(-1, self.heights)

    def _strain(self, wanted: Tensor) -> Tensor:
        """(..., 4): radians by which each limb's worst angle is out of range; negative inside."""
        bases, ends = ((wanted - self.centres).abs() - self.spreads).amax(-1).chunk(2, dim=-1)
        return torch.maximum(bases, ends)

    def _bend(self, plan: Plan, body: Solution, done: Tensor, patience: Tensor) -> Tensor:
        """(..., 22, 3): each fault's least change of angles, summed."""
        overreach = self._overreach(plan, body, done)
        overreach = overreach.clamp(0, 0.05) * (2 - overreach / patience).clamp(0, 1)
        faults = torch.cat([overreach, self._depths(body).clamp(0, 0.15)], dim=-1)[..., None, None]
        wanted = torch.cat([plan.targets[..., :2, :], plan.pelvis[..., None, :3]], dim=-2)
        toward = normalized(wanted - body.positions.index_select(-2, self.points[:3]))
        directions = torch.cat([toward, self.up.expand(*toward.shape[:-2], -1, -1)], dim=-2)
        frames = JointFrames(body.positions, body.rotations)
        jacobian = self.solver.kinematics.jacobian(body.angles, frames, self.points, directions)

        above, below = (
            (room[..., None, :, :] * 8).clamp(max=1)
            for room in (self.solver.upper - body.angles, body.angles - self.solver.lower)
        )
        pulls = self.willingness * (jacobian.clamp(min=0) * above + jacobian.clamp(max=0) * below)
        leverage = (pulls * jacobian).sum((-2, -1), keepdim=True) + 0.1 * faults + 1e-5
        steps = pulls * ((faults + torch.minimum(0.3 * faults, self.overshoots)) / leverage)
        counter = self.counter @ steps[..., :2, :, :].sum(-3) * self.counter_gain
        # Angles that the network asked for beyond their limits must not hide the step.
        excess = (plan.posture - self.solver.limited(plan.posture)) * (self.willingness[2] > 0)
        return steps.sum(-3) + counter - excess

    def _turns(self, plan: Plan, body: Solution, patience: Tensor) -> Tensor:
        """(..., 4): the swivels' turns after one damped Newton step on the arms' strain."""
        torso = JointFrames(body.positions, body.rotations)
        reach = self.solver.reach(torso, plan)
        trials = reach.swivels[..., None, :] + plan.turns[..., None, :] * self.turned + self.probes
        wanted = self.solver.limbs(
            torso, reach._replace(swivels=trials.movedim(-2, 0)), plan.end_rotations
        )
        unturned, strain, before, after = self._strain(wanted).unbind(0)
        slope = (after - before) / (2 * _PROBE)
        strain = strain.clamp(min=0) * plan.trust * self.is_arm * (patience * 1e3).clamp(max=1)
        step = (strain + (0.3 * strain).clamp(max=0.03)) * slope / (slope**2 + 0.6 * strain + 0.01)
        # A hand twisted by half a turn is as far from either limit. Letting go on the way there
        # keeps the elbow from flipping between the two.
        leeway = plan.leeway * ((1.05 - unturned) / 0.4).clamp(0, 1)
        return torch.minimum(torch.maximum(plan.turns - step, -leeway), leeway)
