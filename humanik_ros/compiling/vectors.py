"""Running a network on one row of symbols, to get a `Program` of steps on whole vectors.

`tracing` would unroll every neuron, and fetching that much code takes longer than running it.
Here a symbol is an address in the scratch buffer, so torch itself still does all the slicing.
The kernel is at least as precise as float32, and ignores casts between float32 and float64.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from humanik_ros.compiling.program import MEMORY, SCRATCH, Program, Signature, Span, Step
from humanik_ros.compiling.reference import FLOAT32_TOLERANCE, Reference
from humanik_ros.compiling.scalars import UNIT
from humanik_ros.compiling.tracing import Tensors, Tracer, values_of
from humanik_ros.geometry.arrays import Floats


def trace_network(function: Callable[..., Tensors], row: Tensor, memory: Tensor) -> Program:
    """The program of `function`, from vectors like `row` and `memory` to an output and a new
    memory. The kernel is tested on these two."""
    tracer = _VectorTracer()
    spans = Span(0, 0, len(row)), Span(MEMORY, 0, len(memory))
    output, after = tracer.run(function, *(tracer.step("copy", [x.size], x) for x in spans))
    for buffer, result in ((1, output), (MEMORY, after)):
        tracer.steps.append(Step("copy", Span(buffer, 0, result.numel()), [_operand(result)]))
    signature = Signature([(len(row),)], [tuple(output.shape)], len(memory))
    reference = Reference.of(function, (row, memory), FLOAT32_TOLERANCE)
    return Program(signature, reference, tracer.scratch, [], tracer.steps)


def _operand(x: Tensor | float) -> Span | Floats:
    values = values_of(x)
    addresses = values.ravel() / UNIT - 1
    if values.size and (abs(values) < UNIT).all():
        return values
    if not values.size or (addresses != addresses.round().clip(0, 2**31)).any():
        raise NotImplementedError("an empty vector or a huge or NaN constant cannot be traced")
    if (np.diff(addresses) != 1).any():
        raise NotImplementedError("a vector with gaps or repeats cannot be traced")
    return Span(SCRATCH, int(addresses[0]), len(addresses))


def _layer_norm(x: Tensor, shape: Sequence[int], gain: Tensor, bias: Tensor, eps: float) -> Tensors:
    if math.prod(shape) != x.numel():
        raise NotImplementedError("it has more than one row")
    mean = x.sum() / x.numel()
    centred = x - mean
    scale = 1 / ((centred * centred).sum() / x.numel() + eps).sqrt()
    return centred * scale * gain + bias, mean, scale


class _VectorTracer(Tracer):
    floats: ClassVar = {torch.float32, torch.float64}
    decompositions: ClassVar = Tracer.decompositions | {
        "addmm": lambda bias, x, weights: x.mm(weights) + bias,
        "native_layer_norm": _layer_norm,
        "silu": lambda x: x / (1 + (-x).exp()),
    }

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []

    def step(self, name: str, shape: Sequence[int], *operands: Span | Floats) -> Tensor:
        start, size = self.scratch, math.prod(shape)
        if size != max(shape, default=1):
            raise NotImplementedError("it has more than one row")
        self.steps.append(Step(name, Span(SCRATCH, start, size), operands))
        self.scratch += size
        return torch.from_numpy(np.reshape(UNIT * (start + 1.0 + np.arange(size)), shape))

    def _operator(self, name: str, args: Any) -> Tensor:
        if name == "cat":
            return torch.cat([self.step("copy", x.shape, _operand(x)) for x in args[0]], *args[1:])
        if name == "mm":
            row, matrix = map(_operand, args)
            if len(args[0]) != 1 or isinstance(matrix, Span):
                raise NotImplementedError("it is not one row times a constant matrix")
            return self.step("dense", (1, matrix.shape[1]), row, matrix)
        if name == "sum" and len(args) == 1 and args[0].dtype in self.floats:
            total = self.step("copy", (), np.zeros(1))
            span = self.steps[-1].result
            self.steps.append(Step("add", span, [span, _operand(args[0])]))
            return total
        return super()._operator(name, args)

    def _elementwise(self, operation: str, args: Any) -> Tensor:
        if operation in ("lt", "ne", "select"):
            raise NotImplementedError("a network's kernel has no booleans")
        shape = np.broadcast_shapes(*(getattr(x, "shape", ()) for x in args))
        return self.step(operation, shape, *map(_operand, args))
