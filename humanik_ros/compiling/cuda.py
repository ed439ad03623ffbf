"""A program as a CUDA kernel, by NVRTC: a thread for each stream."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from cuda.bindings import driver, nvrtc
from torch import Tensor

from humanik_ros.compiling.kernel import Kernel
from humanik_ros.compiling.program import SCRATCH, Block, Operand, Program
from humanik_ros.compiling.reference import Reference

_THREADS = 32
_CALLED = {"sin": 1, "cos": 1, "exp": 1, "log": 1, "tanh": 1, "atan2": 2, "pow": 2}
"""In float64 these are long. Inlined, they would swell the code, and the time to compile it."""
_LINES = {
    **{name: f"{name}_({'{}, {}' if count == 2 else '{}'})" for name, count in _CALLED.items()},
    **{name: name + "({})" for name in ("sqrt", "fabs", "floor")},
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "neg": "-{}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "lt": "{} < {}",
    "ne": "{} != {}",
    "select": "{} ? {} : {}",
}
_SINGLE_LINES = {
    **_LINES,
    **{name: name + "f({})" for name in ("sqrt", "fabs", "floor")},
    "sin": "__sinf({})",
    "cos": "__cosf({})",
    "atan2": "atan2f({}, {})",
    "min": "fminf({}, {})",
    "max": "fmaxf({}, {})",
}


class CudaKernel(Kernel):
    """A `Kernel` on tensors, in torch's current stream, and so in its CUDA graphs too."""

    def __init__(self, name: str, traced: Callable[[], Program], device: torch.device) -> None:
        self._device = device
        self._architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(device))
        super().__init__(name, traced, f"{self._architecture}{torch.version.cuda}".encode())

    def _check(self, name: str, reference: Reference, is_single: bool) -> None:
        outputs = self(*(torch.tensor(x, device=self._device) for x in reference.inputs))
        reference.check(name, [x.cpu().numpy() for x in outputs], is_single)

    def _load(self) -> None:
        library = _checked(driver.cuLibraryLoadData(self._code, [], [], 0, [], [], 0))
        self._kernel = _checked(driver.cuLibraryGetKernel(library, b"run"))

    def _compile(self, program: Program) -> bytes:
        return cubin(program, self._architecture)

    def _empty(self, shape: tuple[int, ...]) -> Tensor:
        return torch.empty(shape, dtype=torch.float64, device=self._device)

    def _run(self, buffers: list[Tensor], frames: int, streams: int) -> None:
        buffers = [buffer.double().contiguous() for buffer in buffers]
        values = (frames, streams, *(buffer.data_ptr() for buffer in buffers))
        arguments = values, (ctypes.c_int64,) * len(values)
        shape = math.ceil(streams / _THREADS), 1, 1, _THREADS, 1, 1
        with torch.cuda.device(self._device):
            stream = torch.cuda.current_stream().cuda_stream
            _checked(driver.cuLaunchKernel(self._kernel, *shape, 0, stream, arguments, 0))


def cubin(program: Program, architecture: str) -> bytes:
    """The program's machine code for an `architecture` such as "sm_90"."""
    options = [f"-arch={architecture}".encode(), b"--prec-div=false", b"--prec-sqrt=false"]
    unit = _checked(nvrtc.nvrtcCreateProgram(_source(program).encode(), b"run.cu", 0, [], []))
    _checked(nvrtc.nvrtcCompileProgram(unit, len(options), options))
    code = b" " * _checked(nvrtc.nvrtcGetCUBINSize(unit))
    _checked(nvrtc.nvrtcGetCUBIN(unit, code))
    return code


def _checked(result: tuple) -> Any:
    if result[0]:
        raise RuntimeError(f"CUDA failed with {result[0]!r}")
    return result[-1]


def _source(program: Program) -> str:
    rows = program.signature.buffers()
    parameters = "".join(f", double* __restrict__ all{buffer}" for buffer, _, _ in rows)
    lines = [
        *(
            f"__noinline__ __device__ double {name}_(double x{', double y' * (count - 1)})"
            f" {{ return {name}(x{', y' * (count - 1)}); }}"
            for name, count in _CALLED.items()
        ),
        f'extern "C" __global__ void run(long frames, long streams{parameters}) {{',
        "long stream = (long) blockIdx.x * blockDim.x + threadIdx.x;",
        "if (stream >= streams) return;",
        "for (long row = stream; row < frames * streams; row += streams) {",
        f"{'float' if program.is_single else 'double'} b{SCRATCH}[{program.scratch + 1}];",
        *(f"double* b{b} = all{b} + {at} * {n};" for b, at, n in rows),
    ]
    for block in program.blocks:
        lines += [
            f"while (b{SCRATCH}[0] > 0) {{" if block.repeats else "{",
            *_block(block, program.is_single),
            "}",
        ]
    return "\n".join([*lines, "}}"])


def _block(block: Block, is_single: bool) -> list[str]:
    """In single precision, a sum or difference with an input stays float64. So a function keeps
    far positions exact by first taking away an origin, and adding it back at the end."""
    inputs = {i for i, line in enumerate(block.lines) if line[0] == "load" and line[1] != SCRATCH}

    def text(operand: Operand, is_wide: bool) -> str:
        if isinstance(operand, int):
            return f"v{operand}" if is_wide else f"(float) v{operand}"
        return f"({operand!r})" if is_wide else f"({_float32_toward_zero(operand)!r}f)"

    lines = []
    for index, (name, *operands) in enumerate(block.lines):
        takes_input = any(isinstance(x, int) and x in inputs for x in operands)
        is_wide = not is_single or (name in ("add", "sub") and takes_input)
        if name == "load":
            lines.append("auto v{} = b{}[{}];".format(index, *operands))
        else:
            value = (_LINES if is_wide else _SINGLE_LINES)[name].format(
                *(text(x, is_wide) for x in operands)
            )
            lines.append(f"{'double' if is_wide else 'float'} v{index} = {value};")
    return lines + [f"b{buffer}[{at}] = {text(value, True)};" for buffer, at, value in block.stores]


def _float32_toward_zero(value: float) -> float:
    """Rounding toward zero keeps a joint limit from being exceeded."""
    near = np.float32(value)
    return float(near if abs(float(near)) <= abs(value) else np.nextafter(near, np.float32(0)))
