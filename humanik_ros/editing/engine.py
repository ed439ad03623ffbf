"""Running edits: the network in torch, between the compiled stages."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import LINEAGE
from humanik_ros.compiling.onnx import OnnxNetwork
from humanik_ros.compiling.tensors import Function, load_kernel
from humanik_ros.compiling.tracing import trace
from humanik_ros.editing.example import network_inputs, stage_inputs
from humanik_ros.editing.graph import reached
from humanik_ros.editing.model import EditorModel
from humanik_ros.editing.rows import CHANGE, EDIT, RESULT
from humanik_ros.editing.stages import Stages
from humanik_ros.geometry.rotations import constant_like, length

WEIGHTS = Path(__file__).with_name("editor.safetensors")

_STAGES = ("see", "propose", "finish")
_RETRIES = 8
_MET, _HOPELESS, _ALIKE = 1e-4, 0.005, 0.03
"""Costs, in metres, for the retries; and the share by which two alike costs differ."""
_HELD, _CONCESSIONS = 5e-6, (10.0, 1.0, 0.3, 0.1, 0.03, 0.0)


class Engine:
    """Takes rows of `EDIT` on the model's device."""

    def __init__(self, model: EditorModel, weights: Path | None = None) -> None:
        self.model, self.device, self._one = model, model.lower.device, None
        if weights and self.device.type == "cpu":
            # For a single edit, torch would spend most of its time between the layers.
            name, content = "the editor's network", weights.read_bytes()
            self._one = OnnxNetwork(name, content, lambda: (model.network, network_inputs()))
        self._see, self._propose, self._finish = (_kernel(name, self.device) for name in _STAGES)

    def propose(self, rows: Tensor) -> Tensor:
        """The network's `CHANGE`."""
        seen = *self._see(rows), EDIT.split(rows)[-1]
        if self._one and len(rows) == 1:
            answer = tuple(map(torch.from_numpy, self._one(*(x.float().numpy() for x in seen))))
        else:
            answer = self.model.answer(*seen)
        return self._propose(rows, *answer, _reached(rows))[0]

    def finish(self, rows: Tensor, changes: Tensor, retries: int = _RETRIES) -> Tensor:
        """The `RESULT` from `changes`. Where that misses, it is tried from starts nearby."""
        news = _reached(rows)
        (results,) = self._finish(rows, changes, news)
        stuck = (_costs(results) > _MET).nonzero()[:, 0]
        for attempt in range(retries):
            if not len(stuck):
                break
            shaken = changes[stuck] + _shake(rows[stuck], news[stuck], attempt)
            (again,) = self._finish(rows[stuck], shaken, news[stuck])
            before, after = _costs(results[stuck]), _costs(again)
            # A pose that misses almost as much is not worth the jump to it.
            better = after < 0.5 * before
            results[stuck[better]] = again[better]
            # Two starts that end alike, and far off, mean that the handles cannot be met.
            is_far = before > _HOPELESS * (retries - attempt) ** 2
            stuck = stuck[(after > _MET) & ~(is_far & ((after / before - 1).abs() < _ALIKE))]

        # Frozen places and the floor must hold. The base keeps them, so ask less and less of it.
        for most in _CONCESSIONS:
            if not len(broken := (results[:, -1] > _HELD).nonzero()[:, 0]):
                break
            asked = _nearer(rows[broken], most)
            (results[broken],) = self._finish(asked, 0 * changes[broken], news[broken])
        return results


def _nearer(rows: Tensor, most: float) -> Tensor:
    """`rows`, changed so that no handle is over `most` metres away. At zero there are none."""
    positions, _, _, _, given, places, *_ = EDIT.split(rows)
    places[:] = positions + (places - positions) * (most / length(places - positions)).clamp(max=1)
    given *= most > 0
    return rows


def _reached(rows: Tensor) -> Tensor:
    _, _, _, frozen, given, *_, cut = EDIT.split(rows)
    return reached(given.amax(-1).maximum(frozen[..., 0]), cut)


def _costs(results: Tensor) -> Tensor:
    *_, misses, broken = RESULT.split(results)
    weighed = misses * constant_like(misses, [1, 0.15, 0.15])
    return weighed.norm(dim=(-2, -1)) + 10 * broken[:, 0].relu()


def _shake(rows: Tensor, news: Tensor, attempt: int) -> Tensor:
    """A random `CHANGE` of the joints that carry a handle. It grows with each attempt."""
    random = np.random.default_rng(attempt).normal(0, 0.25 + 0.1 * attempt, CHANGE.width)
    shake = constant_like(rows, random).repeat(len(rows), 1)
    angles, shift, turn = CHANGE.split(shake)
    angles *= (news * (EDIT.split(rows)[4].amax(-1) @ constant_like(rows, LINEAGE) > 0))[..., None]
    shift *= 0
    turn *= 0.3 * news[:, :1, None]
    return shake


@cache
def _kernel(name: str, device: torch.device) -> Function:
    return load_kernel(
        f"the editor's {name} stage",
        lambda: trace(getattr(Stages(), name), stage_inputs()[_STAGES.index(name)]),
        device,
    )
