"""What the pose editor is compared with."""

import torch
from torch import Tensor, nn

from humanik_ros.editing.model import FEATURES, EditorModel
from humanik_ros.editing.network import LEVELS, SkeletalNetwork


class Perceptron(nn.Module):
    """A plain residual MLP over all joints at once, with the skeletal network's inputs and size."""

    def __init__(self, width: int = 492, depth: int = 6) -> None:
        super().__init__()
        self.read = nn.Linear(22 * (FEATURES + 4), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, width + 64),
                nn.SiLU(),
                nn.Linear(width + 64, width),
            )
            for _ in range(depth)
        )
        self.answer = nn.Linear(width, 22 * 9)
        nn.init.zeros_(self.answer.weight)

    def forward(self, features: Tensor, controls: Tensor, cut: Tensor) -> tuple[Tensor, Tensor]:
        state = self.read(torch.cat([features, controls, cut[..., None]], -1).flatten(1)).float()
        for block in self.blocks:
            state = state + block(state)
        return self.answer(state).float().unflatten(1, (22, 9)).split([3, 6], dim=-1)


def variant(name: str) -> EditorModel:
    """An untrained editor, whose network is "skeletal", "one resolution" or "mlp"."""
    if name == "one resolution":
        return EditorModel(SkeletalNetwork(FEATURES, (216,), (0,) * len(LEVELS)))
    return EditorModel(Perceptron() if name == "mlp" else None)
