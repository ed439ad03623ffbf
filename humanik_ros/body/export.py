"""Exporting the model's live step to ONNX, as two graphs.

`step` goes from a frame to a body, and `mend` is one round of the mender, which few frames need.
What only passes from one call to the next travels as one flat vector.
"""

import logging
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from humanik_ros.body.anatomy import EXTRA_JOINTS
from humanik_ros.body.engine import FIRST
from humanik_ros.body.features import Tracking
from humanik_ros.body.history import History
from humanik_ros.body.model import BodyModel
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.body.solver import Plan, Solution
from humanik_ros.body.torch_engine import Reporter
from humanik_ros.geometry.poses import IDENTITY


def _pack(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten().double() for tensor in tensors])


def _unpack(flat: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    parts = flat.split([tensor.numel() for tensor in like])
    return [part.reshape(t.shape).to(t.dtype) for part, t in zip(parts, like, strict=True)]


class _Graph(nn.Module):
    def __init__(self, model: BodyModel, like: Sequence[Tensor]) -> None:
        super().__init__()
        self.model, self.reporter, self.like = model, Reporter(), like


class _Step(_Graph):
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        history = History(_unpack(inputs[-1], self.like))
        plan = self.model(Tracking(*inputs[:4]), history, *inputs[4:-1])
        body = self.model.mender.solver(plan)
        unmet = self.model.mender.unmet(plan, body)
        return self.reporter(plan, body), unmet, _pack([*plan, *body]), _pack(history.after)


class _Mend(_Graph):
    def forward(self, attempt: Tensor, patience: Tensor) -> tuple[Tensor, ...]:
        parts, count = _unpack(attempt, self.like), len(Plan._fields)
        plan, body, unmet = self.model.mender(
            Plan(*parts[:count]), Solution(*parts[count:]), patience
        )
        return self.reporter(plan, body), unmet, _pack([*plan, *body])


def export_graph(model: BodyModel, name: str) -> bytes:
    """The graph "step", "step_with_extras" or "mend" of `model`, serialised."""
    fields = ([IDENTITY.tolist()] * 3, [0.0] * 3, [FIRST], Skeleton.from_height(1.75).offsets)
    tracking = Tracking(*(torch.tensor(field, dtype=torch.float64) for field in fields))
    history = History()
    plan = model(tracking, history)
    if name == "mend":
        attempt = [*plan, *model.mender.solver(plan)]
        return _export(_Mend(model, attempt), _pack(attempt), torch.ones(1).double())
    extras = [] if name == "step" else [torch.ones(len(EXTRA_JOINTS), 8).double()]
    return _export(_Step(model, history.after), *tracking, *extras, _pack(history.after))


def _export(graph: nn.Module, *example: Tensor) -> bytes:
    # The exporter reports every optional package and every optimisation that it skips.
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(graph.eval(), example, dynamo=True, verbose=False)
    assert program is not None
    return program.model_proto.SerializeToString()
