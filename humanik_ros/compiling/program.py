"""Arithmetic on single numbers, as the tracer leaves it and the two compilers take it."""

import math
from typing import NamedTuple

Operand = int | float
"""An int is the result of that line of the block, and a float is itself."""
MEMORY, SCRATCH = 100, 101
"""The numbers of the two buffers that are neither inputs nor outputs."""


class Block(NamedTuple):
    """Lines that run in order, and then the stores.

    Attributes:
        lines: each an operation's name and its operands, or "load", a buffer and an offset.
        stores: each a buffer, an offset and an operand.
        repeats: the block runs for as long as the first number of the scratch buffer is positive.
    """

    lines: list[tuple]
    stores: list[tuple[int, int, Operand]]
    repeats: bool


class Signature(NamedTuple):
    """The shapes of one frame's `inputs` and `outputs`, and how many numbers a stream remembers.

    The buffers of the inputs and then the outputs are numbered from zero.
    """

    inputs: list[tuple[int, ...]]
    outputs: list[tuple[int, ...]]
    memory: int

    def buffers(self) -> list[tuple[int, str, int]]:
        """A kernel's arguments: the buffer, whether it goes by "row" or by "stream", its width."""
        rows = [(b, "row", math.prod(shape)) for b, shape in enumerate(self.inputs + self.outputs)]
        return rows + [(MEMORY, "stream", self.memory)] * bool(self.memory)


class Program(NamedTuple):
    """What is done for each frame, with `scratch` numbers that pass from block to block.

    If it `is_single`, float32 is enough for it, and CUDA uses that.
    """

    signature: Signature
    scratch: int
    blocks: list[Block]
    is_single: bool = False
