"""The whole estimator in torch: features, network, plan and solver.

Training, offline solving and the live step all run this one definition.
"""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import LIMB_BENDS, LOWER, UPPER, joints
from humanik_ros.body.ik.ground import Ground
from humanik_ros.body.ik.refiner import Refiner
from humanik_ros.body.ik.solver import VERTEBRAE, Plan, Solver
from humanik_ros.body.tracker.extra_trackers import Extras, follow_trackers, guessed_feet
from humanik_ros.body.tracker.features import FEATURES, Features, Observation, Tracking
from humanik_ros.body.tracker.history import History
from humanik_ros.body.tracker.network import Network, share_kept
from humanik_ros.body.tracker.proposal import ORIENTED, Proposal
from humanik_ros.geometry.rotations import constant, rotation_from_axes

_GIVE = 0.012
_STILL, _BRISK = 0.0005, 2.5
_WIDEST_TURN = float(np.radians(80))


class BodyModel(nn.Module):
    """Three tracked poses to a `Plan`, and the solver and refiner that make a body of it."""

    def __init__(self, width: int = 256, depth: int = 4) -> None:
        super().__init__()
        count = len(ORIENTED)
        # Each vector of a proposal has its value at rest, and a rate at which it may change.
        rest = [[1, 0, 0]] * count + [[0, 1, 0]] * count + [*LIMB_BENDS]
        rest += [[0, 0.06, 0.05], [0, -0.06, 0.05]]
        self.sizes = [count, count, 4, 2]
        self.rest = constant(rest)
        self.is_point = constant([[0.0]] * (len(rest) - 2) + [[1.0]] * 2)
        self.on_floor = constant([1.0, 1.0, 0.0])
        self.collar_centres = constant((UPPER + LOWER)[joints("collar")] / 2)
        self.collar_spreads = constant((UPPER - LOWER)[joints("collar")] / 2)
        self.legs = constant([1.0, 1.0])
        self.leg_give = constant([0.0, 0.0, _GIVE, _GIVE])
        self.still = constant(np.zeros(4))
        self.features = Features()
        self.network = Network(FEATURES, 4 * len(rest) + 12, width, depth)
        self.extras = Extras()
        self.ground = Ground()
        self.refiner = Refiner(Solver())

    def forward(self, tracking: Tracking, history: History) -> tuple[Observation, Proposal]:
        """What the network makes of `tracking`. `history` carries on from earlier frames."""
        scene = self.features(tracking, history)
        answer = self.network(scene.features, tracking.dt, history)
        return scene, self.propose(scene, answer, tracking.dt, history)

    def propose(self, scene: Observation, answer: Tensor, dt: Tensor, history: History) -> Proposal:
        """The network's `answer`, steadied in the world, where a planted foot is still."""
        count = len(self.rest)
        vectors, log_rates, strays, collars = answer.split([3 * count, count, 6, 6], dim=-1)

        to_world, origin = scene.heading.mT, scene.head[..., 3:, :] * self.on_floor
        vectors = (vectors.unflatten(-1, (count, 3)) + self.rest) @ to_world
        vectors = vectors + self.is_point * (vectors * (scene.stature - 1) + origin)
        log_rates = 3 + 8 * log_rates
        # While the trackers are still, all that the network could follow is their noise.
        frozen = 1 / (1 + dt * (1500 * (scene.stir - _STILL).relu()) ** 2)
        keep = torch.maximum(share_kept(log_rates, -dt.log()), frozen)
        vectors = history.follow(vectors, keep[..., None])
        forwards, lefts, bends, ankles = vectors.split(self.sizes, dim=-2)
        collars = history.follow(collars.tanh(), frozen)
        return Proposal(
            forwards=forwards,
            lefts=lefts,
            bends=bends,
            ankles=ankles,
            strays=strays.unflatten(-1, (2, 3)) @ to_world,
            collars=self.collar_centres + self.collar_spreads * collars.unflatten(-1, (2, 3)),
            contacts=1 - log_rates[..., -2:],
        )

    def plan(
        self, scene: Observation, proposal: Proposal, offsets: Tensor, guessed: Tensor | float = 1.0
    ) -> Plan:
        """Join what was measured with what was proposed. Only `guessed` feet are ever lowered."""
        spine, feet = proposal.forwards.split([len(VERTEBRAE), 2], dim=-2)
        feet = self.ground.flattened(feet, proposal.ankles, offsets)
        rotations = rotation_from_axes(torch.cat([spine, feet], dim=-2), proposal.lefts)
        spine, feet = rotations.split([len(VERTEBRAE), 2], dim=-3)
        drop = guessed * self.ground.hover(proposal.ankles, feet, offsets, scene.haste)
        ankles = self.ground.raised(proposal.ankles - drop[..., None, :], feet, offsets)

        head_axes, head = scene.head.split([3, 1], dim=-2)
        hand_axes, wrists = scene.hands.split([3, 1], dim=-2)
        wrists = wrists.squeeze(-2) + scene.doubt[..., None] * proposal.strays
        trust = torch.cat([1 - scene.doubt, self.legs.expand_as(scene.doubt)], dim=-1)
        return Plan(
            offsets=offsets,
            head_position=head.squeeze(-2),
            head_rotation=head_axes.mT,
            posture=self.refiner.solver.posture(spine, head_axes.mT, proposal.collars),
            targets=torch.cat([wrists, ankles], dim=-2),
            end_rotations=torch.cat([hand_axes.mT, feet], dim=-3),
            bends=proposal.bends,
            turns=self.still.expand_as(trust),
            # In a fast swing a wrist passes its limit for only a frame, and the elbow would flip.
            leeway=_WIDEST_TURN / (1 + (scene.haste / _BRISK) ** 2),
            give=self.leg_give + _GIVE * (1 - trust),
            trust=trust,
            pelvis=self.still.expand_as(trust),
        )

    def plan_with(
        self,
        scene: Observation,
        proposal: Proposal,
        offsets: Tensor,
        extras: Tensor,
        dt: Tensor,
        history: History,
    ) -> Plan:
        """As `plan`, with further trackers. See `follow_trackers`."""
        trackers = follow_trackers(extras, dt, history)
        proposal = self.extras.revise_proposal(proposal, trackers, history)
        plan = self.plan(scene, proposal, offsets, guessed_feet(trackers))
        torso = self.refiner.solver.torso(plan).positions
        return self.extras.revise_plan(plan, torso, trackers, history)
