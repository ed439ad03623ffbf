"""The network: residual blocks, each with a gated linear recurrence in continuous time.

A cell follows its input at a rate in 1/s that the input sets, so one model serves any frame rate.
The recurrence is linear in the state, so a whole recording goes through in one parallel scan.
"""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from humanik_ros.body.tracker.history import History


def decay_factor(log_rate: Tensor, log_hertz: Tensor) -> Tensor:
    """1 / (1 + rate dt): a low-pass filter's decay, from the logs of its rate and of 1 / dt."""
    return torch.sigmoid(log_hertz - log_rate.clamp(min=-6))


class RecurrentBlock(nn.Module):
    """Updates its cells, then applies a residual MLP to its input and the cells together."""

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.write = nn.Linear(width, 2 * cells)
        self.expand = nn.Linear(width + cells, width + cells)
        self.dropout = nn.Dropout(0.1)
        self.contract = nn.Linear(width + cells, width)
        with torch.no_grad():
            self.write.bias[cells:] = torch.linspace(-1.5, 3.5, cells)

    def forward(self, state: Tensor, log_hertz: Tensor, history: History) -> Tensor:
        present = self.norm(state)
        inputs, log_rate = self.write(present).float().chunk(2, dim=-1)
        past = history.lowpass(inputs, decay_factor(log_rate, log_hertz))
        hidden = functional.silu(self.expand(torch.cat([present, past], -1)))
        return state + self.contract(self.dropout(hidden))


class Network(nn.Module):
    """Features (..., `inputs`) to (..., `outputs`), `dt` (..., 1) seconds later."""

    def __init__(self, inputs: int, outputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.read = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(RecurrentBlock(width, width // 2) for _ in range(depth))
        self.answer = nn.Linear(width, outputs)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.bias)

    def forward(self, features: Tensor, dt: Tensor, history: History) -> Tensor:
        features, log_hertz = (features.float() / 3).tanh() * 5, -dt.log().float()
        # Training is much faster in bfloat16. The last layer's rounding would show as jitter.
        device = features.device.type
        with torch.autocast(device, torch.bfloat16) if self.training else nullcontext():
            state = self.read(features).float()
            for block in self.blocks:
                state = block(state, log_hertz, history)
        return (self.answer(state) * 0.25).to(dt.dtype)
