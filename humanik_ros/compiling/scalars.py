"""Symbolic scalars, with constant folding and common subexpression elimination.

A symbol is a float too large to be a real constant. So a plain tensor can hold a mix of the two,
and torch itself does all the slicing, stacking and broadcasting.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from humanik_ros.compiling.program import Block, Operand

UNIT = 1234567 * 2.0**200
"""Symbols are its multiples. The odd factor keeps a constant like 2**200 from being one."""
_FOLDS: dict[str, Callable] = {
    **{name: getattr(np, name) for name in ("sqrt", "sin", "cos", "exp", "log", "tanh", "floor")},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "ne")},
    "pow": np.power,
    "div": np.divide,
    "atan2": np.arctan2,
    "fabs": abs,
    "min": min,
    "max": max,
}


class Scalars:
    """Every operation so far. Each is recorded once."""

    def __init__(self) -> None:
        self._operations: dict[float, tuple] = {}
        self._symbols: dict[tuple, float] = {}

    def apply(self, name: str, *operands: float) -> float:
        """The result of an operation: a constant, or a symbol."""
        if name != "load":
            self._check(*operands)
            if name in ("add", "mul"):
                operands = tuple(sorted(operands))
            if (known := self._folded(name, *operands)) is not None:
                self._check(known)
                return known
        operation = (name, *operands)
        if operation not in self._symbols:
            self._symbols[operation] = UNIT * (len(self._operations) + 1)
            self._operations[self._symbols[operation]] = operation
        return self._symbols[operation]

    def block(self, stores: Iterable[tuple[int, int, float]], repeats: bool) -> Block:
        """The lines that `stores` need, each just before its first use."""
        lines: list[tuple] = []
        places: dict[float, int] = {}

        def emit(value: float) -> Operand:
            if value not in self._operations:
                self._check(value)
                return value
            if value not in places:
                name, *operands = self._operations[value]
                lines.append((name, *(operands if name == "load" else map(emit, operands))))
                places[value] = len(lines) - 1
            return places[value]

        return Block(lines, [(buffer, at, emit(value)) for buffer, at, value in stores], repeats)

    def _check(self, *values: float) -> None:
        for value in values:
            if not (value in self._operations or abs(value) < UNIT):
                raise NotImplementedError(f"the constant {value} is too large, or not a number")

    def _folded(self, name: str, *operands: float) -> float | None:
        """As with a C compiler's fast-math, 0 x and 0 / x are +0 whatever x is."""
        if name == "select":
            condition, then, otherwise = operands
            return None if condition >= UNIT else then if condition else otherwise
        if max(operands) < UNIT:
            return float(_FOLDS[name](*operands))
        operation: Any = name, *operands
        match operation:
            case ("mul" | "div", 0, _):
                return 0.0
            case ("add", 0, x) | ("sub", x, 0) | ("mul", 1, x) | ("div" | "pow", x, 1):
                return x
            case ("mul", -1, x) | ("sub", 0, x):
                return self.apply("neg", x)
            case ("pow", x, 2):
                return self.apply("mul", x, x)
            case ("div", x, divisor) if divisor and divisor < UNIT:
                return self.apply("mul", x, 1 / divisor)
        return None
