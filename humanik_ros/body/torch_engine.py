"""The model run directly by torch: live on CUDA, and over whole recordings on any device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import IN_USE, joints
from humanik_ros.body.engine import Answer
from humanik_ros.body.features import Tracking
from humanik_ros.body.history import Timeline
from humanik_ros.body.model import BodyModel
from humanik_ros.body.solver import Plan, Solution
from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.rotations import constant

_CHUNK = 1024
"""Frames solved at once: enough to hide torch's overhead, and few enough to stay in the cache."""


class Reporter(nn.Module):
    """Packs a solution into an `Answer`."""

    def __init__(self) -> None:
        super().__init__()
        self.in_use = constant(np.flatnonzero(IN_USE))
        self.wrists = constant(joints("wrist"))
        # Just inside 0.1 mm and 0.01 degrees, so that rounding never hides a miss.
        self.per_tolerance = (0.99e-4) ** -2, 0.5 * np.radians(0.0099) ** -2

    def forward(self, plan: Plan, body: Solution) -> Tensor:
        apart = body.positions.index_select(-2, self.wrists) - plan.targets[..., :2, :]
        turned = body.rotations.index_select(-3, self.wrists) - plan.end_rotations[..., :2, :, :]
        misses = torch.maximum(
            (apart * apart).sum(-1) * self.per_tolerance[0],
            (turned * turned).sum((-2, -1)) * self.per_tolerance[1],
        )
        answer = Answer(
            body.positions.flatten(-2),
            body.rotations.flatten(-3),
            body.angles.flatten(-2).index_select(-1, self.in_use),
            body.swivels - 2 * np.pi * (body.swivels / (2 * np.pi) + 0.5).floor(),
            plan.trust[..., :2],
            misses,
        )
        return torch.cat(answer, dim=-1)


class TorchEngine:
    """An `Engine` that can also take many frames in a row."""

    def __init__(self, model: BodyModel) -> None:
        self._model = model
        self._device = model.rest.device
        self._reporter = Reporter().to(self._device)

    def step(
        self, tracking: tuple[Floats, ...], memory: Sequence[Tensor] | None
    ) -> tuple[Floats, Sequence[Tensor]]:
        """See `Engine.step`."""
        rows, memory = self._advance([field[None] for field in tracking], memory or (), None)
        return rows[0], memory

    def run(self, tracking: tuple[Floats, ...], superseded: Flags) -> Floats:
        """Packed answers to frames along the first axis, from a cold start. See `Timeline`."""
        memory: Sequence[Tensor] = ()
        answers = np.empty((0, 0))
        for start in range(0, len(superseded), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            skip = torch.tensor(superseded[chunk], device=self._device)
            fields = [field[chunk] for field in tracking]
            rows, memory = self._advance(fields, memory, skip if skip.any() else None)
            if not start:
                answers = np.empty((len(superseded), rows.shape[-1]))
            answers[chunk] = rows
        return answers

    def _advance(
        self, fields: list[Floats], memory: Sequence[Tensor], superseded: Tensor | None
    ) -> tuple[Floats, Sequence[Tensor]]:
        with torch.inference_mode():
            timeline = Timeline(memory, superseded)
            tensors = [torch.tensor(field, device=self._device) for field in fields]
            plan = self._model(Tracking(*tensors[:4]), timeline, *tensors[4:])
            return self._reporter(
                plan, self._model.mender.settle(plan)
            ).cpu().numpy(), timeline.after
