"""Running a network on one row of symbols, to get a `Program` of steps on whole vectors.

`tracing` would write out every neuron, and fetching that much code takes longer than running it.
Here a symbol is a place in the scratch buffer, so torch itself still does all the slicing.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from humanik_ros.compiling.program import MEMORY, SCRATCH, Program, Signature, Span, Step
from humanik_ros.compiling.scalars import UNIT
from humanik_ros.compiling.tracing import COMPOSED, ELEMENTWISE, Tensors
from humanik_ros.geometry.arrays import Floats


def _layer_norm(x: Tensor, _: Sequence[int], gain: Tensor, bias: Tensor, eps: float) -> Tensors:
    mean = x.sum() / x.numel()
    centred = x - mean
    scale = 1 / ((centred * centred).sum() / x.numel() + eps).sqrt()
    return centred * scale * gain + bias, mean, scale


_COMPOSED: dict[str, Callable] = {
    **{name: COMPOSED[name] for name in ("_to_copy", "addcmul", "clamp", "reciprocal", "sigmoid")},
    "addmm": lambda bias, x, weights: x.mm(weights) + bias,
    "native_layer_norm": _layer_norm,
    "silu": lambda x: x / (1 + (-x).exp()),
}


def trace_network(
    function: Callable[[Tensor, Tensor], Tensors], width: int, memory: int
) -> Program:
    """The program of `function`, from a row (`width`,) and a memory to an answer and a new one."""
    tracer = _Tracer()
    row = tracer.step("copy", [width], Span(0, 0, width))
    before = tracer.step("copy", [memory], Span(MEMORY, 0, memory))
    with torch.no_grad(), tracer:
        answer, after = function(row, before)
    for buffer, result in ((1, answer), (MEMORY, after)):
        tracer.steps.append(Step("copy", Span(buffer, 0, result.numel()), [_operand(result)]))
    signature = Signature([(width,)], [tuple(answer.shape)], memory)
    return Program(signature, tracer.scratch, [], tracer.steps)


def _operand(x: Tensor | float) -> Span | Floats:
    values = np.asarray(x.numpy(force=True) if isinstance(x, Tensor) else x, float)
    if values.max() < UNIT:
        return values
    places = values.ravel() / UNIT - 1
    if (np.diff(places) != 1).any():
        raise NotImplementedError("a vector with gaps or repeats cannot be traced")
    return Span(SCRATCH, int(places[0]), len(places))


class _Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.scratch = 0
        self.steps: list[Step] = []

    def step(self, name: str, shape: Sequence[int], *operands: Span | Floats) -> Tensor:
        start, size = self.scratch, math.prod(shape)
        if size != max(shape, default=1):
            raise NotImplementedError("more than one row cannot be traced")
        self.steps.append(Step(name, Span(SCRATCH, start, size), operands))
        self.scratch += size
        return torch.from_numpy((UNIT * (start + 1.0 + np.arange(size))).reshape(shape))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        if func.is_view or name in ("new_zeros", "squeeze_", "_unsafe_view"):
            return func(*args, **kwargs)
        if name in _COMPOSED:
            with self:
                return _COMPOSED[name](*args, **kwargs)
        if name == "cat":
            return func([self.step("copy", x.shape, _operand(x)) for x in args[0]], *args[1:])
        if name == "mm":
            return self.step("dense", (len(args[0]), args[1].shape[1]), *map(_operand, args))
        if name == "sum" and len(args) == 1:
            total = self.step("copy", (), np.zeros(1))
            place = self.steps[-1].result
            self.steps.append(Step("add", place, [place, _operand(args[0])]))
            return total
        if name not in ELEMENTWISE or kwargs:
            raise NotImplementedError(f"{func} cannot be traced")
        shape = np.broadcast_shapes(*(getattr(x, "shape", ()) for x in args))
        return self.step(ELEMENTWISE[name], shape, *map(_operand, args))
