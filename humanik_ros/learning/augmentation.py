"""Data augmentation: captured motion, with another person's proportions and habits."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import CHEST, HEAD, LINEAGE, MIRRORED, PARENTS, joints, pair
from humanik_ros.body.skeleton.kinematics import JointFrames
from humanik_ros.geometry.rotations import constant_like, dot, normalized, so3_exp
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.sampling import Segments

_COLLARS, _SHOULDERS, _ELBOWS, _WRISTS = map(pair, ("collar", "shoulder", "elbow", "wrist"))
_SIDE = [1.0, -1.0]


def augmented(corpus: Corpus, segments: Segments) -> tuple[JointFrames, Tensor]:
    """The segments' frames, and their skeletons' offsets (N, 22, 3)."""
    rotations, bones, pelvis, offsets = _sample(corpus, segments)
    _borrow_arms(corpus, segments, rotations, bones, offsets)
    stood = _lowest(_positions(bones, pelvis))
    bones, offsets, growth = _reproportion(segments, rotations, bones, offsets)
    _lean(segments, rotations, bones)
    _move_arms(segments, rotations, bones)
    _move_collars(segments, rotations, bones)
    _lift_resting_collars(segments, rotations, offsets)
    _move_wrists_and_head(segments, rotations, corpus.stiff_wrists[segments.clips][segments.index])

    # The new legs must stand where the old ones did, on a floor that is known only roughly.
    positions = _positions(bones, pelvis * growth)
    floor = 0.012 * segments.normal(1) * segments.bernoulli(0.5, 1)
    positions[..., 2] += stood * growth - _lowest(positions) + floor
    return JointFrames(positions, rotations), offsets


def _sample(corpus: Corpus, segments: Segments) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Rotations, bones, pelvis and offsets at the segments' times. Half of them are mirrored."""
    clips, share = segments.clips[segments.index], segments.cursor.frac()[:, None]
    before = corpus.starts[clips] + segments.cursor.long()
    mirror = segments.bernoulli(0.5, 1)
    order = constant_like(mirror, [range(len(PARENTS)), MIRRORED])[mirror[:, 0].long()]
    flip = 1 - mirror * constant_like(mirror, [0.0, 2, 0, 0])

    first, second = (corpus.frames[frame[:, None], order].float() for frame in (before, before + 1))
    frames = first.lerp(second, share[..., None, None])
    frames *= flip[:, None, :3, None] * flip[:, None, None, :]
    pelvis = corpus.pelvis[before].lerp(corpus.pelvis[before + 1], share) * flip[:, :3]
    offsets = corpus.offsets[clips[:, None], order] * flip[:, None, :3]
    return frames[..., :3].contiguous(), frames[..., 3].contiguous(), pelvis, offsets


def _positions(bones: Tensor, pelvis: Tensor) -> Tensor:
    return torch.einsum("jk,nki->nji", constant_like(bones, LINEAGE), bones) + pelvis[:, None]


def _lowest(positions: Tensor) -> Tensor:
    return positions[:, constant_like(positions, joints("ankle", "foot")), 2].amin(1, keepdim=True)


def _rotate(turns: Tensor, vectors: Tensor) -> Tensor:
    return (turns @ vectors[..., None])[..., 0]


def _reproportion(
    segments: Segments, rotations: Tensor, bones: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Another body in the same pose: its bones, its offsets, and how much its legs grew (N, 1)."""
    both_sides = constant_like(bones, np.minimum(range(len(PARENTS)), MIRRORED))
    log_scale = 0.07 * segments.normal(1) + 0.05 * segments.normal(len(PARENTS))[:, both_sides]
    log_scale[:, _ELBOWS.start :] += 0.05 * segments.normal(1) - 0.01
    log_scale[:, _WRISTS] -= 0.12 * segments.bernoulli(0.5, 1)
    log_scale[:, _ELBOWS] -= 0.2 * segments.bernoulli(0.2, 1) * segments.normal(1).abs()
    for joint in joints("neck", "head"):
        log_scale[:, joint] += 0.15 * segments.normal() - 0.05
    scale = log_scale.exp()[..., None]

    # Rigs also disagree about where the collars and the hips are attached.
    shift = torch.zeros_like(offsets)
    odd = segments.bernoulli(0.5, 1, 1) * constant_like(bones, [[1.0, 1, 1], [1, -1, 1]])
    depth = (0.07 * segments.normal(1, 1).abs()).clamp(max=0.09)
    inset = depth * constant_like(bones, [0.0, 1, 0]) * odd
    shift[:, _COLLARS] = 0.02 * segments.normal(1, 3) * odd + inset
    shift[:, _SHOULDERS] = -inset
    shift[:, pair("hip")] = 0.015 * segments.normal(1, 3) * odd
    bones = bones * scale + _rotate(rotations[:, constant_like(bones, PARENTS)], shift)
    growth = (scale[:, pair("knee")] + scale[:, pair("ankle")]).mean(1) / 2
    return bones, offsets * scale + shift, growth


def _borrow_arms(
    corpus: Corpus, segments: Segments, rotations: Tensor, bones: Tensor, offsets: Tensor
) -> None:
    """In some segments, the arms do what another segment's do."""
    clips = segments.clips.roll(1)
    last = (corpus.starts.diff()[clips] - 1.1)[segments.index]
    cursor = last - (segments.cursor % (2 * last) - last).abs()
    theirs = _sample(corpus, replace(segments, clips=clips, cursor=cursor))[0]
    arms = slice(_SHOULDERS.start, None)
    theirs = (rotations[:, CHEST] @ theirs[:, CHEST].mT)[:, None] @ theirs[:, arms]
    borrowed = segments.bernoulli(0.08, 1, 1, 1)
    rotations[:, arms] += borrowed * (theirs - rotations[:, arms])
    parents = rotations[:, _SHOULDERS.start : _WRISTS.start]
    bones[:, _ELBOWS.start :] = _rotate(parents, offsets[:, _ELBOWS.start :])


def _lean(segments: Segments, rotations: Tensor, bones: Tensor) -> None:
    """Bend and twist the back a little."""
    amount = segments.bernoulli(0.7, 1) * constant_like(bones, [0.018, 0.03, 0.036])
    turn = so3_exp(_rotate(rotations[:, CHEST], amount * segments.smooth_noise(0.15, 3)))[:, None]
    above = constant_like(bones, np.flatnonzero(LINEAGE[:, PARENTS[CHEST]]))
    rotations[:, above] = turn @ rotations[:, above]
    bones[:, above[1:]] = _rotate(turn, bones[:, above[1:]])


def _move_arms(segments: Segments, rotations: Tensor, bones: Tensor) -> None:
    """Turn each arm as a whole: a little in any direction, and more about its own axis."""
    axis = normalized(bones[:, _ELBOWS] + bones[:, _WRISTS])
    bias = 0.1 * segments.normal(1, 1) * constant_like(bones, _SIDE)[:, None]
    swivel = bias + 0.12 * segments.smooth_noise(0.2, 2, 1)
    amount = 0.7 * segments.bernoulli(0.6, 1, 1)
    turn = so3_exp(amount * (axis * swivel + 0.06 * segments.smooth_noise(0.15, 2, 3)))
    for part in (_SHOULDERS, _ELBOWS, _WRISTS):
        rotations[:, part] = turn @ rotations[:, part]
    for part in (_ELBOWS, _WRISTS):
        bones[:, part] = _rotate(turn, bones[:, part])


def _move_collars(segments: Segments, rotations: Tensor, bones: Tensor) -> None:
    """Most captures' collars are fixed. Real shoulders rise and come forward with the arm."""
    forward, _, up = rotations[:, CHEST, None].unbind(-1)
    arms = normalized(bones[:, _ELBOWS])
    elevation = 0.15 * (dot(arms, up) + 0.6).relu() ** 2 + 0.04 * segments.smooth_noise(0.2, 2, 1)
    protraction = 0.18 * dot(arms, forward) + 0.04 * segments.smooth_noise(0.2, 2, 1)
    amount = segments.bernoulli(0.35, 1) * (1 + 0.3 * segments.normal(1))
    amount = amount * constant_like(bones, _SIDE)
    turn = so3_exp((forward * elevation - up * protraction) * amount[..., None])
    rotations[:, _COLLARS] = turn @ rotations[:, _COLLARS]
    bones[:, _SHOULDERS] = _rotate(turn, bones[:, _SHOULDERS])


def _lift_resting_collars(segments: Segments, rotations: Tensor, offsets: Tensor) -> None:
    """The same pose on a rig whose collars rest higher, as those measured in a T-pose do."""
    lift = segments.bernoulli(0.3, 1, 1) * (0.35 + 0.15 * segments.normal(1, 1)).clamp(0, 0.6)
    turn = so3_exp(lift * constant_like(lift, [[1.0, 0, 0], [-1, 0, 0]]))
    offsets[:, _SHOULDERS] = _rotate(turn, offsets[:, _SHOULDERS])
    rotations[:, _COLLARS] = rotations[:, _COLLARS] @ turn.mT


def _move_wrists_and_head(segments: Segments, rotations: Tensor, stiff: Tensor) -> None:
    """Give wrists the swing that most captures lack, and have people look around more."""
    stiff = stiff[:, None, None]
    swing = constant_like(stiff, [0.25, 0.12, 0.13]) * (1 + 0.35 * segments.normal(1, 1)).abs()
    swing = swing * segments.smooth_noise(0.4, 2, 3)
    swing = swing * stiff.maximum(0.6 * segments.bernoulli(0.3, 1, 1))
    bias = segments.normal(2, 3) * (0.09 + 0.12 * stiff) * (1 + 0.4 * segments.normal(1, 1))
    rotations[:, _WRISTS] = rotations[:, _WRISTS] @ so3_exp(swing + bias)
    glance = segments.smooth_noise(0.2, 3) * constant_like(stiff, [0.04, 0.15, 0.35])
    glance = glance * segments.bernoulli(0.3, 1)
    tilt = segments.normal(3) * constant_like(stiff, [0.03, 0.08, 0.03])
    rotations[:, HEAD] = rotations[:, HEAD] @ so3_exp(glance + tilt)
