"""What training minimises. Every term is in metres, or scaled to weigh like them."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from humanik_ros.body import anatomy
from humanik_ros.body.anatomy import pair
from humanik_ros.body.ik.solver import VERTEBRAE, IkTargets, Solution
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.body.tracker.features import FIRST_DT, Observation
from humanik_ros.body.tracker.history import ScanHistory
from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.body.tracker.proposal import ORIENTED, Proposal
from humanik_ros.geometry.rotations import constant_like, dot, length, normalized
from humanik_ros.learning.batches import TrackerBatch, sample_batch
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.training import Loss

LOSS_WEIGHTS = {
    "position": 1.0,
    "elbow": 0.5,
    "swivel": 0.08,
    "range": 0.002,
    "smoothness": 0.15,
    "velocity": 0.03,
    "skate": 0.08,
    "contact": 0.005,
    "orientation": 0.04,
    "ankle": 0.15,
    "drift": 0.05,
    "reach": 0.3,
    "limits": 0.05,
    "floor": 0.5,
}
_FRAMES = 384
_STRIDE = 12
"""The solver costs more than the network, so it sees only two frames in a row out of this many."""


def tracker_loss(
    model: BodyModel, corpus: Corpus, batch: int, weights: Mapping[str, float] = LOSS_WEIGHTS
) -> Loss:
    """The weighted sum of `losses`, on batches of about `batch` frames from `corpus`."""

    def loss() -> Tensor:
        terms = losses(model, sample_batch(corpus, _FRAMES, math.ceil(batch / _FRAMES)))
        return torch.stack([weights[name] * term for name, term in terms.items()]).sum()

    return loss


def losses(model: BodyModel, batch: TrackerBatch) -> dict[str, Tensor]:
    """Each term of `LOSS_WEIGHTS`, unweighted."""
    inputs, truth = batch
    obs, proposal = model(inputs, ScanHistory())

    def pairs(values: Tensor) -> Tensor:
        return torch.stack([values[_STRIDE - 2 :: _STRIDE], values[_STRIDE - 1 :: _STRIDE]])

    sampled = Observation(*map(pairs, obs)), Proposal(*map(pairs, proposal))
    targets = model.ik_targets(*sampled, pairs(inputs.offsets))
    # An arm that straightens exactly has an unbounded gradient.
    targets = targets._replace(softness=targets.softness.clamp(min=0.006))
    body = model.refiner.solver(targets)
    return {
        **_on_proposal(obs, proposal, truth, inputs.dt),
        **_on_body(body, pairs(truth.positions), pairs(inputs.dt)[1]),
        **_on_constraints(model, targets, body),
    }


def smooth_norm(vectors: Tensor, epsilon: float = 0.002) -> Tensor:
    """The Charbonnier norm sqrt(|v|^2 + epsilon^2), which is smooth at zero."""
    return ((vectors * vectors).sum(-1) + epsilon**2).sqrt()


def _velocity(positions: Tensor, dt: Tensor) -> Tensor:
    return positions.diff(dim=0) / dt[1:, ..., None]


def _on_proposal(
    obs: Observation, proposal: Proposal, truth: JointFrames, dt: Tensor
) -> dict[str, Tensor]:
    base, middle, end = (
        truth.positions[..., constant_like(dt, limb), :]
        for limb in (anatomy.LIMB_BASES, anatomy.LIMB_MIDDLES, anatomy.LIMB_ENDS)
    )
    axis = normalized(end - base)
    poles = middle - base - axis * dot(middle - base, axis)
    visible = (length(poles)[..., 0] / 0.06).clamp(max=1) * constant_like(dt, [1.6, 1.6, 0.4, 0.4])
    oriented = truth.rotations[..., constant_like(dt, ORIENTED), :, :]
    rot_error = smooth_norm(proposal.forwards - oriented[..., 0])
    rot_error = rot_error + smooth_norm(proposal.lefts - oriented[..., 1])

    running = (dt[1:] < FIRST_DT / 2).float()
    ankles = end[..., 2:, :]
    planted = (_velocity(truth.positions[..., pair("foot"), :2], dt).norm(dim=-1) < 0.2) * running
    slip = smooth_norm(_velocity(proposal.ankles - ankles, dt), 0.02)
    contact = functional.binary_cross_entropy_with_logits(
        proposal.contacts[1:], planted, reduction="none"
    )
    # A direction is weighted by the length of the bone that it turns, about 0.1 m.
    directions = proposal.forwards, proposal.lefts, proposal.poles
    outputs = torch.cat([*(0.1 * vectors for vectors in directions), proposal.ankles], -2)
    accelerations = _velocity(outputs, dt).diff(dim=0) * (running[1:] * running[:-1])[..., None]
    wrists = obs.hands[..., 3, :] + obs.lost_weight[..., None] * proposal.drifts
    return {
        "swivel": (smooth_norm(proposal.poles - normalized(poles), 0.02) * visible).mean(),
        "orientation": (rot_error * constant_like(dt, [1, 0.5, 0.5, 1.5, 0.1, 0.4, 0.4])).mean(),
        "ankle": smooth_norm(proposal.ankles - ankles).mean(),
        "drift": smooth_norm(wrists - end[..., :2, :]).mean(),
        "skate": (slip * planted).mean(),
        "contact": (contact * running).mean(),
        "smoothness": smooth_norm(accelerations, 0.01).mean(),
    }


def _on_body(body: Solution, truth: Tensor, dt: Tensor) -> dict[str, Tensor]:
    errors = body.positions - truth
    return {
        "position": smooth_norm(errors).mean(),
        "elbow": smooth_norm(errors[..., pair("elbow"), :]).mean(),
        "velocity": smooth_norm((errors[1] - errors[0]) / dt[..., None], 0.01).mean(),
    }


def _on_constraints(model: BodyModel, targets: IkTargets, body: Solution) -> dict[str, Tensor]:
    """Teach the network to leave the refiner little to do."""
    solver, refiner = model.refiner.solver, model.refiner
    spreads = (solver.upper - solver.lower).clamp(min=1e-3) / 2
    off_centre = (body.angles - (solver.upper + solver.lower) / 2) / spreads
    limbs = ((body.unclamped - refiner.centres).abs() - refiner.spreads).relu()
    torso = (targets.posture - solver.clamped(targets.posture)).abs()
    torso = torso.index_select(-2, constant_like(torso, [*VERTEBRAE, anatomy.HEAD]))
    return {
        "range": off_centre.pow(4).mean(),
        "reach": ((0.008 - body.slack).relu() * targets.confidence)[..., :2].mean(),
        "limits": limbs.sum(-1).mean() + torso.sum(-1).mean(),
        "floor": (0.01 - body.positions[..., 2]).relu().mean(),
    }
