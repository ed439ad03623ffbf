"""The engine on torch tensors: for CUDA, and for many streams at once on any device."""

from functools import cache, partial
from pathlib import Path
from threading import Lock

import torch
from torch import Tensor

from humanik_ros.body.tracker.engine import FRAME, Engine
from humanik_ros.body.tracker.stages import Stages
from humanik_ros.body.tracker.weights import checked_device, load_model, untrained_model
from humanik_ros.compiling.tensors import Function, graphed, load_kernel
from humanik_ros.geometry.arrays import Floats


class TorchEngine:
    """Steps `streams` streams: rows (streams, width), or a run of them (T, streams, width).

    Where a gradient is asked for, torch runs the stages as they are. Otherwise the geometry is
    compiled, and on CUDA a step is one graph. The memory is one row a stream, at first `blank`.
    """

    def __init__(self, weights: Path, device: str, streams: int) -> None:
        stages = Stages(load_model(weights)).to(checked_device(device))
        self.device, self._sizes = stages.in_use.device, stages.memory_sizes
        features, ik_targets, solve_ik = (
            _kernel(name, self.device) for name in ("features", "ik_targets", "solve_ik")
        )
        self._plain = Engine(stages.features, stages.network, stages.ik_targets, stages.solve_ik)
        self._compiled = Engine(features, stages.network, ik_targets, solve_ik)
        self.blank = stages.model.rest.new_zeros(streams, sum(self._sizes))
        self._graph, self._turn = None, Lock()
        if self.device.type == "cuda":
            with torch.cuda.device(self.device):
                frames = self.blank.new_zeros(streams, FRAME.width)
                self._graph = graphed(partial(self._run, self._compiled), frames, self.blank)

    def __call__(self, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """See `Engine`."""
        if frames.requires_grad:
            return self._run(self._plain, frames, memory)
        if self._graph is None or frames.ndim > 2:
            return self._run(self._compiled, frames, memory.detach())
        with self._turn:
            rows, memory = self._graph(frames, memory.detach())
            return rows.clone(), memory.clone()

    def on_arrays(self, frames: Floats, memory: Tensor) -> tuple[Floats, Tensor]:
        """The same for one stream of numpy rows."""
        given = torch.from_numpy(frames[..., None, :]).to(self.device, non_blocking=True)
        rows, memory = self(given, memory)
        return rows.cpu().numpy()[..., 0, :], memory

    def _run(self, engine: Engine, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        filters, hidden, smoothers = memory.split(list(self._sizes), dim=-1)
        rows, after = engine(frames, (filters, hidden.float(), smoothers))
        return rows, torch.cat(after, dim=-1)


@cache
def _kernel(name: str, device: torch.device) -> Function:
    return load_kernel(
        f"the tracker's {name} stage", lambda: Stages(untrained_model()).traced(name), device
    )
