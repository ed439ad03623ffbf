"""From a base pose and its handles to a natural pose that nearly meets them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import HEAD, LINEAGE, LOWER, PELVIS, UPPER, joints
from humanik_ros.body.skeleton.kinematics import JointFrames, Kinematics
from humanik_ros.body.tracker.weights import checked_device, read_weights, write_weights
from humanik_ros.editing.graph import reached_joints
from humanik_ros.editing.network import SkeletalNetwork
from humanik_ros.editing.problem import BodyPose, Goals
from humanik_ros.geometry.rotations import constant, length, rotation_from_axes, so3_exp

FORMAT = "humanik editor 1"
FEATURES, WIDTHS = 56, (96, 192, 192)


class Encoding(NamedTuple):
    """An edit as the network sees it, from a base pose that has been aligned with its handles.

    Attributes:
        features: (22, FEATURES).
        base: (22, 3), the aligned joints, in the world.
        rotation: (3, 3), the aligned pelvis's.
        heading: (3, 3), the rotation about z that the features are expressed in.
        size: (1, 1), the metres that the features' lengths are divided by.
        gain: (1, 1), zero where the handles are met already, and nearly one beyond 10 cm.
    """

    features: Tensor
    base: Tensor
    rotation: Tensor
    heading: Tensor
    size: Tensor
    gain: Tensor


def smoothstep(values: Tensor, start: float, end: float) -> Tensor:
    """Zero up to `start`, one from `end`, and smooth between."""
    share = ((values - start) / (end - start)).clamp(0, 1)
    return share * share * (3 - 2 * share)


def _yaw(matrix: Tensor, prior: float) -> Tensor:
    """(..., 1): the angle about z that is nearest to `matrix`. `prior` biases it to zero."""
    sine, cosine = matrix[..., 1, 0] - matrix[..., 0, 1], matrix[..., 0, 0] + matrix[..., 1, 1]
    return torch.atan2(sine, cosine + prior)[..., None]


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
        facing_weights = np.zeros((len(LOWER), 1))
        facing_weights[joints("pelvis", "spine1", "spine2", "spine3", "neck", "collar")] = 0.4
        facing_weights[joints("head", "hip", "knee", "ankle", "foot")] = 0.1
        self.facing_weights = constant(facing_weights)

    def frames(self, pose: BodyPose, offsets: Tensor) -> JointFrames:
        """Forward kinematics."""
        return self.kinematics(pose.angles, offsets, pose.position, pose.rotation)

    def forward(self, base: BodyPose, offsets: Tensor, goals: Goals) -> tuple[BodyPose, Tensor]:
        """The proposed pose, and the positions (B, 22, 3) that the network decodes beside it."""
        encoded = self.encode(base, offsets, goals)
        controls = goals.controls()
        outputs = self.predict(encoded.features, controls, goals.cut)
        reached = reached_joints(controls[..., 2], goals.cut)
        return self.decode(base, offsets, goals, encoded, *outputs, reached)

    def predict(self, features: Tensor, controls: Tensor, cut: Tensor) -> tuple[Tensor, Tensor]:
        """The network's changes of position (B, 22, 3) and of rotation (B, 22, 6)."""
        with torch.autocast(features.device.type, torch.bfloat16, enabled=self.training):
            shifts, turns = self.network(features.float(), controls.float(), cut.float())
        return shifts.to(features.dtype), turns.to(features.dtype)

    def encode(self, base: BodyPose, offsets: Tensor, goals: Goals) -> Encoding:
        """The features, which are invariant to position on the floor and to heading."""
        original = self.frames(base, offsets)
        pos_error, rot_error, aim_error = goals.errors(original)
        errors = torch.cat([pos_error, 0.15 * rot_error.flatten(-2), 0.2 * aim_error], -1)
        error = length(errors.flatten(-2))[..., None]
        positions, rotations = self.aligned(original, goals)
        pos_error, rot_error, aim_error = goals.errors(JointFrames(positions, rotations))

        pelvis = rotations[..., PELVIS, :, :]
        heading = so3_exp(_yaw(pelvis, 1e-6) * self.up)
        size = length(self.to_head @ offsets) / 3
        origin = positions[..., :1, :] * self.on_floor
        has_pos, has_rot, has_aim = goals.mask.split(1, dim=-1)
        local = (positions - origin) / size - 1.5 * self.up
        goal_axes = (has_rot[..., None] * goals.rotations).unbind(-1)[:2]
        vectors = [
            local,
            has_pos * local + pos_error / size,
            4 * (pos_error / size / 2).tanh(),
            goals.keep[..., 1:] * ((original.positions - positions) / size).tanh(),
            *rotations.unbind(-1)[:2],
            *goal_axes,
            *rot_error.unbind(-1),
            has_aim * (goals.look_at - positions) / length(goals.look_at - positions),
            2 * aim_error,
        ]
        seen = (torch.stack(vectors, -2) @ heading[..., None, :, :]).flatten(-2)
        own = [
            base.angles,
            2 * offsets / size,
            has_aim * goals.gazes,
            goals.mask,
            goals.keep,
            3 * length(pos_error).tanh(),
            length(rot_error.flatten(-2)),
            length(aim_error),
        ]
        features = torch.cat([seen, *own], -1).clamp(-8, 8)
        gain = error / (error**2 + 0.03**2).sqrt()
        return Encoding(features, positions, pelvis, heading, size, gain)

    def decode(
        self,
        base: BodyPose,
        offsets: Tensor,
        goals: Goals,
        encoded: Encoding,
        shifts: Tensor,
        turns: Tensor,
        reached: Tensor,
    ) -> tuple[BodyPose, Tensor]:
        """As `forward`, from the network's outputs. Only the `reached` joints (22,) change."""
        shifts = 0.2 * encoded.gain * reached[..., None] * encoded.size * shifts
        turns = 0.3 * encoded.gain * (reached * (1 - goals.cut))[..., None] * turns
        wanted = base.angles + turns[..., :3]
        # A straight-through clamp, so that an angle beyond its limit still gets a gradient.
        angles = wanted + (wanted.maximum(self.lower).minimum(self.upper) - wanted).detach()
        tilts = turns[..., 0, :].unflatten(-1, (2, 3)) @ encoded.heading.mT
        axes = encoded.rotation.mT[..., :2, :] + tilts
        pose = BodyPose(angles, encoded.base[..., PELVIS, :], rotation_from_axes(*axes.unbind(-2)))

        # The body goes where its joints are nearest to the decoded ones, the handles above all.
        decoded = encoded.base + shifts @ encoded.heading.mT
        weights = 0.2 + goals.mask[..., :1]
        apart = (weights * (decoded - self.frames(pose, offsets).positions)).sum(-2)
        shift = reached[..., :1] * apart / weights.sum(-2)
        return pose._replace(position=pose.position + shift), decoded

    def aligned(self, body: JointFrames, goals: Goals) -> JointFrames:
        """The body, turned and moved over the floor toward handles behind it or far off."""
        has_pos, has_rot = goals.mask[..., :1], goals.mask[..., 1:2]
        weights = has_pos.maximum(goals.keep[..., 1:]) + 1e-9
        here = body.positions * self.on_floor
        there = here + has_pos * (goals.positions * self.on_floor - here)
        source, goal = ((weights * x).sum(-2, True) / weights.sum(-2, True) for x in (here, there))
        fit = (weights * (there - goal)).mT @ (here - source)
        facing = (has_rot * self.facing_weights)[..., None] * goals.rotations @ body.rotations.mT
        fit = fit + facing.sum(-3) / 2
        # Hands that cross in front of the hips are no reason to turn round.
        hips, is_near = here[..., :1, :], 1 - smoothstep(length(goal - source), 0.1, 0.4)
        fit = fit + 0.6 * is_near * (goal - hips).mT @ (source - hips)
        yaw = _yaw(fit, 0.05)
        turns = smoothstep(yaw.abs(), 0.4, 1.4)
        turn = so3_exp(yaw * turns * self.up)
        share = smoothstep(length(goal - source), 0.3, 1.2).maximum(turns[..., None])
        shift = (goal - source) * share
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
