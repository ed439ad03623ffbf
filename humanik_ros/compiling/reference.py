"""What torch computes for an example. Compiled code must reproduce it before it is cached."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Floats

FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-6, 2e-3
"""Relative to 1 + |value| + the output's median |value|. Rounding causes far less."""


class Reference(NamedTuple):
    """A function's `inputs`, and its `outputs` in torch."""

    inputs: list[Floats]
    outputs: list[Floats]
    tolerance: float

    @classmethod
    def of(cls, function: Callable, example: Sequence[Any], tolerance: float) -> "Reference":
        """Run `function` on the tensors of `example`."""
        import torch

        # The caller's settings may let autocast or oneDNN multiply in bfloat16.
        no_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
        with torch.no_grad(), torch.autocast("cpu", enabled=False), no_onednn:
            outputs = [x.numpy(force=True) for x in function(*example)]
        return cls([x.numpy(force=True) for x in example], outputs, tolerance)

    def check(self, name: str, outputs: Sequence[Floats], is_single: bool = False) -> None:
        """Raise unless `outputs` match wherever torch's are finite.

        `is_single` means that a solver ran in float32. It can take another branch than torch in a
        few rows, so then the median row counts.
        """
        for index, (actual, expected) in enumerate(zip(outputs, self.outputs, strict=True)):
            error, is_finite = np.inf, np.isfinite(expected)
            if actual.shape == expected.shape:
                expected = np.where(is_finite, expected, 0.0)
                scale = 1 + abs(expected) + np.median(abs(expected))
                errors = np.where(is_finite, abs(actual - expected) / scale, 0)
                rows = np.nan_to_num(errors, nan=np.inf).reshape(len(errors), -1).max(1)
                error = np.median(rows) if is_single else rows.max()
            if error > (FLOAT32_TOLERANCE if is_single else self.tolerance):
                raise RuntimeError(
                    f"{name} was compiled wrongly: output {index} differs from torch's by "
                    f"{error:.2g} of its size. This is a bug in humanik_ros or in a compiler."
                )
