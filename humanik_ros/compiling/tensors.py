"""Kernels for torch tensors, on whichever device those are."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from humanik_ros.compiling.cpu import CpuKernel
from humanik_ros.compiling.program import Program
from humanik_ros.errors import HumanikError

Function = Callable[..., Sequence[Tensor]]


def load_kernel(name: str, traced: Callable[[], Program], device: torch.device) -> Function:
    """The `Kernel` of a program. No gradient flows through it."""
    if device.type == "cuda":
        try:
            from humanik_ros.compiling.cuda import CudaKernel
        except ModuleNotFoundError as error:
            raise HumanikError(
                f"CUDA needs cuda-bindings, which torch {torch.__version__} did not bring; "
                "install the one for torch's version of CUDA"
            ) from error
        return CudaKernel(name, traced, device)
    kernel = CpuKernel(name, traced)
    return lambda *given: [*map(torch.from_numpy, kernel(*(x.numpy() for x in given)))]


def graphed(function: Function, *example: Tensor) -> Function:
    """`function` as one CUDA graph, for arguments like `example`. Each call overwrites the last
    one's results. It must keep its shapes, and read nothing back to the host."""
    arguments = [x.clone() for x in example]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function(*arguments)
    with torch.cuda.graph(graph, stream=stream):
        results = function(*arguments)

    def replay(*given: Tensor) -> Sequence[Tensor]:
        for argument, value in zip(arguments, given, strict=True):
            argument.copy_(value)
        graph.replay()
        return results

    return replay
