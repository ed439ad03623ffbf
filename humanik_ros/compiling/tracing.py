"""Running torch code on symbols, to get a `Program`.

An operator, an argument or a dtype that cannot be compiled raises `NotImplementedError`.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from humanik_ros.compiling.program import MEMORY, SCRATCH, Program, Signature
from humanik_ros.compiling.reference import FLOAT64_TOLERANCE, Reference
from humanik_ros.compiling.scalars import Scalars
from humanik_ros.geometry.arrays import Floats

Tensors = Sequence[Tensor]

_UNARY = {n: n for n in ("neg", "sqrt", "sin", "cos", "exp", "log", "tanh", "floor")}
_BINARY = {n: n for n in ("add", "sub", "mul", "div", "pow", "atan2", "lt", "ne")}
_ELEMENTWISE = {
    1: {**_UNARY, "abs": "fabs"},
    2: {**_BINARY, "minimum": "min", "maximum": "max"},
    3: {"where": "select"},
}
"""By the number of arguments: torch's name of each operator, and a program's."""
_BOOL = torch.complex128
"""The dtype of a traced comparison. It can hold a symbol, and is never taken for a float."""
_active: ContextVar["_ScalarTracer | None"] = ContextVar("tracer", default=None)


def trace(function: Callable[..., Tensors], example: Tensors, has_memory: bool = False) -> Program:
    """The program of `function`, for one row of the float64 tensors in `example` (rows, ...).

    The kernel is tested on those rows, so they should be realistic. With `has_memory`, the last
    argument and the last result are a vector that is kept between frames.
    """
    tracer, shapes = _ScalarTracer(), [tuple(x.shape[1:]) for x in example]
    memory = shapes.pop()[0] if has_memory else 0
    inputs = [tracer.load(buffer, shape) for buffer, shape in enumerate(shapes)]
    token = _active.set(tracer)
    try:
        results = tracer.run(function, *inputs, *[tracer.load(MEMORY, [memory])] * has_memory)
    finally:
        _active.reset(token)
    stores = _stores(MEMORY, results.pop()) if memory else []
    for buffer, result in enumerate(results, start=len(shapes)):
        stores += _stores(buffer, result)
    blocks = [tracer.scalars.block(_stores(SCRATCH, x), repeats) for x, repeats in tracer.loop]
    blocks.append(tracer.scalars.block(stores, repeats=False))
    signature = Signature(shapes, [tuple(r.shape) for r in results], memory)
    reference = Reference.of(function, example, FLOAT64_TOLERANCE)
    return Program(signature, reference, tracer.scratch, blocks)


def while_loop(step: Callable[..., Tensors], unmet: Tensor, *state: Tensor) -> Tensors:
    """Replace `unmet, *state` with `step(*state)` for as long as `unmet` is positive.

    Outside a trace, everything has one leading axis, and an iteration takes only unfinished rows.
    """
    if tracer := _active.get():
        return tracer.while_loop(step, unmet, *state)
    result, rows = state, torch.arange(len(unmet), device=unmet.device)
    while len(unfinished := (unmet > 0).nonzero()[:, 0]):
        unmet, *later = step(*(x[unfinished] for x in state))
        rows, state = rows[unfinished], tuple(later)
        result = tuple(x.index_copy(0, rows, y) for x, y in zip(result, state, strict=True))
    return result


def values_of(x: Tensor | float) -> Floats:
    """The constants and symbols in a traced tensor."""
    return np.array(x.numpy(force=True).real if isinstance(x, Tensor) else x, float)


def _stores(buffer: int, x: Tensor) -> list[tuple[int, int, float]]:
    return [(buffer, offset, value) for offset, value in enumerate(values_of(x).ravel().tolist())]


def _reduce(join: Callable, x: Tensor, axes: Sequence[int] = (), keepdim: bool = False) -> Tensor:
    if not x.ndim or not x.numel():
        raise NotImplementedError("there is nothing to reduce")
    for axis in sorted((axis % x.ndim for axis in axes or range(x.ndim)), reverse=True):
        x = reduce(join, x.split(1, axis))
        x = x if keepdim else x.squeeze(axis)
    return x


def _clamp(x: Tensor, low: float | None = None, high: float | None = None) -> Tensor:
    x = x if low is None else x.maximum(x.new_zeros(()) + low)
    return x if high is None else x.minimum(x.new_zeros(()) + high)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = a.unbind(-1), b.unbind(-1)
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)


class _NoReadback(TorchFunctionMode):
    """These methods bypass the dispatcher, and would hand out symbols as if they were numbers."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.tolist, Tensor.numpy, Tensor.__array__):
            raise NotImplementedError(f"Tensor.{func.__name__} cannot be traced")
        return func(*args, **(kwargs or {}))


class Tracer(TorchDispatchMode):
    """Sorts torch's operators into those to run, to decompose, to record and to refuse."""

    floats: ClassVar = {torch.float64}
    copies: ClassVar = {"_unsafe_view", "squeeze_", "new_zeros"}
    """Like views, these only move numbers or make constants, so torch itself runs them."""
    decompositions: ClassVar[dict[str, Callable]] = {
        "addcmul": lambda x, a, b: x + a * b,
        "clamp": _clamp,
        "reciprocal": lambda x: x.new_zeros(()).add(1).div(x),
        "sigmoid": lambda x: 1 / (1 + (-x).exp()),
    }
    scratch = 0

    def run(self, function: Callable[..., Tensors], *inputs: Tensor) -> list[Tensor]:
        """The results of `function` on symbols."""
        with torch.no_grad(), torch.autocast("cpu", enabled=False), _NoReadback(), self:
            return list(function(*inputs))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return self._dispatch(func, func.overloadpacket.__name__, args, kwargs or {})
        except (NotImplementedError, TypeError, IndexError) as error:
            # A TypeError is an argument that a decomposition lacks, an IndexError a traced index.
            raise NotImplementedError(f"{func} cannot be traced: {error}") from error

    def _dispatch(self, func: Any, name: str, args: Any, kwargs: dict) -> Any:
        if "out" in kwargs or name == "as_strided":
            raise NotImplementedError("it depends on the layout in memory")
        if name in self.copies:
            return func(*args, **kwargs)
        if func.is_view:
            view = func(*args, **kwargs)
            if getattr(view, "dtype", args[0].dtype) != args[0].dtype:
                raise NotImplementedError(f"it reinterprets numbers as {view.dtype}")
            return view
        if name in self.decompositions:
            with self:
                return self.decompositions[name](*args, **kwargs)
        if name == "_to_copy":
            if (dtype := kwargs.get("dtype", args[0].dtype)) not in self.floats:
                raise NotImplementedError(f"it casts to {dtype}")
            return torch.from_numpy(values_of(args[0]))
        if kwargs:
            raise NotImplementedError(f"it is unknown with {', '.join(kwargs)}")
        return self._operator(name, args)

    def _operator(self, name: str, args: Any) -> Tensor:
        if (operation := _ELEMENTWISE.get(len(args), {}).get(name)) is None:
            raise NotImplementedError("it is not among the supported operators")
        # Booleans and integers are exact only where torch promotes them to a float.
        dtypes = {x.dtype for x in args[name == "where" :] if isinstance(x, Tensor)}
        floats = {dtype for dtype in dtypes if dtype.is_floating_point}
        if not floats or floats - self.floats:
            raise NotImplementedError("torch computes it on booleans, integers or shorter floats")
        return self._elementwise(operation, args)

    def _elementwise(self, operation: str, args: Any) -> Tensor:
        raise NotImplementedError


class _ScalarTracer(Tracer):
    copies: ClassVar = Tracer.copies | {
        *("cat", "stack", "index", "index_select", "clone", "repeat"),
        *("zeros_like", "ones_like", "scalar_tensor"),
    }
    decompositions: ClassVar = Tracer.decompositions | {
        **dict.fromkeys(("mm", "bmm"), lambda a, b: (a[..., None] * b[..., None, :, :]).sum(-2)),
        "sum": partial(_reduce, torch.add),
        "amax": partial(_reduce, torch.maximum),
        "linalg_cross": _cross,
        "rsub": lambda x, other: -x + other,
        "gt": lambda x, other: -x < -other,
        "relu": lambda x: x.clamp(min=0),
    }

    def __init__(self) -> None:
        super().__init__()
        self.scalars = Scalars()
        self.loop: list[tuple[Tensor, bool]] = []
        """The loop's state at the start and after an iteration, and whether that repeats."""

    def load(self, buffer: int, shape: Sequence[int]) -> Tensor:
        symbols = [self.scalars.apply("load", buffer, at) for at in range(math.prod(shape))]
        return torch.from_numpy(np.reshape(symbols, shape))

    def while_loop(self, step: Callable[..., Tensors], *state: Tensor) -> Tensors:
        if self.scratch:
            raise NotImplementedError("a second while_loop cannot be traced")
        sizes = [x.numel() for x in state]
        self.scratch = sum(sizes)
        parts = self.load(SCRATCH, [self.scratch]).split(sizes)
        _, *loaded = (part.reshape(x.shape) for part, x in zip(parts, state, strict=True))
        for values, repeats in ((state, False), (step(*loaded), True)):
            if [(x.numel(), x.dtype) for x in values] != [(n, torch.float64) for n in sizes]:
                raise NotImplementedError("while_loop needs a float64 state of constant size")
            self.loop.append((torch.cat([x.flatten() for x in values]), repeats))
        return loaded

    def _elementwise(self, operation: str, args: Any) -> Tensor:
        apply = np.frompyfunc(partial(self.scalars.apply, operation), len(args), 1)
        result = torch.from_numpy(np.array(apply(*map(values_of, args)), float))
        return result.to(_BOOL) if operation in ("lt", "ne") else result
