"""Training batches: captured motion as another person, headset and frame rate would give it.

A batch is a few streams of frames. A stream is a string of takes, each a stretch of one clip with
its own body and flaws, and each starting cold, as the tracker does.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from humanik_ros.body.anatomy import CHEST, HEAD, LINEAGE, MIRRORED, PARENTS, TRACKED, joints
from humanik_ros.body.engine import FIRST
from humanik_ros.body.features import Tracking
from humanik_ros.body.kinematics import Frames
from humanik_ros.geometry.poses import to_poses
from humanik_ros.geometry.rotations import normalized
from humanik_ros.learning.corpus import RATE, Corpus

_WRISTS, _COLLARS, _SHOULDERS = joints("wrist"), joints("collar"), joints("shoulder")
_FEET = joints("ankle", "foot")
_SIDE = torch.tensor([1.0, -1.0])


class Batch(NamedTuple):
    """What the tracker is given, and the true body, both with leading axes (frames, streams)."""

    tracking: Tracking
    truth: Frames

    def to(self, device: torch.device) -> "Batch":
        """The same batch on `device`."""
        tracking, truth = ([field.to(device) for field in part] for part in self)
        return Batch(Tracking(*tracking), Frames(*truth))


class _Takes:
    """Which stretch of which clip each frame shows, and random numbers that last for a take."""

    def __init__(self, corpus: Corpus, frames: int, streams: int, random: np.random.Generator):
        self.random = random
        chances = corpus.weights.double().numpy()
        clips, cursors, steps = [], [], []
        for _ in range(streams):
            room = frames
            while room:
                clip = random.choice(len(chances), p=chances / chances.sum())
                start, end = corpus.starts[clip : clip + 2].tolist()
                dt = self._time_steps(room)
                speed = 0.0 if random.random() < 0.02 else np.exp(random.normal(-0.03, 0.12))
                cursor = (dt.cumsum() - dt[0]) * speed * RATE
                cursor = cursor[cursor < end - start - 1.001]
                cursors.append(
                    start + cursor + random.random() * (end - start - 1.001 - cursor[-1])
                )
                steps.append(np.array([FIRST, *dt[1 : len(cursor)]]))
                clips.append(clip)
                room -= len(cursor)
        self.clips = torch.tensor(clips)
        self.take = torch.repeat_interleave(torch.tensor([len(cursor) for cursor in cursors]))
        self.cursor = torch.tensor(np.concatenate(cursors))
        self.dt = torch.tensor(np.concatenate(steps)).float()
        self.clock = torch.tensor(
            np.concatenate([np.r_[0, dt[1:]].cumsum() for dt in steps])
        ).float()

    def _time_steps(self, count: int) -> np.ndarray:
        rate = self.random.choice([30, 45, 60, 72, 90, 144], p=[0.45, 0.1, 0.3, 0.05, 0.05, 0.05])
        unevenness = self.random.choice([0.0, 0.3], p=[0.8, 0.2])
        return np.exp(self.random.normal(0, unevenness, count)) / rate

    def normal(self, *shape: int) -> Tensor:
        """(N, *shape): standard normal, constant within a take."""
        return torch.tensor(self.random.normal(size=(len(self.clips), *shape))).float()[self.take]

    def sometimes(self, chance: float, *shape: int) -> Tensor:
        """(N, *shape): one with the given chance, else zero, constant within a take."""
        return torch.tensor(self.random.random((len(self.clips), *shape)) < chance).float()[
            self.take
        ]

    def wander(self, hertz: float, *shape: int) -> Tensor:
        """(N, *shape): smooth noise of unit variance."""
        clock = self.clock.reshape(-1, *[1] * (len(shape) + 1))
        phases = self.normal(*shape, 3) * (2 * np.pi * hertz) * clock + 9 * self.normal(*shape, 3)
        return phases.sin().sum(-1) / np.sqrt(1.5)

    def noise(self, *shape: int) -> Tensor:
        """(N, *shape): standard normal, new in every frame."""
        return torch.tensor(self.random.standard_normal((len(self.take), *shape), np.float32))


def draw_batch(corpus: Corpus, frames: int, streams: int, random: np.random.Generator) -> Batch:
    """A batch of `streams` streams, each `frames` long."""
    takes = _Takes(corpus, frames, streams, random)
    rotations, bones, pelvis, offsets = _sample(corpus, takes)
    captured = _positions(bones, pelvis)
    bones, offsets, growth = _reproportion(takes, rotations, bones, offsets)
    _move_collars(takes, rotations, bones)
    _lift_resting_collars(takes, rotations, offsets)
    _move_wrists_and_head(takes, rotations, corpus.stiff_wrists[takes.clips][takes.take])

    positions = _positions(bones, pelvis * growth)
    # The new legs must stand where the old ones did, on a floor that is known only roughly.
    lowest, was = (body[:, _FEET, 2].amin(1, keepdim=True) for body in (positions, captured))
    positions[..., 2] += was * growth - lowest + 0.012 * takes.normal(1) * takes.sometimes(0.5, 1)

    def streamed(values: Tensor) -> Tensor:
        return values.unflatten(0, (streams, frames)).transpose(0, 1).contiguous()

    poses, lost = _track(takes, positions, rotations)
    tracking = Tracking(*map(streamed, (poses, lost, takes.dt[:, None], offsets)))
    return Batch(tracking, Frames(streamed(positions), streamed(rotations)))


def _sample(corpus: Corpus, takes: _Takes) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Rotations, bones, pelvis and offsets at the takes' times, mirrored in half of the takes."""
    before, share = takes.cursor.long(), takes.cursor.frac().float()[:, None]
    frames = (
        corpus.frames[before]
        .float()
        .lerp(corpus.frames[before + 1].float(), share[..., None, None])
    )
    pelvis = corpus.pelvis[before].lerp(corpus.pelvis[before + 1], share)
    offsets = corpus.offsets[takes.clips][takes.take]
    mirror, flip = takes.sometimes(0.5).bool(), torch.tensor([1.0, -1, 1])
    frames[mirror] = frames[mirror][:, MIRRORED] * flip[:, None] * torch.tensor([1.0, -1, 1, 1])
    pelvis[mirror] *= flip
    offsets[mirror] = offsets[mirror][:, MIRRORED] * flip
    return frames[..., :3].contiguous(), frames[..., 3].contiguous(), pelvis, offsets


def _positions(bones: Tensor, pelvis: Tensor) -> Tensor:
    return torch.tensor(LINEAGE).float() @ bones + pelvis[:, None]


def _reproportion(
    takes: _Takes, rotations: Tensor, bones: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Another body in the same pose: its bones, its offsets, and how much its legs grew (N, 1)."""
    both_sides = torch.minimum(torch.arange(len(PARENTS)), torch.tensor(MIRRORED))
    log_scale = 0.07 * takes.normal(1) + 0.05 * takes.normal(len(PARENTS))[:, both_sides]
    log_scale[:, joints("elbow", "wrist")] += 0.05 * takes.normal(1) - 0.01
    log_scale[:, _WRISTS] -= 0.12 * takes.sometimes(0.5, 1)
    log_scale[:, joints("neck", "head")] += 0.15 * takes.normal(2) - 0.05
    log_scale[:, joints("elbow")] -= 0.2 * takes.sometimes(0.2, 1) * takes.normal(1).abs()
    scale = log_scale.exp()[..., None]
    # Rigs also disagree about where the collars and the hips are attached.
    shift = torch.zeros_like(offsets)
    mirror = torch.tensor([[1.0, 1, 1], [1, -1, 1]])
    odd = takes.sometimes(0.5, 1, 1)
    inset = (
        (0.07 * takes.normal(1, 1).abs()).clamp(max=0.09) * torch.tensor([0.0, 1, 0]) * mirror * odd
    )
    shift[:, _COLLARS] = 0.02 * takes.normal(1, 3) * mirror * odd + inset
    shift[:, _SHOULDERS] = -inset
    shift[:, joints("hip")] = 0.015 * takes.normal(1, 3) * mirror * odd
    bones = bones * scale + (rotations[:, PARENTS] * shift[:, :, None]).sum(-1)
    return bones, offsets * scale + shift, scale[:, joints("knee", "ankle")].mean(1)


def _turn(rotation_vectors: Tensor) -> Tensor:
    matrices = Rotation.from_rotvec(rotation_vectors.reshape(-1, 3).numpy()).as_matrix()
    return torch.tensor(matrices).float().reshape(*rotation_vectors.shape, 3)


def _move_collars(takes: _Takes, rotations: Tensor, bones: Tensor) -> None:
    """Most captures' collars are fixed. Real shoulders rise and come forward with the arm."""
    chest = rotations[:, CHEST, None]
    forward, _, up = (normalized(bones[:, joints("elbow")])[..., None] * chest).sum(-2).unbind(-1)
    amount = takes.sometimes(0.35, 1) * (1 + 0.3 * takes.normal(1))
    elevation = amount * (0.15 * (up + 0.6).clamp(min=0) ** 2 + 0.04 * takes.wander(0.2, 2))
    protraction = amount * (0.18 * forward + 0.04 * takes.wander(0.2, 2))
    turn = _turn(
        (chest[..., 0] * elevation[..., None] - chest[..., 2] * protraction[..., None])
        * _SIDE[:, None]
    )
    rotations[:, _COLLARS] = turn @ rotations[:, _COLLARS]
    bones[:, _SHOULDERS] = (turn * bones[:, _SHOULDERS, None]).sum(-1)


def _lift_resting_collars(takes: _Takes, rotations: Tensor, offsets: Tensor) -> None:
    """The same pose on a rig whose collars rest higher, as those measured in a T-pose do."""
    lift = takes.sometimes(0.3, 1) * (0.35 + 0.15 * takes.normal(1)).clamp(0, 0.6) * _SIDE
    turn = _turn(lift[..., None] * torch.tensor([1.0, 0, 0]))
    offsets[:, _SHOULDERS] = (turn * offsets[:, _SHOULDERS, None]).sum(-1)
    rotations[:, _COLLARS] = rotations[:, _COLLARS] @ turn.mT


def _move_wrists_and_head(takes: _Takes, rotations: Tensor, stiff: Tensor) -> None:
    """Give wrists the swing that most captures lack, and have people look around more."""
    stiff = stiff[:, None, None]
    swing = torch.tensor([0.25, 0.12, 0.13]) * (1 + 0.35 * takes.normal(1, 1)).abs()
    wrists = (
        swing * takes.wander(0.4, 2, 3) * torch.maximum(stiff, 0.6 * takes.sometimes(0.3, 1, 1))
    )
    grip = takes.normal(2, 3) * (0.09 + 0.12 * stiff) * (1 + 0.4 * takes.normal(1, 1))
    rotations[:, _WRISTS] = rotations[:, _WRISTS] @ _turn(wrists + grip)
    glance = takes.wander(0.2, 3) * torch.tensor([0.04, 0.15, 0.35]) * takes.sometimes(0.3, 1)
    rotations[:, HEAD] = rotations[:, HEAD] @ _turn(
        glance + takes.normal(3) * torch.tensor([0.03, 0.08, 0.03])
    )


def _track(takes: _Takes, positions: Tensor, rotations: Tensor) -> tuple[Tensor, Tensor]:
    """The poses (N, 3, 7) that a headset would report, and which of them it loses (N, 3)."""
    noisy = takes.sometimes(0.4, 1, 1) * takes.normal(1, 1).abs()
    misplaced = 0.008 * takes.normal(3, 1, 3) * takes.sometimes(0.3, 1, 1, 1)
    rotations = rotations[:, TRACKED]
    positions = (
        positions[:, TRACKED] + (rotations * misplaced).sum(-1) + 0.0015 * noisy * takes.noise(3, 3)
    )
    rotations = rotations @ _turn(0.007 * noisy * takes.noise(3, 3))
    poses = torch.tensor(to_poses(positions.numpy(), rotations.numpy())).float()
    lost = (takes.wander(0.25, 3) > 0.7) * takes.sometimes(0.15, 1) + takes.sometimes(0.015, 3)
    lost[:, 0] = 0
    return poses, lost.clamp(max=1)
