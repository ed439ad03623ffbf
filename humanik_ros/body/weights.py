"""Trained weights on disk: a safetensors file, with the network's size in its metadata."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from humanik_ros.body.model import BodyModel
from humanik_ros.errors import HumanikError
from humanik_ros.files import write_atomically

FORMAT = "humanik tracker 1"


def save_model(model: BodyModel, path: Path) -> None:
    """Write the network in half precision, which costs no measurable accuracy."""
    network = model.network
    size = {"width": str(network.read.out_features), "depth": str(len(network.blocks))}
    tensors = {name: value.half().cpu() for name, value in network.state_dict().items()}
    write_atomically(path, save(tensors, {"format": FORMAT, **size}))


def load_model(path: Path, device: str = "cpu") -> BodyModel:
    """The model ready to run: its geometry in float64 and its network in float32."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise HumanikError(f"{path} is not a readable safetensors file: {error}") from None
    if metadata.get("format") != FORMAT:
        raise HumanikError(f"{path} has the format {metadata.get('format')!r}, not {FORMAT!r}")
    with torch.random.fork_rng([]):
        model = BodyModel(int(metadata["width"]), int(metadata["depth"]))
    model.network.load_state_dict(tensors)
    return model.to(checked_device(device)).eval().requires_grad_(False)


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
