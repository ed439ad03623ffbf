"""The training loop: seeded, checkpointed and resumable."""

import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, nn

from humanik_ros.errors import HumanikError
from humanik_ros.files import write_atomically

_CHECKPOINT_STEPS = 250


@dataclass(frozen=True)
class Recipe:
    """What decides a run's result, besides the data."""

    steps: int
    seed: int = 0
    learning_rate: float = 1.8e-3

    def rate_at(self, step: int) -> float:
        """The learning rate: it warms up, holds, and falls to zero over the last 70%."""
        return self.learning_rate * min((step + 1) / 100, 1.0, (1 - step / self.steps) / 0.7)


Loss = Callable[[np.random.Generator], Tensor]
"""Draws a batch with the generator that it is given, and returns the loss on that batch."""


def fit(model: nn.Module, loss: Loss, recipe: Recipe, checkpoint: Path) -> None:
    """Train `model` in place with a progress bar, carrying on from `checkpoint` if that exists.

    Each step draws from a generator seeded by its number, so a resumed run ends exactly as an
    unbroken one does.
    """
    optimizers = _optimizers(model)
    parts: dict[str, Any] = {"model": model, "muon": optimizers[0], "adam": optimizers[1]}
    done = _resume(checkpoint, recipe, parts)
    model.train()
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        bar = progress.add_task("Training", total=recipe.steps, completed=done)
        for step in range(done, recipe.steps):
            model.zero_grad()
            value = loss(np.random.default_rng([recipe.seed, step]))
            value.backward()
            if nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                for optimizer in optimizers:
                    optimizer.param_groups[0]["lr"] = recipe.rate_at(step)
                    optimizer.step()
            if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == recipe.steps:
                _save(checkpoint, recipe, step + 1, parts)
            progress.update(bar, advance=1, description=f"Training, loss {value.item():.4f}")
    model.eval()


def _save(checkpoint: Path, recipe: Recipe, done: int, parts: dict[str, Any]) -> None:
    content = io.BytesIO()
    state = {name: part.state_dict() for name, part in parts.items()}
    torch.save({"recipe": asdict(recipe), "step": done, **state}, content)
    write_atomically(checkpoint, content.getvalue())


def _optimizers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and AdamW for the rest."""
    matrices = [p for name, p in model.named_parameters() if p.ndim == 2 and "answer" not in name]
    others = [p for p in model.parameters() if not any(p is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0),
    ]


def _resume(checkpoint: Path, recipe: Recipe, parts: dict[str, Any]) -> int:
    if not checkpoint.exists():
        return 0
    try:
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    except Exception as error:
        raise HumanikError(f"{checkpoint} is not a checkpoint of this model: {error}") from None
    if saved["recipe"] != asdict(recipe):
        raise HumanikError(
            f"{checkpoint} belongs to a run with {saved['recipe']}; "
            "give those settings to resume it, or choose another output"
        )
    return int(saved["step"])
