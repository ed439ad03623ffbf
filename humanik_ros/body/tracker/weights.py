"""Trained weights on disk: a safetensors file, with its format and size in the metadata."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.errors import HumanikError
from humanik_ros.files import write_atomically

FORMAT = "humanik tracker 1"


def write_weights(path: Path, network: nn.Module, metadata: dict[str, str]) -> None:
    """Write `network` in half precision, which costs no measurable accuracy."""
    tensors = {name: value.half().cpu() for name, value in network.state_dict().items()}
    write_atomically(path, save(tensors, metadata))


def read_weights(path: Path, expected: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata of a file in the format `expected`."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise HumanikError(f"{path} is not a readable safetensors file: {error}") from None
    if metadata.get("format") != expected:
        raise HumanikError(f"{path} has the format {metadata.get('format')!r}, not {expected!r}")
    return tensors, metadata


def save_model(model: BodyModel, path: Path) -> None:
    """Write the tracker's network."""
    network = model.network
    size = {"width": str(network.read.out_features), "depth": str(len(network.blocks))}
    write_weights(path, network, {"format": FORMAT, **size})


def load_model(path: Path) -> BodyModel:
    """The tracker, ready to run: its geometry in float64 and its network in float32."""
    tensors, metadata = read_weights(path, FORMAT)
    model = untrained_model(int(metadata["width"]), int(metadata["depth"]))
    model.network.load_state_dict(tensors)
    return model


def untrained_model(width: int = 8, depth: int = 1) -> BodyModel:
    """A model for its geometry, or to load weights into. It leaves torch's generator as it was."""
    with torch.random.fork_rng([]):
        return BodyModel(width, depth).eval().requires_grad_(False)


def checked_device(name: str) -> torch.device:
    """The torch device called `name`, if this machine has it."""
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise HumanikError(f"the device must be cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise HumanikError(
            f"the device {name} was asked for, but torch {torch.__version__} "
            f"finds {torch.cuda.device_count()} CUDA devices"
        )
    return torch.device(name)
