"""The whole estimator in torch: features, network, IK targets and solver.

Training, offline solving and the live step all run this one definition.
"""

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import LIMB_POLES, LOWER, UPPER, joints
from humanik_ros.body.ik.ground import Ground
from humanik_ros.body.ik.refiner import Refiner
from humanik_ros.body.ik.solver import VERTEBRAE, IkTargets, Solver
from humanik_ros.body.tracker.extra_trackers import ExtraTrackers
from humanik_ros.body.tracker.features import FEATURES, Features, Observation, TrackerInput
from humanik_ros.body.tracker.history import History
from humanik_ros.body.tracker.network import Network, decay_factor
from humanik_ros.body.tracker.proposal import ORIENTED, Proposal
from humanik_ros.geometry.rotations import constant, rotation_from_axes

_SOFTNESS = 0.012
_DEADBAND, _FAST = 0.0005, 2.5
_MAX_SWIVEL_OFFSET = float(np.radians(80))


class BodyModel(nn.Module):
    """Three tracked poses to `IkTargets`, and the solver and refiner that make a body of them."""

    def __init__(self, width: int = 256, depth: int = 4) -> None:
        super().__init__()
        count = len(ORIENTED)
        # Each vector of a proposal has its value at rest, and a rate at which it may change.
        rest = [[1, 0, 0]] * count + [[0, 1, 0]] * count + [*LIMB_POLES]
        rest += [[0, 0.06, 0.05], [0, -0.06, 0.05]]
        self.sizes = [count, count, 4, 2]
        self.rest = constant(rest)
        self.is_point = constant([[0.0]] * (len(rest) - 2) + [[1.0]] * 2)
        self.on_floor = constant([1.0, 1.0, 0.0])
        self.collar_centres = constant((UPPER + LOWER)[joints("collar")] / 2)
        self.collar_spreads = constant((UPPER - LOWER)[joints("collar")] / 2)
        self.legs = constant([1.0, 1.0])
        self.leg_softness = constant([0.0, 0.0, _SOFTNESS, _SOFTNESS])
        self.zeros = constant(np.zeros(4))
        self.features = Features()
        self.network = Network(FEATURES, 4 * len(rest) + 12, width, depth)
        self.extras = ExtraTrackers()
        self.ground = Ground()
        self.refiner = Refiner(Solver())

    def forward(self, inputs: TrackerInput, history: History) -> tuple[Observation, Proposal]:
        """The features of `inputs`, and the network's proposal. `history` is its state."""
        obs = self.features(inputs, history)
        outputs = self.network(obs.features, inputs.dt, history)
        return obs, self.propose(obs, outputs, inputs.dt, history)

    def propose(self, obs: Observation, outputs: Tensor, dt: Tensor, history: History) -> Proposal:
        """Decode the network's `outputs`, and filter them in the world, where planted feet rest."""
        count = len(self.rest)
        vectors, log_rates, drifts, collars = outputs.split([3 * count, count, 6, 6], dim=-1)

        to_world, origin = obs.heading.mT, obs.head[..., 3:, :] * self.on_floor
        vectors = (vectors.unflatten(-1, (count, 3)) + self.rest) @ to_world
        vectors = vectors + self.is_point * (vectors * (obs.stature - 1) + origin)
        log_rates = 3 + 8 * log_rates
        # While the trackers are still, hold the outputs, which would only follow sensor noise.
        hold = 1 / (1 + dt * (1500 * (obs.activity - _DEADBAND).relu()) ** 2)
        decay = torch.maximum(decay_factor(log_rates, -dt.log()), hold)
        vectors = history.lowpass(vectors, decay[..., None])
        forwards, lefts, poles, ankles = vectors.split(self.sizes, dim=-2)
        collars = history.lowpass(collars.tanh(), hold)
        return Proposal(
            forwards=forwards,
            lefts=lefts,
            poles=poles,
            ankles=ankles,
            drifts=drifts.unflatten(-1, (2, 3)) @ to_world,
            collars=self.collar_centres + self.collar_spreads * collars.unflatten(-1, (2, 3)),
            contacts=1 - log_rates[..., -2:],
        )

    def ik_targets(
        self, obs: Observation, proposal: Proposal, offsets: Tensor, guessed: Tensor | float = 1.0
    ) -> IkTargets:
        """Join what was measured with what was proposed. Only `guessed` feet are ever lowered."""
        spine, feet = proposal.forwards.split([len(VERTEBRAE), 2], dim=-2)
        feet = self.ground.flattened(feet, proposal.ankles, offsets)
        rotations = rotation_from_axes(torch.cat([spine, feet], dim=-2), proposal.lefts)
        spine, feet = rotations.split([len(VERTEBRAE), 2], dim=-3)
        drop = guessed * self.ground.hover(proposal.ankles, feet, offsets, obs.speed)
        ankles = self.ground.raised(proposal.ankles - drop[..., None, :], feet, offsets)

        head_axes, head = obs.head.split([3, 1], dim=-2)
        hand_axes, wrists = obs.hands.split([3, 1], dim=-2)
        wrists = wrists.squeeze(-2) + obs.lost_weight[..., None] * proposal.drifts
        confidence = torch.cat([1 - obs.lost_weight, self.legs.expand_as(obs.lost_weight)], dim=-1)
        return IkTargets(
            offsets=offsets,
            head_position=head.squeeze(-2),
            head_rotation=head_axes.mT,
            posture=self.refiner.solver.posture(spine, head_axes.mT, proposal.collars),
            end_positions=torch.cat([wrists, ankles], dim=-2),
            end_rotations=torch.cat([hand_axes.mT, feet], dim=-3),
            poles=proposal.poles,
            swivel_offsets=self.zeros.expand_as(confidence),
            # In a fast swing a wrist passes its limit for only a frame, and the elbow would flip.
            max_offset=_MAX_SWIVEL_OFFSET / (1 + (obs.speed / _FAST) ** 2),
            softness=self.leg_softness + _SOFTNESS * (1 - confidence),
            confidence=confidence,
            pelvis=self.zeros.expand_as(confidence),
        )
