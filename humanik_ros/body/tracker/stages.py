"""The model as four functions of flat rows: the network, and the geometry before and after it.

Each runs as it is in torch, where gradients flow, and each is exported for speed.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import IN_USE, TRACKER_NAMES, pair
from humanik_ros.body.ik.solver import Plan
from humanik_ros.body.tracker.engine import FRAME, Layout
from humanik_ros.body.tracker.example import stage_inputs
from humanik_ros.body.tracker.features import FEATURES, Observation, Tracking
from humanik_ros.body.tracker.history import History, Timeline
from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.body.tracker.preprocessing import screened, time_step
from humanik_ros.compiling.program import Program
from humanik_ros.compiling.tracing import trace
from humanik_ros.compiling.vectors import trace_network
from humanik_ros.geometry.rotations import constant, wrapped

# Just inside 0.1 mm and 0.01 degrees, so that rounding never hides a miss.
_TOLERANCES = 0.99e-4**2, 2 * float(np.radians(0.0099)) ** 2


class Stages(nn.Module):
    """Rows share any leading axes, except that `settle` needs exactly one outside a trace."""

    def __init__(self, model: BodyModel) -> None:
        super().__init__()
        self.model = model
        self.in_use = constant(np.flatnonzero(IN_USE))
        # One frame, run once, shows the shape of everything that passes between the stages.
        self._layouts: dict[str, Layout] = {}
        percept, scene, sensed = self.sense(model.rest.new_zeros(FRAME.width), None)
        answer, thought = self.think(percept, None)
        *_, planned = self.plan(scene, answer, None)
        self.memory_sizes = len(sensed), len(thought), len(planned)

    def traced(self, name: str) -> Program:
        """The program of a stage. Only that of "think" depends on the weights."""
        stage, example = getattr(self, name), stage_inputs(self)[name]
        if name == "think":
            return trace_network(stage, *(rows[0] for rows in example))
        is_solver = name == "settle"
        return trace(stage, example, has_memory=not is_solver)._replace(is_single=is_solver)

    def thinker(self, frames: int) -> tuple[nn.Module, tuple[Tensor, Tensor]]:
        """`think` as a module to export, and arguments for a run of `frames`."""
        module = copy(self)
        module.forward = self.think
        rows, memory = stage_inputs(self)["think"]
        return module, (rows[torch.arange(frames) % len(rows)], memory[0].clone())

    def sense(self, frame: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """From a `FRAME`: what the network perceives, and the rest of the scene."""
        time, poses, offsets, superseded = FRAME.split(frame)
        history, count = self._recall("sense", memory), len(TRACKER_NAMES)
        poses, lost = screened(poses)
        dt = time_step(time, poses[..., 0, :], lost[..., :1], history)
        tracking = Tracking(poses[..., :count, :], lost[..., :count], dt, offsets)
        scene = self.model.features(tracking, history)
        extras = torch.cat([poses, 1 - lost[..., None]], -1)[..., count:, :]
        rest = (superseded, *tracking[1:], extras, *scene[1:])
        return (
            torch.cat([scene.features, dt, superseded], -1),
            self._packed("scene", rest, frame),
            self._kept("sense", history, memory, superseded),
        )

    def think(self, percept: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """The network's answer. With one more axis than `memory`, `percept` is a run of frames."""
        features, dt, superseded = percept.split([FEATURES, 1, 1], dim=-1)
        history = self._recall("think", memory)
        if memory is not None and percept.ndim > memory.ndim:
            history = Timeline(history.before, superseded.float())
        answer = self.model.network(features, dt, history)
        return answer, self._packed("think", history.after, history.after[0])

    def plan(
        self, scene: Tensor, answer: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The solver's `Plan`, and ones for the head or hands that are estimated."""
        superseded, lost, dt, offsets, extras, *rest = self._layouts["scene"].split(scene)
        history, seen = self._recall("plan", memory), Observation(scene[..., :0], *rest)
        proposal = self.model.propose(seen, answer, dt, history)
        plan = self.model.plan_with(seen, proposal, offsets, extras, dt, history)
        doubted = torch.cat([lost[..., :1], (seen.doubt > 0).to(lost.dtype)], -1)
        kept = self._kept("plan", history, memory, superseded)
        return self._packed("Plan", plan, scene), lost.maximum(doubted), kept

    def settle(self, packed: Tensor, estimated: Tensor) -> tuple[Tensor]:
        """A `BODY`. It hangs from the head, which is never missed."""
        plan = Plan(*self._layouts["Plan"].split(packed))
        # Near the origin, float32 is enough.
        origin = plan.head_position * self.model.on_floor
        plan = plan._replace(
            head_position=plan.head_position - origin,
            targets=plan.targets - origin[..., None, :],
            pelvis=torch.cat([plan.pelvis[..., :3] - origin, plan.pelvis[..., 3:]], -1),
        )
        body = self.model.refiner(plan)
        apart = body.positions[..., pair("wrist"), :] - plan.targets[..., :2, :]
        turned = body.rotations[..., pair("wrist"), :, :] - plan.end_rotations[..., :2, :, :]
        misses = ((apart**2).sum(-1) / _TOLERANCES[0]).maximum(
            (turned**2).sum((-2, -1)) / _TOLERANCES[1]
        )
        missed = torch.cat([torch.zeros_like(misses[..., :1]), misses], -1) * (1 - estimated) > 1
        angles = body.angles.flatten(-2).index_select(-1, self.in_use)
        swivels = wrapped(body.swivels)
        positions = body.positions + origin[..., None, :]
        fields = positions, body.rotations, angles, swivels, estimated, missed.to(angles.dtype)
        return (self._packed("body", fields, packed),)

    def _packed(self, name: str, fields: Sequence[Tensor], row: Tensor) -> Tensor:
        """`fields`, which have the leading axes of `row`, as one row."""
        lead = row.ndim - 1
        self._layouts.setdefault(name, Layout([field.shape[lead:] for field in fields]))
        return torch.cat([field.flatten(lead) for field in fields], -1)

    def _recall(self, name: str, memory: Tensor | None) -> History:
        return History(() if memory is None else self._layouts[name].split(memory))

    def _kept(
        self, name: str, history: History, memory: Tensor | None, superseded: Tensor
    ) -> Tensor:
        after = self._packed(name, history.after, superseded)
        return after if memory is None else torch.where(superseded > 0, memory, after)
