"""Running torch code on symbols, to get a `Program`."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode

from humanik_ros.compiling.program import MEMORY, SCRATCH, Block, Program, Signature
from humanik_ros.compiling.scalars import Scalars

Tensors = Sequence[Tensor]

ELEMENTWISE = {
    **{n: n for n in "add sub mul div neg pow sqrt sin cos exp log tanh floor atan2 lt ne".split()},  # noqa: SIM905
    "abs": "fabs",
    "minimum": "min",
    "maximum": "max",
    "where": "select",
}
_MOVES = {
    *("cat", "stack", "index", "index_select", "clone", "repeat", "_unsafe_view", "squeeze_"),
    *("zeros_like", "ones_like", "new_zeros", "scalar_tensor"),
}
"""With the views, what only moves numbers or makes constants."""


def _reduced(join: Callable, x: Tensor, axes: Sequence[int], keepdim: bool = False) -> Tensor:
    for axis in sorted((axis % x.ndim for axis in axes), reverse=True):
        x = reduce(join, x.split(1, axis))
        x = x if keepdim else x.squeeze(axis)
    return x


def _clamp(x: Tensor, low: float | None = None, high: float | None = None) -> Tensor:
    x = x if low is None else x.maximum(x.new_zeros(()) + low)
    return x if high is None else x.minimum(x.new_zeros(()) + high)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = a.unbind(-1), b.unbind(-1)
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)


COMPOSED: dict[str, Callable] = {
    **dict.fromkeys(("mm", "bmm"), lambda a, b: (a[..., None] * b[..., None, :, :]).sum(-2)),
    "sum": partial(_reduced, torch.add),
    "amax": partial(_reduced, torch.maximum),
    "clamp": _clamp,
    "addcmul": lambda x, a, b: x + a * b,
    "linalg_cross": _cross,
    "_to_copy": lambda x, **_: x,
    "rsub": lambda x, other: -x + other,
    "gt": lambda x, other: -x < -other,
    "reciprocal": lambda x: x.new_zeros(()).add(1).div(x),
    "relu": lambda x: x.clamp(min=0),
    "sigmoid": lambda x: 1 / (1 + (-x).exp()),
}


def trace(
    function: Callable[..., Tensors], shapes: Sequence[Sequence[int]], memory: int
) -> Program:
    """The program of `function`, which takes float64 tensors of `shapes`, and returns some.

    With `memory`, its last argument and its last result are that many numbers, kept between frames.
    """
    tracer, count = _Tracer(), len(shapes)
    inputs = [tracer.loaded(buffer, shape) for buffer, shape in enumerate(shapes)]
    with torch.no_grad():
        recalled = [tracer.loaded(MEMORY, [memory])] if memory else []
        with tracer:
            results = list(function(*inputs, *recalled))
        stores = _stores(MEMORY, results.pop()) if memory else []
    for buffer, result in enumerate(results, start=count):
        stores += _stores(buffer, result)
    tracer.blocks.append(tracer.scalars.block(stores, repeats=False))
    signature = Signature([*map(tuple, shapes)], [tuple(r.shape) for r in results], memory)
    return Program(signature, tracer.scratch, tracer.blocks)


def while_loop(step: Callable[..., Tensors], unmet: Tensor, *state: Tensor) -> Tensors:
    """Replace `unmet, *state` with `step(*state)` for as long as `unmet` is positive.

    Outside a trace, everything has one leading axis, and each round takes only those that need it.
    """
    if isinstance(tracer := _get_current_dispatch_mode(), _Tracer):
        return tracer.while_loop(step, unmet, *state)
    result, rows = state, torch.arange(len(unmet), device=unmet.device)
    while len(needy := (unmet > 0).nonzero()[:, 0]):
        unmet, *later = step(*(x[needy] for x in state))
        rows, state = rows[needy], tuple(later)
        result = tuple(x.index_copy(0, rows, y) for x, y in zip(result, state, strict=True))
    return result


def _stores(buffer: int, values: Tensor) -> list[tuple[int, int, float]]:
    return [(buffer, offset, value) for offset, value in enumerate(values.flatten().tolist())]


class _Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.scalars, self.scratch = Scalars(), 0
        self.blocks: list[Block] = []

    def loaded(self, buffer: int, shape: Sequence[int]) -> Tensor:
        symbols = [self.scalars.apply("load", buffer, at) for at in range(math.prod(shape))]
        return torch.from_numpy(np.reshape(symbols, shape))

    def while_loop(self, step: Callable[..., Tensors], *state: Tensor) -> Tensors:
        assert not self.blocks, "a program has one loop at most"
        sizes = [x.numel() for x in state]
        self.scratch = sum(sizes)
        parts = self.loaded(SCRATCH, [self.scratch]).split(sizes)
        _, *loaded = (part.reshape(x.shape) for part, x in zip(parts, state, strict=True))
        for values, repeats in ((state, False), (step(*loaded), True)):
            flat = torch.cat([x.flatten() for x in values])
            self.blocks.append(self.scalars.block(_stores(SCRATCH, flat), repeats))
        return loaded

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        if func.is_view or name in _MOVES:
            return func(*args, **kwargs)
        if name in COMPOSED:
            with self:
                return COMPOSED[name](*args, **kwargs)
        if name not in ELEMENTWISE or kwargs:
            raise NotImplementedError(f"{func} cannot be traced")
        apply = np.frompyfunc(partial(self.scalars.apply, ELEMENTWISE[name]), len(args), 1)
        operands = (np.asarray(x.numpy() if isinstance(x, Tensor) else x, float) for x in args)
        return torch.from_numpy(np.array(apply(*operands), float))
