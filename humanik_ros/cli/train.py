"""`humanik train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from humanik_ros.errors import HumanikError


def train(
    folder: Annotated[Path, Argument(help="A folder of BVH files.")],
    output: Annotated[Path, Option("--output", "-o", help="The weights to write.")] = Path(
        "tracker.safetensors"
    ),
    steps: Annotated[int, Option(min=1, help="Each takes about 0.25 s on one core.")] = 13000,
    start: Annotated[
        Path | None, Option(help="Weights to go on from, in place of random ones.")
    ] = None,
    learning_rate: Annotated[float, Option(min=0, help="A third of this suits --start.")] = 1.8e-3,
    seed: Annotated[int, Option(min=0)] = 0,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu",
) -> None:
    """Train the body tracker. The same command resumes a run that was stopped."""
    import torch

    from humanik_ros.body.model import BodyModel
    from humanik_ros.body.weights import checked_device, load_model, save_model
    from humanik_ros.learning.corpus import Corpus
    from humanik_ros.learning.losses import tracker_loss
    from humanik_ros.learning.training import Recipe, fit

    checkpoint = output.with_suffix(".checkpoint")
    if output.suffix != ".safetensors":
        raise HumanikError(f"the output must end in .safetensors, unlike {output}")
    if output.exists() and (
        not checkpoint.exists() or (start and start.exists() and start.samefile(output))
    ):
        raise HumanikError(f"{output} exists; remove it or choose another --output")
    torch.manual_seed(seed)
    model = (
        (load_model(start) if start else BodyModel())
        .requires_grad_()
        .float()
        .to(checked_device(device))
    )
    fit(
        model,
        tracker_loss(model, Corpus.read(folder)),
        Recipe(steps, seed, learning_rate),
        checkpoint,
    )
    save_model(model, output)
    print(f"Wrote {output}")
