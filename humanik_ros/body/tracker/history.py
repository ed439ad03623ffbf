"""The tracker's recurrent state: first-order low-pass filters, and values from the last frame."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class History:
    """The state across one frame.

    The n-th call of `lowpass` or `replace` reads `before[n]`, and writes `after[n]`.
    """

    def __init__(self, before: Sequence[Tensor] = ()) -> None:
        self.before = before
        self.after: list[Tensor] = []

    def lowpass(self, target: Tensor, decay: Tensor) -> Tensor:
        """y[t] = decay y[t - 1] + (1 - decay) target."""
        self.after.append(target.addcmul(decay, self.recall(target) - target))
        return self.after[-1]

    def replace(self, value: Tensor, unless: Tensor | None = None) -> Tensor:
        """Remember `value`, except where `unless` is one, and return what was remembered."""
        before = self.recall(value)
        self.after.append(value if unless is None else torch.where(unless > 0, before, value))
        return before

    def recall(self, like: Tensor) -> Tensor:
        """What the next `lowpass` or `replace` will read: at first, zeros shaped as `like`."""
        return self.before[len(self.after)] if self.before else torch.zeros_like(like)


class ScanHistory(History):
    """A `History` across many frames at once, which run along the first axis.

    A frame with a one in `superseded` (T, ..., 1) gets its output, but leaves the state as it was.
    """

    def __init__(self, before: Sequence[Tensor] = (), superseded: Tensor | None = None) -> None:
        super().__init__(before)
        self.superseded = superseded

    def lowpass(self, target: Tensor, decay: Tensor) -> Tensor:
        start = self.recall((target[0] * decay[0]).detach())
        if self.superseded is None:
            return self._scan(start, target, decay)
        values = self._scan(start, target, decay.maximum(self.superseded))
        return values + self.superseded * (1 - decay) * (target - values)

    def _scan(self, start: Tensor, target: Tensor, decay: Tensor) -> Tensor:
        values = _Recurrence.apply(*torch.broadcast_tensors((1 - decay) * target, decay), start)
        self.after.append(values[-1])
        return values


class _Recurrence(torch.autograd.Function):
    """values[t] = inputs[t] + decay[t] values[t - 1]. Its gradient is the same, run backwards."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, decay: Tensor, start: Tensor) -> Tensor:
        values = _accumulate(torch.cat([inputs[:1].addcmul(decay[:1], start), inputs[1:]]), decay)
        ctx.save_for_backward(values, decay, start)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, decay, start = ctx.saved_tensors
        adjoint = _accumulate(gradient.flip(0), decay.flip(0).roll(1, 0)).flip(0)
        return adjoint, adjoint * torch.cat([start[None], values[:-1]]), adjoint[0] * decay[0]


def _accumulate(inputs: Tensor, decay: Tensor) -> Tensor:
    """The recurrence from zero, as a parallel scan: the odd frames first, then the even ones."""
    if len(inputs) == 1:
        return inputs
    if len(inputs) % 2:
        values = _accumulate(inputs[:-1], decay[:-1])
        return torch.cat([values, inputs[-1:].addcmul(decay[-1:], values[-1:])])
    even, odd = inputs.unflatten(0, (-1, 2)).unbind(1)
    even_decay, odd_decay = decay.unflatten(0, (-1, 2)).unbind(1)
    odd = _accumulate(odd.addcmul(odd_decay, even), odd_decay * even_decay)
    even = even.addcmul(even_decay, torch.cat([torch.zeros_like(odd[:1]), odd[:-1]]))
    return torch.stack([even, odd], dim=1).flatten(0, 1)
