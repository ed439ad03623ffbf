"""The training loop: seeded, checkpointed and resumable, in one process or under torchrun."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, distributed, nn

from humanik_ros.errors import HumanikError
from humanik_ros.files import write_atomically
from humanik_ros.learning.cuda_graph import as_cuda_graph

_CHECKPOINT_STEPS = 500


@dataclass(frozen=True)
class TrainConfig:
    """What decides a run's result, besides the data and the batch's size."""

    steps: int
    seed: int = 0
    learning_rate: float = 1.8e-3

    def seed_at(self, step: int, process: int) -> int:
        """The seed of one process's batch."""
        return int(np.random.default_rng([self.seed, step, process]).integers(2**62))

    def rate_at(self, step: int) -> float:
        """The learning rate: it warms up, holds, and falls to zero over the last 70%."""
        return self.learning_rate * min((step + 1) / 100, 1.0, (1 - step / self.steps) / 0.7)


Loss = Callable[[], Tensor]
"""Draws a batch with torch's own generator, and returns the loss on that batch."""


def rank() -> int:
    """This process's number under torchrun. Number zero writes the files."""
    return int(os.environ.get("RANK", 0))


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun has started this one."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if "RANK" not in os.environ:
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def fit(model: nn.Module, loss: Loss, config: TrainConfig, checkpoint: Path) -> None:
    """Train `model` in place with a progress bar, carrying on from `checkpoint` if that exists.

    Each step is seeded by its number, so a resumed run ends as an unbroken one does. In a process
    group, each process draws its own batch, and the gradients are averaged.
    """
    optimizers = _optimizers(model)
    parts: dict[str, Any] = {"model": model, "muon": optimizers[0], "adam": optimizers[1]}
    done = _resume(checkpoint, config, parts)
    gradient = _one_gradient(model.train())

    def differentiate() -> Tensor:
        gradient.zero_()
        value = loss()
        value.backward()
        return value.detach()

    if gradient.is_cuda:
        differentiate = as_cuda_graph(differentiate)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, disable=rank() > 0) as progress:
        bar = progress.add_task("Training", total=config.steps, completed=done)
        for step in range(done, config.steps):
            torch.manual_seed(config.seed_at(step, rank()))
            value = differentiate()
            if distributed.is_initialized():
                distributed.all_reduce(gradient.div_(distributed.get_world_size()))
            # A batch whose gradient is not finite counts for nothing.
            gradient.div_(gradient.norm().clamp(min=1)).nan_to_num_(0)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = config.rate_at(step)
                optimizer.step()
            progress.advance(bar)
            if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == config.steps:
                progress.update(bar, description=f"Training, loss {value.item():.4f}")
                if not rank():
                    _save(checkpoint, config, step + 1, parts)
    model.eval()


def _one_gradient(model: nn.Module) -> Tensor:
    """A flat tensor that holds every parameter's gradient."""
    parameters = list(model.parameters())
    gradient = parameters[0].new_zeros(sum(p.numel() for p in parameters))
    for p, part in zip(parameters, gradient.split([p.numel() for p in parameters]), strict=True):
        p.grad = part.view_as(p)
    return gradient


def _optimizers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, and AdamW for the output layers (`answer`) and the rest."""
    matrices = [p for name, p in model.named_parameters() if p.ndim == 2 and "answer" not in name]
    others = [p for p in model.parameters() if not any(p is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, weight_decay=0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0),
    ]


def _save(checkpoint: Path, config: TrainConfig, done: int, parts: dict[str, Any]) -> None:
    content = io.BytesIO()
    state = {name: part.state_dict() for name, part in parts.items()}
    torch.save({"recipe": asdict(config), "step": done, **state}, content)
    write_atomically(checkpoint, content.getvalue())


def _resume(checkpoint: Path, config: TrainConfig, parts: dict[str, Any]) -> int:
    """The steps done so far. Other machines need not see the file: the first one passes it on."""
    content = [checkpoint.read_bytes() if not rank() and checkpoint.exists() else None]
    if distributed.is_initialized():
        distributed.broadcast_object_list(content)
    if content[0] is None:
        return 0
    try:
        saved = torch.load(io.BytesIO(content[0]), "cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    except Exception as error:
        raise HumanikError(f"{checkpoint} is not a checkpoint of this model: {error}") from None
    if saved["recipe"] != asdict(config):
        raise HumanikError(
            f"{checkpoint} belongs to a run with {saved['recipe']}; "
            "give those settings to resume it, or choose another output"
        )
    return int(saved["step"])
