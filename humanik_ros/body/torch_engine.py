"""The engine on torch tensors: for CUDA, and for many streams at once on any device."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from humanik_ros.body.engine import FRAME, Engine, Memory
from humanik_ros.body.stages import Stages
from humanik_ros.body.weights import checked_device, load_model, untrained_model
from humanik_ros.compiling.tensors import Function, compiled, graphed
from humanik_ros.geometry.arrays import Floats


class TorchEngine:
    """Steps `streams` streams: rows (streams, width), or a run of them (T, streams, width).

    Where a gradient is asked for, torch runs the stages as they are. Otherwise the geometry is
    compiled, and on CUDA a step is one graph.
    """

    def __init__(self, weights: Path, device: str, streams: int) -> None:
        stages = Stages(load_model(weights)).to(checked_device(device))
        self.device = stages.in_use.device
        sense, plan, settle = (_kernel(name, self.device) for name in ("sense", "plan", "settle"))
        self._plain = Engine(stages.sense, stages.think, stages.plan, stages.settle)
        self._compiled = Engine(sense, stages.think, plan, settle)
        sensed, thought, planned, frames = (
            stages.model.rest.new_zeros(streams, size)
            for size in (*stages.memory_sizes, FRAME.width)
        )
        self.blank: Memory = sensed, thought.float(), planned
        self._graph = None
        if self.device.type == "cuda":
            with torch.cuda.device(self.device):
                self._graph = graphed(self._flat, frames, *self.blank)

    def __call__(self, frames: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """See `Engine`."""
        if frames.requires_grad:
            return self._plain(frames, memory)
        with torch.no_grad():
            if self._graph is None or frames.ndim > 2:
                return self._compiled(
                    frames, (memory[0].detach(), memory[1].detach(), memory[2].detach())
                )
            rows, sensed, thought, planned = (x.clone() for x in self._graph(frames, *memory))
        return rows, (sensed, thought, planned)

    def on_arrays(self, frames: Floats, memory: Memory) -> tuple[Floats, Memory]:
        """The same for one stream of numpy rows."""
        rows, memory = self(torch.from_numpy(frames)[..., None, :].to(self.device), memory)
        return rows[..., 0, :].cpu().numpy(), memory

    def _flat(
        self, frames: Tensor, sensed: Tensor, thought: Tensor, planned: Tensor
    ) -> list[Tensor]:
        rows, memory = self._compiled(frames, (sensed, thought, planned))
        return [rows, *memory]


@cache
def _kernel(name: str, device: torch.device) -> Function:
    return compiled(
        f"the tracker's {name} stage", lambda: Stages(untrained_model()).traced(name), device
    )
