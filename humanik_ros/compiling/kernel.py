"""What the CPU's and CUDA's compiled functions have in common."""

import json
import math
from collections.abc import Callable
from typing import Any

from humanik_ros.compiling.cache import cached
from humanik_ros.compiling.program import Program, Signature


class Kernel:
    """A compiled `Program`, called like the function that it was traced from.

    Inputs are float64, and share any leading axes. A memory has the last of those axes, or none:
    each of its streams then goes through the frames along the axes before.
    """

    def __init__(self, name: str, traced: Callable[[], Program], variant: bytes) -> None:
        def make() -> bytes:
            program = traced()
            return json.dumps(program.signature).encode() + b"\n" + self._compile(program)

        header, self._code = cached(name, variant, make).split(b"\n", 1)
        inputs, outputs, memory = json.loads(header)
        self.signature = Signature([*map(tuple, inputs)], [*map(tuple, outputs)], memory)

    def __call__(self, *given: Any) -> list[Any]:
        inputs, outputs, remembered = self.signature
        lead = given[0].shape[: given[0].ndim - len(inputs[0])]
        if [x.shape for x in given[: len(inputs)]] != [lead + shape for shape in inputs]:
            raise TypeError(f"expected the shapes {inputs}, got {[x.shape for x in given]}")
        results = [self._empty(lead + shape) for shape in outputs]
        streams = count = math.prod(lead)
        if remembered:
            results.append(self._empty(given[-1].shape))
            results[-1][...] = given[-1]
            streams = math.prod(given[-1].shape) // remembered
        if count:
            self._run([*given[: len(inputs)], *results], count // streams, streams)
        return results

    def _compile(self, program: Program) -> bytes:
        raise NotImplementedError

    def _empty(self, shape: tuple[int, ...]) -> Any:
        raise NotImplementedError

    def _run(self, buffers: list[Any], frames: int, streams: int) -> None:
        raise NotImplementedError
