"""What the pose editor is compared with."""

from functools import cache

import torch
from torch import Tensor, nn

from humanik_ros.compiling.tensors import Function, load_kernel
from humanik_ros.compiling.tracing import trace
from humanik_ros.editing.example import stage_inputs
from humanik_ros.editing.ik import Finisher, Holds
from humanik_ros.editing.model import FEATURES, EditorModel
from humanik_ros.editing.network import LEVELS, SkeletalNetwork
from humanik_ros.editing.problem import Goals, Pose
from humanik_ros.editing.stages import Stages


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
        self.norm = nn.LayerNorm(width)
        self.answer = nn.Linear(width, 22 * 9)
        for last in (self.answer, *(block[-1] for block in self.blocks)):
            nn.init.zeros_(last.weight)

    def forward(self, features: Tensor, controls: Tensor, cut: Tensor) -> tuple[Tensor, Tensor]:
        state = self.read(torch.cat([features, controls, cut[..., None]], -1).flatten(1)).float()
        for block in self.blocks:
            state = state + block(state)
        return self.answer(self.norm(state)).float().unflatten(1, (22, 9)).split([3, 6], dim=-1)


def variant(name: str) -> EditorModel:
    """An untrained editor, whose network is "skeletal", "one resolution" or "mlp"."""
    if name == "one resolution":
        return EditorModel(SkeletalNetwork(FEATURES, (216,), (0,) * len(LEVELS)))
    return EditorModel(Perceptron() if name == "mlp" else None)


def least_squares(base: Pose, offsets: Tensor, wishes: Goals) -> Pose:
    """Damped least-squares IK from `base`: the editor's own last stage, with its limits, its floor
    and its weights, but with no network, no swivel solver and no pins."""
    return Pose(*_least_squares()(offsets, *base, *wishes))


@cache
def _least_squares() -> Function:
    finisher, stages = Finisher(), Stages()

    def solve(offsets: Tensor, *given: Tensor) -> Pose:
        wishes, none = Goals(*given[3:]), 0 * offsets
        freedom = stages.holder.freedom.expand(*offsets.shape[:-2], -1, -1)
        floors = none[..., :1] + 1e-4
        holds = Holds(
            none, 0 * wishes.rotations, none[..., :1], none[..., :2], floors, freedom, 0 * freedom
        )
        return finisher(Pose(*given[:3]), offsets, wishes, holds)

    edit = stages._unpacked(*stage_inputs()[0])
    example = edit.offsets, *edit.base, *edit.wishes
    return load_kernel("least squares", lambda: trace(solve, example), edit.offsets.device)
