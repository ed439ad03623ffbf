"""From a base pose and its handles to a natural pose that nearly meets them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import HEAD, LINEAGE, LOWER, PELVIS, UPPER, joints
from humanik_ros.body.skeleton.kinematics import JointFrames, Kinematics
from humanik_ros.body.tracker.weights import checked_device, read_weights, write_weights
from humanik_ros.editing.graph import reached
from humanik_ros.editing.network import SkeletalNetwork
from humanik_ros.editing.problem import Goals, Pose
from humanik_ros.geometry.rotations import constant, length, rotation_from_axes, so3_exp

FORMAT = "humanik editor 1"
FEATURES, WIDTHS = 56, (96, 192, 192)


class View(NamedTuple):
    """An edit as the network sees it, from a base pose that has been carried to its handles.

    Attributes:
        features: (22, FEATURES).
        base: (22, 3), the carried joints, in the world.
        rotation: (3, 3), the carried pelvis's.
        heading: (3, 3), the rotation about z that the features are expressed in.
        size: (1, 1), the metres that the features' lengths are divided by.
        urge: (1, 1), zero where the handles are met already, and nearly one beyond 10 cm.
    """

    features: Tensor
    base: Tensor
    rotation: Tensor
    heading: Tensor
    size: Tensor
    urge: Tensor


def eased(values: Tensor, start: float, end: float) -> Tensor:
    """Zero up to `start`, one from `end`, and smooth between."""
    share = ((values - start) / (end - start)).clamp(0, 1)
    return share * share * (3 - 2 * share)


def _yaw(matrix: Tensor, doubt: float) -> Tensor:
    """(..., 1): the turn about z that is nearest to `matrix`. `doubt` weighs for no turn."""
    sine, cosine = matrix[..., 1, 0] - matrix[..., 0, 1], matrix[..., 0, 0] + matrix[..., 1, 1]
    return torch.atan2(sine, cosine + doubt)[..., None]


class EditorModel(nn.Module):
    """The network, with the geometry before and after it."""

    def __init__(self, network: nn.Module | None = None) -> None:
        super().__init__()
        self.network = network or SkeletalNetwork(FEATURES, WIDTHS)
        self.kinematics = Kinematics(PELVIS)
        self.lower, self.upper = constant(LOWER), constant(UPPER)
        self.up, self.on_floor = constant([0.0, 0, 1]), constant([1.0, 1, 0])
        self.to_head = constant(LINEAGE[[HEAD]] - LINEAGE[joints("left_foot")])
        # How much a joint's orientation tells about the way that the body faces, in square metres.
        telling = np.zeros((len(LOWER), 1))
        telling[joints("pelvis", "spine1", "spine2", "spine3", "neck", "collar")] = 0.4
        telling[joints("head", "hip", "knee", "ankle", "foot")] = 0.1
        self.telling = constant(telling)

    def frames(self, pose: Pose, offsets: Tensor) -> JointFrames:
        """Forward kinematics."""
        return self.kinematics(pose.angles, offsets, pose.position, pose.rotation)

    def forward(self, base: Pose, offsets: Tensor, wishes: Goals) -> tuple[Pose, Tensor]:
        """The proposed pose, and the positions (B, 22, 3) that the network decodes beside it."""
        view = self.view(base, offsets, wishes)
        controls = wishes.controls()
        answer = self.answer(view.features, controls, wishes.cut)
        return self.decode(
            base, offsets, wishes, view, *answer, reached(controls[..., 2], wishes.cut)
        )

    def answer(self, features: Tensor, controls: Tensor, cut: Tensor) -> tuple[Tensor, Tensor]:
        """The network's changes of place (B, 22, 3) and of turn (B, 22, 6)."""
        with torch.autocast(features.device.type, torch.bfloat16, enabled=self.training):
            places, turns = self.network(features.float(), controls.float(), cut.float())
        return places.to(features.dtype), turns.to(features.dtype)

    def view(self, base: Pose, offsets: Tensor, wishes: Goals) -> View:
        """The features, with no trace of where in the room the edit is."""
        original = self.frames(base, offsets)
        gap, misturn, misaim = wishes.gaps(original)
        misses = torch.cat([gap, 0.15 * misturn.flatten(-2), 0.2 * misaim], -1).flatten(-2)
        urge = length(misses)[..., None]
        positions, rotations = self.carried(original, wishes)
        gap, misturn, misaim = wishes.gaps(JointFrames(positions, rotations))

        pelvis = rotations[..., PELVIS, :, :]
        heading = so3_exp(_yaw(pelvis, 1e-6) * self.up)
        size = length(self.to_head @ offsets) / 3
        origin = positions[..., :1, :] * self.on_floor
        placed, turned, aimed = wishes.given.split(1, dim=-1)
        places = (positions - origin) / size - 1.5 * self.up
        wished = (turned[..., None] * wishes.rotations).unbind(-1)[:2]
        vectors = [
            places,
            placed * places + gap / size,
            4 * (gap / size / 2).tanh(),
            wishes.keep[..., 1:] * ((original.positions - positions) / size).tanh(),
            *rotations.unbind(-1)[:2],
            *wished,
            *misturn.unbind(-1),
            aimed * (wishes.sights - positions) / length(wishes.sights - positions),
            2 * misaim,
        ]
        seen = (torch.stack(vectors, -2) @ heading[..., None, :, :]).flatten(-2)
        own = [
            base.angles,
            2 * offsets / size,
            aimed * wishes.gazes,
            wishes.given,
            wishes.keep,
            3 * length(gap).tanh(),
            length(misturn.flatten(-2)),
            length(misaim),
        ]
        features = torch.cat([seen, *own], -1).clamp(-8, 8)
        return View(features, positions, pelvis, heading, size, urge / (urge**2 + 0.03**2).sqrt())

    def decode(
        self,
        base: Pose,
        offsets: Tensor,
        wishes: Goals,
        view: View,
        places: Tensor,
        turns: Tensor,
        news: Tensor,
    ) -> tuple[Pose, Tensor]:
        """As `forward`, from the network's answer. Only joints with `news` (22,) change."""
        places = 0.2 * view.urge * news[..., None] * view.size * places
        turns = 0.3 * view.urge * (news * (1 - wishes.cut))[..., None] * turns
        wanted = base.angles + turns[..., :3]
        # The gradient passes a limit, so that an angle which is beyond it can come back.
        angles = wanted + (wanted.maximum(self.lower).minimum(self.upper) - wanted).detach()
        tilts = turns[..., 0, :].unflatten(-1, (2, 3)) @ view.heading.mT
        axes = view.rotation.mT[..., :2, :] + tilts
        pose = Pose(angles, view.base[..., PELVIS, :], rotation_from_axes(*axes.unbind(-2)))

        # The body goes where its joints are nearest to the decoded ones, the handles above all.
        decoded = view.base + places @ view.heading.mT
        weights = 0.2 + wishes.given[..., :1]
        apart = (weights * (decoded - self.frames(pose, offsets).positions)).sum(-2)
        shift = news[..., :1] * apart / weights.sum(-2)
        return pose._replace(position=pose.position + shift), decoded

    def carried(self, body: JointFrames, wishes: Goals) -> JointFrames:
        """The body, turned and moved over the floor toward handles behind it or far off."""
        placed, turned = wishes.given[..., :1], wishes.given[..., 1:2]
        weights = placed.maximum(wishes.keep[..., 1:]) + 1e-9
        here = body.positions * self.on_floor
        there = here + placed * (wishes.positions * self.on_floor - here)
        source, goal = ((weights * x).sum(-2, True) / weights.sum(-2, True) for x in (here, there))
        fit = (weights * (there - goal)).mT @ (here - source)
        facing = (turned * self.telling)[..., None] * wishes.rotations @ body.rotations.mT
        fit = fit + facing.sum(-3) / 2
        # Hands that cross in front of the hips are no reason to turn round.
        hips, is_near = here[..., :1, :], 1 - eased(length(goal - source), 0.1, 0.4)
        fit = fit + 0.6 * is_near * (goal - hips).mT @ (source - hips)
        yaw = _yaw(fit, 0.05)
        turns = eased(yaw.abs(), 0.4, 1.4)
        turn = so3_exp(yaw * turns * self.up)
        shift = (goal - source) * eased(length(goal - source), 0.3, 1.2).maximum(turns[..., None])
        positions = (body.positions - source) @ turn.mT + source + shift
        return JointFrames(positions, turn[..., None, :, :] @ body.rotations)


def save_editor(model: EditorModel, path: Path) -> None:
    """Write the editor's network."""
    write_weights(path, model.network, {"format": FORMAT})


def load_editor(path: Path, device: str = "cpu") -> EditorModel:
    """The editor, ready to run: its geometry in float64 and its network in float32."""
    with torch.random.fork_rng([]):
        model = EditorModel()
    model.network.load_state_dict(read_weights(path, FORMAT)[0])
    return model.to(checked_device(device)).eval().requires_grad_(False)
