"""The engine on one CPU thread: compiled kernels, and ONNX Runtime for a recording's network.

Only the first start needs torch, whose import takes longer than all the rest.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from humanik_ros.body.tracker.engine import Engine, Memory
from humanik_ros.compiling.cpu import CpuKernel
from humanik_ros.compiling.onnx import OnnxNetwork
from humanik_ros.geometry.arrays import Floats

if TYPE_CHECKING:
    from humanik_ros.body.tracker.stages import Stages

RUN = 128
"""Frames that the network takes at once."""


def cpu_engine(weights: Path) -> tuple[Engine, Memory]:
    """The engine for one stream of numpy rows, and its memory before the first frame."""
    network = _Network(weights)
    features, ik_targets, solve_ik = map(cpu_kernel, ("features", "ik_targets", "solve_ik"))
    filters, smoothers = (np.zeros(stage.signature.memory) for stage in (features, ik_targets))
    return Engine(features, network, ik_targets, solve_ik), (filters, network.blank, smoothers)


@cache
def cpu_kernel(name: str) -> CpuKernel:
    """One of the stages around the network."""
    return CpuKernel(f"the tracker's {name} stage", lambda: _stages(None).traced(name))


class _Network:
    """`Stages.network` for one frame, or for a run of any length."""

    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self._one = CpuKernel(
            "the tracker's network for live use",
            lambda: _stages(weights).traced("network"),
            weights.read_bytes(),
        )
        self.blank = np.zeros(self._one.signature.memory)

    @cached_property
    def _many(self) -> OnnxNetwork:
        name, weights = "the tracker's network for recordings", self._weights
        return OnnxNetwork(name, weights.read_bytes(), lambda: _stages(weights).network_module(RUN))

    def __call__(self, inputs: Floats, memory: Floats) -> Sequence[Floats]:
        if inputs.ndim == 1:
            return self._one(inputs, memory)
        # Rows of ones are marked as superseded, so they leave no trace.
        count, answers, memory = len(inputs), [], memory.astype(np.float32)
        if count % RUN:
            inputs = np.concatenate([inputs, np.ones((-count % RUN, inputs.shape[1]))])
        for run in inputs.reshape(-1, RUN, inputs.shape[1]):
            answer, memory = self._many(run, memory)
            answers.append(answer)
        return np.concatenate(answers)[:count], memory


def _stages(weights: Path | None) -> "Stages":
    from humanik_ros.body.tracker.stages import Stages
    from humanik_ros.body.tracker.weights import load_model, untrained_model

    return Stages(load_model(weights) if weights else untrained_model())
