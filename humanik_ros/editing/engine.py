"""Running edits: the network in torch, between the compiled stages."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import IN_USE, JOINT_NAMES
from humanik_ros.body.state import Body
from humanik_ros.compiling.onnx import OnnxNetwork
from humanik_ros.compiling.tensors import Function, compiled
from humanik_ros.compiling.tracing import trace
from humanik_ros.editing.graph import reached
from humanik_ros.editing.handles import Controls, Handle, joint_index, nearest_rotation
from humanik_ros.editing.model import FEATURES, EditorModel
from humanik_ros.editing.stages import CHANGE, EDIT, RESULT, Stages
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.rotations import length

WEIGHTS = Path(__file__).with_name("editor.safetensors")

_N = len(JOINT_NAMES)
_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "see": [(EDIT.width,)],
    "propose": [(EDIT.width,), (_N, 3), (_N, 6), (_N,)],
    "finish": [(EDIT.width,), (CHANGE.width,), (_N,)],
}
_RETRIES = 8
_MET, _HOPELESS, _ALIKE = 1e-4, 0.005, 0.03
_HELD, _CONCESSIONS = 5e-6, (10.0, 1.0, 0.3, 0.1, 0.03, 0.0)


def edit_rows(
    bodies: Sequence[Body], handles: Sequence[Sequence[Handle]], controls: Controls
) -> Floats:
    """Rows of `EDIT`. Handles of one kind on one joint are merged into their mean."""
    rows = np.zeros((len(bodies), EDIT.width))
    positions, rotations, angles, frozen, *fields = EDIT.split(rows)
    given, places, frames, gazes, sights, keep, cut = fields
    frozen[..., 0], keep[:], cut[:] = controls.places, controls.keep, controls.poses
    for index, (body, own) in enumerate(zip(bodies, handles, strict=True)):
        positions[index], rotations[index] = body.positions, body.rotations
        angles[index][IN_USE] = body.joint_angles
        for handle in own:
            at = index, joint_index(handle.joint)
            for kind, (total, value) in enumerate(
                ((places, handle.position), (frames, handle.orientation), (sights, handle.look_at))
            ):
                if value is not None:
                    total[at] += value
                    given[at][kind] += 1
            if handle.look_at is not None:
                gazes[at] = handle.gaze
    places /= np.maximum(given[..., :1], 1)
    sights /= np.maximum(given[..., 2:], 1)
    for at in zip(*np.nonzero(given[..., 1] > 1), strict=True):
        frames[at] = nearest_rotation(frames[at])
    given[:] = given > 0
    return rows


class Engine:
    """Takes rows of `EDIT` on the model's device."""

    def __init__(self, model: EditorModel, weights: Path | None = None) -> None:
        self.model, self.device, self._one = model, model.lower.device, None
        if weights and self.device.type == "cpu":
            # For a single edit, torch would spend most of its time between the layers.
            example = tuple(torch.zeros(1, _N, *shape) for shape in ([FEATURES], [3], []))
            name, content = "the editor's network", weights.read_bytes()
            self._one = OnnxNetwork(name, content, lambda: (model.network, example))
        self._see, self._propose, self._finish = (_kernel(name, self.device) for name in _SHAPES)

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
            shaken = changes[stuck] + _shake(attempt).to(self.device) * _open(news[stuck])
            (again,) = self._finish(rows[stuck], shaken, news[stuck])
            before, after = _costs(results[stuck]), _costs(again)
            # A pose that misses almost as much is not worth the jump to it. And if two starts end
            # alike, the handles cannot be met.
            better, alike = after < 0.5 * before, (after / before - 1).abs() < _ALIKE
            results[stuck[better]] = again[better]
            stuck = stuck[
                (after > _MET) & ~(alike & (before > _HOPELESS * (retries - attempt) ** 2))
            ]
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
    return (misses * results.new_tensor([1, 0.15, 0.15])).norm(dim=(-2, -1)) + 10 * broken[
        :, 0
    ].relu()


def _shake(attempt: int) -> Tensor:
    return torch.from_numpy(
        np.random.default_rng(attempt).normal(0, 0.25 + 0.1 * attempt, CHANGE.width)
    )


def _open(news: Tensor) -> Tensor:
    return torch.cat(
        [news.repeat_interleave(3, -1), 0 * news[:, :3], 0.3 * news[:, :1].expand(-1, 6)], -1
    )


@cache
def _kernel(name: str, device: torch.device) -> Function:
    return compiled(
        f"the editor's {name} stage",
        lambda: trace(getattr(Stages(), name), _SHAPES[name], 0),
        device,
    )
