"""Posing a body by handles."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Body, Motion
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.body.tracker.size_estimator import TYPICAL
from humanik_ros.editing.engine import WEIGHTS, EditorEngine
from humanik_ros.editing.handles import EditedBody, EditOptions, Handle, Keep, Miss, Mode
from humanik_ros.editing.rows import RESULT, edit_rows
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.scripted import DURATION, scripted_poses

_log = logging.getLogger(__name__)
_VARIED_KEEP = 0.7


class PoseEditor:
    """Changes a body so that it meets some handles, and stays natural.

    Args:
        device: "cpu", "cuda" or "cuda:N". CUDA is the faster only for many edits at once.
        weights: a file from `humanik train --model editor`, in place of the shipped one.
    """

    def __init__(self, device: str = "cpu", weights: str | PathLike[str] | None = None) -> None:
        self.engine = EditorEngine(Path(weights or WEIGHTS), device)
        self._at_once = 64 if device == "cpu" else 8192

    def edit(
        self,
        body: Body,
        handles: Sequence[Handle],
        mode: Mode = "local",
        frozen: Sequence[str] = (),
        keep_rotation: Keep = None,
        keep_position: Keep = None,
    ) -> EditedBody:
        """The edited body. Handles that cannot be met give the nearest valid one, and a warning.

        Args:
            mode: "global" keeps nothing, and "local" keeps local rotations where it can.
                "place_freeze" holds the `frozen` joints' positions, and "pose_freeze" their local
                rotations.
            keep_rotation: from 0 to 1, for all joints or by name, in place of the mode's own.
            keep_position: the same, for positions in the world.
        """
        (edited,) = self.edit_many([body], [handles], mode, frozen, keep_rotation, keep_position)
        if edited.problem:
            _log.warning(edited.problem)
        return edited

    @torch.no_grad()
    def edit_many(
        self,
        bodies: Sequence[Body],
        handles: Sequence[Sequence[Handle]],
        mode: Mode = "local",
        frozen: Sequence[str] = (),
        keep_rotation: Keep = None,
        keep_position: Keep = None,
    ) -> list[EditedBody]:
        """As `edit` for each of `bodies`, of any sizes, with its own handles. It logs nothing."""
        if len(bodies) != len(handles):
            raise HumanikError(
                f"there are {len(bodies)} bodies but {len(handles)} lists of handles"
            )
        options = EditOptions.of(mode, frozen, keep_rotation, keep_position)
        edited: list[EditedBody] = []
        for start in range(0, len(bodies), self._at_once):
            part = slice(start, start + self._at_once)
            bases, own = bodies[part], handles[part]
            rows = edit_rows(bases, own, options, self.engine.device)
            results = self.engine.solve_ik(rows, self.engine.propose(rows)).cpu().numpy()
            edited += map(_edited, bases, own, results)
        return edited

    def variations(
        self,
        handles: Sequence[Handle],
        bases: Motion | Skeleton = TYPICAL,
        count: int = 5,
        seed: int = 0,
    ) -> list[EditedBody]:
        """`count` different poses for the same handles, each from another frame of `bases`.

        Given a skeleton, the frames are the scripted operator's.
        """
        if isinstance(bases, Skeleton):
            times = np.arange(0, DURATION, 1 / 30)
            tracked = scripted_poses(times, bases.height).swapaxes(0, 1)
            bases = BodyTracker(bases).solve(times, *tracked)
        if not 1 <= count <= len(bases):
            raise HumanikError(f"the count must be from 1 to the motion's {len(bases)} frames")
        frames = np.random.default_rng(seed).permutation(len(bases))[: 8 * count]
        starts = [bases[frame] for frame in frames]
        poses = self.edit_many(starts, [handles] * len(starts), keep_rotation=_VARIED_KEEP)
        poses.sort(key=lambda pose: bool(pose.problem))
        poses = poses[: max(count, sum(not pose.problem for pose in poses))]
        # Each next one is the most unlike those before it.
        angles, chosen = np.array([pose.joint_angles for pose in poses]), [0]
        apart = np.full(len(poses), np.inf)
        while len(chosen) < count:
            apart = np.minimum(apart, np.abs(angles - angles[chosen[-1]]).sum(axis=1))
            chosen.append(int(apart.argmax()))
        return [poses[index] for index in chosen]


def _edited(base: Body, handles: Sequence[Handle], result: Floats) -> EditedBody:
    positions, rotations, angles, swivels, *_ = RESULT.split(result)
    if np.abs(rotations - base.rotations).max() + np.abs(positions - base.positions).max() < 1e-6:
        positions, rotations = base.positions.copy(), base.rotations.copy()
        angles, swivels = base.joint_angles.copy(), base.swivels.copy()
    misses = tuple(Miss.of(handle, positions, rotations) for handle in handles)
    flags = base.estimated.copy(), np.zeros(3, bool)
    return EditedBody(base.skeleton, positions, rotations, angles, swivels, *flags, misses)
