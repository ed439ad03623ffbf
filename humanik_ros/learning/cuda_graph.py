"""Running a training step as one CUDA graph. Launching its kernels one by one takes far longer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from humanik_ros.compiling.tensors import graphed


def as_cuda_graph(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """`step`, recorded once. See `graphed`."""
    with _SmallProducts():
        replay = graphed(lambda: [step()])
    return lambda: replay()[0]


class _SmallProducts(TorchDispatchMode):
    """cuBLAS gives each 3 x 3 product a whole tile. A few multiplications are many times faster."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.ops.aten.bmm.default or args[0].shape[2] > 4:
            return func(*args, **(kwargs or {}))
        columns, rows = args[0].split(1, dim=2), args[1].split(1, dim=1)
        product = columns[0] * rows[0]
        for column, row in zip(columns[1:], rows[1:], strict=True):
            product.addcmul_(column, row)
        return product.contiguous()
