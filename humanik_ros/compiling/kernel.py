"""What the CPU's and CUDA's kernels have in common."""

import json
import math
from collections.abc import Callable
from typing import Any

from humanik_ros.compiling import cache
from humanik_ros.compiling.program import Program, Signature
from humanik_ros.compiling.reference import Reference


class Kernel:
    """A compiled `Program`, called like the function that it was traced from.

    Inputs are float64, and share any leading axes. A memory has the last of those axes, or none:
    each of its streams then goes through the frames along the axes before.
    """

    def __init__(self, name: str, traced: Callable[[], Program], variant: bytes) -> None:
        path, content = cache.lookup(name, variant)
        if content is not None:
            self._restore(content)
            return
        import torch

        # In inference mode, torch would hand the tracer operators such as matmul undecomposed.
        with torch.inference_mode(False):
            program = traced()
        content = json.dumps(program.signature).encode() + b"\n" + self._compile(program)
        self._restore(content)
        self._check(name, program.reference, program.is_single)
        cache.write(path, content)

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

    def _restore(self, content: bytes) -> None:
        header, self._code = content.split(b"\n", 1)
        inputs, outputs, memory = json.loads(header)
        self.signature = Signature([*map(tuple, inputs)], [*map(tuple, outputs)], memory)
        self._load()

    def _check(self, name: str, reference: Reference, is_single: bool) -> None:
        reference.check(name, self(*reference.inputs))

    def _load(self) -> None:
        raise NotImplementedError

    def _compile(self, program: Program) -> bytes:
        raise NotImplementedError

    def _empty(self, shape: tuple[int, ...]) -> Any:
        raise NotImplementedError

    def _run(self, buffers: list[Any], frames: int, streams: int) -> None:
        raise NotImplementedError
