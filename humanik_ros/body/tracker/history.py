"""The tracker's only way to remember: values that follow a target, at a rate it chooses."""

from collections.abc import Sequence
from typing import Any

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
        self.after.append(target.addcmul(keep, self.recall(target) - target))
        return self.after[-1]

    def replace(self, value: Tensor, unless: Tensor | None = None) -> Tensor:
        """Remember `value`, except where `unless` is one, and return what was remembered."""
        before = self.recall(value)
        self.after.append(value if unless is None else torch.where(unless > 0, before, value))
        return before

    def recall(self, like: Tensor) -> Tensor:
        """What the next `follow` or `replace` will find: at first, zeros in the shape of `like`."""
        return self.before[len(self.after)] if self.before else torch.zeros_like(like)


class Timeline(History):
    """A `History` across many frames at once, which run along the first axis.

    A frame with a one in `superseded` (T, ..., 1) is answered but not remembered.
    """

    def __init__(self, before: Sequence[Tensor] = (), superseded: Tensor | None = None) -> None:
        super().__init__(before)
        self.superseded = superseded

    def follow(self, target: Tensor, keep: Tensor) -> Tensor:
        start = self.recall((target[0] * keep[0]).detach())
        if self.superseded is None:
            return self._scan(start, target, keep)
        values = self._scan(start, target, keep.maximum(self.superseded))
        return values + self.superseded * (1 - keep) * (target - values)

    def _scan(self, start: Tensor, target: Tensor, keep: Tensor) -> Tensor:
        values = _Recurrence.apply(*torch.broadcast_tensors((1 - keep) * target, keep), start)
        self.after.append(values[-1])
        return values


class _Recurrence(torch.autograd.Function):
    """values[t] = fresh[t] + keep[t] * values[t - 1]. Its gradient is the same, run backwards."""

    @staticmethod
    def forward(ctx: Any, fresh: Tensor, keep: Tensor, start: Tensor) -> Tensor:
        values = _accumulate(torch.cat([fresh[:1].addcmul(keep[:1], start), fresh[1:]]), keep)
        ctx.save_for_backward(values, keep, start)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, keep, start = ctx.saved_tensors
        pull = _accumulate(gradient.flip(0), keep.flip(0).roll(1, 0)).flip(0)
        return pull, pull * torch.cat([start[None], values[:-1]]), pull[0] * keep[0]


def _accumulate(fresh: Tensor, keep: Tensor) -> Tensor:
    """The recurrence from zero, in log(T) passes: the odd frames first, then the even ones."""
    if len(fresh) == 1:
        return fresh
    if len(fresh) % 2:
        values = _accumulate(fresh[:-1], keep[:-1])
        return torch.cat([values, fresh[-1:].addcmul(keep[-1:], values[-1:])])
    (even, odd), (even_keep, odd_keep) = (x.unflatten(0, (-1, 2)).unbind(1) for x in (fresh, keep))
    odd = _accumulate(odd.addcmul(odd_keep, even), odd_keep * even_keep)
    even = even.addcmul(even_keep, torch.cat([torch.zeros_like(odd[:1]), odd[:-1]]))
    return torch.stack([even, odd], dim=1).flatten(0, 1)
