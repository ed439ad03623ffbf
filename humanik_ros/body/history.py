"""The tracker's only way to remember: values that follow a target, at a rate it chooses."""

from collections.abc import Sequence

import torch
from torch import Tensor


class History:
    """Carries remembered values across one frame.

    The n-th call of `follow` gets the n-th value of `before`, and leaves its own in `after`.
    """

    def __init__(self, before: Sequence[Tensor] = ()) -> None:
        self.before = before
        self.after: list[Tensor] = []

    def follow(self, target: Tensor, keep: Tensor) -> Tensor:
        """Keep the share `keep` of what was remembered, and take the rest from `target`."""
        self.after.append(target + keep * (self._recall(target) - target))
        return self.after[-1]

    def _recall(self, like: Tensor) -> Tensor:
        return self.before[len(self.after)] if self.before else torch.zeros_like(like)


class Timeline(History):
    """A `History` across many frames at once, which run along the first axis.

    A frame marked in `superseded` (T, ...) is answered but not remembered.
    """

    def __init__(self, before: Sequence[Tensor] = (), superseded: Tensor | None = None) -> None:
        super().__init__(before)
        self.superseded = superseded

    def follow(self, target: Tensor, keep: Tensor) -> Tensor:
        start = self._recall((target[0] * keep[0]).detach())
        if self.superseded is None:
            return self._scan(start, target, keep)
        skip = self.superseded.reshape(
            *self.superseded.shape, *[1] * (target.ndim - self.superseded.ndim)
        )
        values = self._scan(start, target, torch.where(skip, 1.0, keep))
        return torch.where(skip, target + keep * (values - target), values)

    def _scan(self, value: Tensor, target: Tensor, keep: Tensor) -> Tensor:
        values = []
        for fresh, kept in zip((1 - keep) * target, keep, strict=True):
            value = torch.addcmul(fresh, kept, value)
            values.append(value)
        self.after.append(value)
        return torch.stack(values)
