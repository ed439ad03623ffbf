"""The intermediate representation that the tracers write and the two compilers read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from humanik_ros.compiling.reference import Reference
from humanik_ros.geometry.arrays import Floats

Operand = int | float
"""An int is the index of a line in the block, and a float is a constant."""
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


class Span(NamedTuple):
    """A contiguous range of a buffer."""

    buffer: int
    start: int
    size: int


class Step(NamedTuple):
    """An operation on whole vectors. An operand of size one is broadcast.

    It is one of a block's operations, "copy", or "dense": a row times a constant matrix.
    """

    name: str
    result: Span
    operands: Sequence[Span | Floats]


class Signature(NamedTuple):
    """The shapes of one frame's `inputs` and `outputs`, and how many numbers a stream remembers.

    The buffers of the inputs and then the outputs are numbered from zero.
    """

    inputs: list[tuple[int, ...]]
    outputs: list[tuple[int, ...]]
    memory: int

    def buffers(self) -> list[tuple[int, str, int]]:
        """A kernel's arguments: the buffer, its index ("row" or "stream"), and its width."""
        rows = [(b, "row", math.prod(shape)) for b, shape in enumerate(self.inputs + self.outputs)]
        return rows + [(MEMORY, "stream", self.memory)] * bool(self.memory)


class Program(NamedTuple):
    """What is done for each frame, with `scratch` numbers that pass from block to block.

    If it `is_single`, float32 is enough for it, and CUDA uses that. A network has `steps` in
    place of blocks, and only the CPU's compiler takes those.
    """

    signature: Signature
    reference: Reference
    scratch: int
    blocks: list[Block]
    steps: Sequence[Step] = ()
    is_single: bool = False
