"""What the pose editor is compared with."""

from functools import cache

import torch
from torch import Tensor, nn

from humanik_ros.compiling.tensors import Function, load_kernel
from humanik_ros.compiling.tracing import trace
from humanik_ros.editing.example import stage_inputs
from humanik_ros.editing.ik import Constraints, PoseIk
from humanik_ros.editing.model import FEATURES, EditorModel
from humanik_ros.editing.network import LEVELS, SkeletalNetwork
from humanik_ros.editing.problem import BodyPose, Goals
from humanik_ros.editing.stages import EditorStages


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


def least_squares(base: BodyPose, offsets: Tensor, goals: Goals) -> BodyPose:
    """Damped least-squares IK from `base`: the editor's own last stage, with its limits, its floor
    and its weights, but with no network, no swivel solver and no pins."""
    return BodyPose(*_least_squares()(offsets, *base, *goals))


@cache
def _least_squares() -> Function:
    ik, stages = PoseIk(), EditorStages()

    def solve(offsets: Tensor, *given: Tensor) -> BodyPose:
        goals, none = Goals(*given[3:]), 0 * offsets
        mobility = stages.constrain.mobility.expand(*offsets.shape[:-2], -1, -1)
        floors = none[..., :1] + 1e-4
        constraints = Constraints(
            none, 0 * goals.rotations, none[..., :1], none[..., :2], floors, mobility, 0 * mobility
        )
        return ik(BodyPose(*given[:3]), offsets, goals, constraints)

    edit = stages._unpacked(*stage_inputs()[0])
    example = edit.offsets, *edit.base, *edit.goals
    return load_kernel("least squares", lambda: trace(solve, example), edit.offsets.device)
