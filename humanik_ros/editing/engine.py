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
from humanik_ros.editing.model import load_editor
from humanik_ros.editing.rows import CHANGE, EDIT, RESULT
from humanik_ros.editing.stages import EditorStages
from humanik_ros.geometry.rotations import constant_like, length

WEIGHTS = Path(__file__).with_name("editor.safetensors")

_STAGES = ("features", "decode", "solve_ik")
_RETRIES = 8
_SOLVED, _HOPELESS, _ALIKE = 1e-4, 0.005, 0.03
"""The costs, in metres, at which retries end; and the relative difference of two alike costs."""
_FEASIBLE, _FALLBACK_CAPS = 5e-6, (10.0, 1.0, 0.3, 0.1, 0.03, 0.0)


class EditorEngine:
    """Takes rows of `EDIT` on the model's device."""

    def __init__(self, weights: Path, device: str) -> None:
        self.model = model = load_editor(weights, device)
        self.device = model.lower.device
        self._features, self._decode, self._solve_ik = (_kernel(n, self.device) for n in _STAGES)
        # For a single edit, torch would spend most of its time between the layers.
        name, content = "the editor's network", weights.read_bytes()
        self._onnx = cache(
            lambda: OnnxNetwork(name, content, lambda: (model.network, network_inputs()))
        )

    def propose(self, rows: Tensor) -> Tensor:
        """The network's `CHANGE`."""
        *_, cut, _ = EDIT.split(rows)
        inputs = *self._features(rows), cut
        if len(rows) == 1 and rows.is_cpu:
            arrays = self._onnx()(*(x.float().numpy() for x in inputs))
            return self._decode(rows, *map(torch.from_numpy, arrays))[0]
        return self._decode(rows, *self.model.predict(*inputs))[0]

    def solve_ik(self, rows: Tensor, changes: Tensor, retries: int = _RETRIES) -> Tensor:
        """The `RESULT` from `changes`. A local minimum is retried from random starts nearby."""
        (results,) = self._solve_ik(rows, changes)
        stuck = (_costs(results) > _SOLVED).nonzero()[:, 0]
        for attempt in range(retries):
            if not len(stuck):
                break
            perturbed = changes[stuck] + _perturbation(rows[stuck], attempt)
            (again,) = self._solve_ik(rows[stuck], perturbed)
            before, after = _costs(results[stuck]), _costs(again)
            # A pose that misses almost as much is not worth the jump to it.
            better = after < 0.5 * before
            results[stuck[better]] = again[better]
            # Two starts that end alike, and far off, mean that the handles cannot be met.
            is_far = before > _HOPELESS * (retries - attempt) ** 2
            stuck = stuck[(after > _SOLVED) & ~(is_far & ((after / before - 1).abs() < _ALIKE))]

        # Frozen positions and the floor must hold, as they do in the base. Where they are violated,
        # restart from the base, with the handles drawn nearer to it each time.
        for cap in _FALLBACK_CAPS:
            if not len(violated := (results[:, -1] > _FEASIBLE).nonzero()[:, 0]):
                break
            asked = _capped(rows[violated], cap)
            (results[violated],) = self._solve_ik(asked, 0 * changes[violated])
        return results


def _capped(rows: Tensor, cap: float) -> Tensor:
    """`rows`, changed so that no handle is over `cap` metres away. At zero there are none."""
    positions, _, _, _, mask, goal_positions, *_ = EDIT.split(rows)
    errors = goal_positions - positions
    goal_positions[:] = positions + errors * (cap / length(errors)).clamp(max=1)
    mask *= cap > 0
    return rows


def _costs(results: Tensor) -> Tensor:
    *_, misses, violated = RESULT.split(results)
    weighted = misses * constant_like(misses, [1, 0.15, 0.15])
    return weighted.norm(dim=(-2, -1)) + 10 * violated[:, 0].relu()


def _perturbation(rows: Tensor, attempt: int) -> Tensor:
    """A random `CHANGE` of the joints that carry a handle. It grows with each attempt."""
    random = np.random.default_rng(attempt).normal(0, 0.25 + 0.1 * attempt, CHANGE.width)
    noise = constant_like(rows, random).repeat(len(rows), 1)
    angles, shift, turn = CHANGE.split(noise)
    _, _, _, _, mask, *_, reached = EDIT.split(rows)
    angles *= (reached * (mask.amax(-1) @ constant_like(rows, LINEAGE) > 0))[..., None]
    shift *= 0
    turn *= 0.3 * reached[:, :1, None]
    return noise


@cache
def _kernel(name: str, device: torch.device) -> Function:
    return load_kernel(
        f"the editor's {name} stage",
        lambda: trace(getattr(EditorStages(), name), stage_inputs()[_STAGES.index(name)]),
        device,
    )
