"""The model as four functions of flat rows: the network, and the geometry before and after it.

Each runs as it is in torch, where gradients flow, and each is exported for speed.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import IN_USE, TRACKER_NAMES, pair
from humanik_ros.body.ik.solver import IkTargets
from humanik_ros.body.tracker.engine import FRAME, Layout
from humanik_ros.body.tracker.example import stage_inputs
from humanik_ros.body.tracker.extra_trackers import FEET, tracker_states
from humanik_ros.body.tracker.features import FEATURES, Observation, TrackerInput
from humanik_ros.body.tracker.history import History, ScanHistory
from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.body.tracker.preprocessing import sanitized, time_step
from humanik_ros.compiling.program import Program
from humanik_ros.compiling.tracing import trace
from humanik_ros.compiling.vectors import trace_network
from humanik_ros.geometry.rotations import constant, wrapped

# Just inside 0.1 mm and 0.01 degrees, so that rounding never hides a miss.
_TOLERANCES = 0.99e-4**2, 2 * float(np.radians(0.0099)) ** 2


class Stages(nn.Module):
    """Rows share any leading axes, except that `solve_ik` needs exactly one outside a trace."""

    def __init__(self, model: BodyModel) -> None:
        super().__init__()
        self.model = model
        self.in_use = constant(np.flatnonzero(IN_USE))
        # One frame, run once, shows the shape of everything that passes between the stages.
        self._layouts: dict[str, Layout] = {}
        inputs, context, filters = self.features(model.rest.new_zeros(FRAME.width), None)
        outputs, hidden = self.network(inputs, None)
        *_, smoothers = self.ik_targets(context, outputs, None)
        self.memory_sizes = len(filters), len(hidden), len(smoothers)

    def traced(self, name: str) -> Program:
        """The program of a stage. Only that of "network" depends on the weights."""
        stage, example = getattr(self, name), stage_inputs(self)[name]
        if name == "network":
            return trace_network(stage, *(rows[0] for rows in example))
        is_solver = name == "solve_ik"
        return trace(stage, example, has_memory=not is_solver)._replace(is_single=is_solver)

    def network_module(self, frames: int) -> tuple[nn.Module, tuple[Tensor, Tensor]]:
        """`network` as a module to export, and arguments for a run of `frames`."""
        module = copy(self)
        module.forward = self.network
        rows, memory = stage_inputs(self)["network"]
        return module, (rows[torch.arange(frames) % len(rows)], memory[0].clone())

    def features(self, frame: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """From a `FRAME`: the network's inputs, the context for `ik_targets`, and the memory."""
        time, poses, offsets, superseded = FRAME.split(frame)
        history, count = self._history("features", memory), len(TRACKER_NAMES)
        poses, lost = sanitized(poses)
        dt = time_step(time, poses[..., 0, :], lost[..., :1], history)
        inputs = TrackerInput(poses[..., :count, :], lost[..., :count], dt, offsets)
        obs = self.model.features(inputs, history)
        extras = torch.cat([poses, 1 - lost[..., None]], -1)[..., count:, :]
        rest = (superseded, *inputs[1:], extras, *obs[1:])
        return (
            torch.cat([obs.features, dt, superseded], -1),
            self._packed("context", rest, frame),
            self._next_memory("features", history, memory, superseded),
        )

    def network(self, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """The network's outputs. With one more axis than `memory`, `inputs` is a run of frames."""
        features, dt, superseded = inputs.split([FEATURES, 1, 1], dim=-1)
        history = self._history("network", memory)
        if memory is not None and inputs.ndim > memory.ndim:
            history = ScanHistory(history.before, superseded.float())
        outputs = self.model.network(features, dt, history)
        return outputs, self._packed("network", history.after, history.after[0])

    def ik_targets(
        self, context: Tensor, outputs: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The solver's `IkTargets`, and ones for the head or hands that are estimated."""
        superseded, lost, dt, offsets, extras, *rest = self._layouts["context"].split(context)
        history, obs = self._history("ik_targets", memory), Observation(context[..., :0], *rest)
        proposal = self.model.propose(obs, outputs, dt, history)
        model, trackers = self.model, tracker_states(extras, dt, history)
        proposal = model.extras.revise_proposal(proposal, trackers, history)
        guessed_feet = 1 - trackers.weights[..., FEET, 0].amax(-1, keepdim=True)
        targets = model.ik_targets(obs, proposal, offsets, guessed_feet)
        torso = model.refiner.solver.torso(targets).positions
        targets = model.extras.revise_targets(targets, torso, trackers, history)
        fading = torch.cat([lost[..., :1], (obs.lost_weight > 0).to(lost.dtype)], -1)
        after = self._next_memory("ik_targets", history, memory, superseded)
        return self._packed("targets", targets, context), lost.maximum(fading), after

    def solve_ik(self, packed: Tensor, estimated: Tensor) -> tuple[Tensor]:
        """A `BODY`. It hangs from the head, which is never missed."""
        targets = IkTargets(*self._layouts["targets"].split(packed))
        # Solve with the head above the origin, where CUDA's float32 is precise enough.
        origin = targets.head_position * self.model.on_floor
        targets = targets._replace(
            head_position=targets.head_position - origin,
            end_positions=targets.end_positions - origin[..., None, :],
            pelvis=torch.cat([targets.pelvis[..., :3] - origin, targets.pelvis[..., 3:]], -1),
        )
        body = self.model.refiner(targets)
        pos_error = body.positions[..., pair("wrist"), :] - targets.end_positions[..., :2, :]
        rot_error = body.rotations[..., pair("wrist"), :, :] - targets.end_rotations[..., :2, :, :]
        misses = (pos_error**2).sum(-1) / _TOLERANCES[0]
        misses = misses.maximum((rot_error**2).sum((-2, -1)) / _TOLERANCES[1])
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

    def _history(self, name: str, memory: Tensor | None) -> History:
        return History(() if memory is None else self._layouts[name].split(memory))

    def _next_memory(
        self, name: str, history: History, memory: Tensor | None, superseded: Tensor
    ) -> Tensor:
        after = self._packed(name, history.after, superseded)
        return after if memory is None else torch.where(superseded > 0, memory, after)
