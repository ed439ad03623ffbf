"""`humanik train`."""

import os
from contextlib import nullcontext
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from humanik_ros.errors import HumanikError
from humanik_ros.files import reserved, staged


class Model(str, Enum):
    """The two networks."""

    tracker = "tracker"
    editor = "editor"


def train(
    folder: Annotated[Path, Argument(help="A folder of BVH or AMASS files.")],
    model: Annotated[Model, Option(case_sensitive=False)] = Model.tracker,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The weights; by default MODEL.safetensors.")
    ] = None,
    steps: Annotated[int, Option(min=1)] = 13000,
    batch: Annotated[
        int, Option(min=0, help="Frames or edits in each process's step; 0 suits the device.")
    ] = 0,
    start: Annotated[
        Path | None, Option(help="Weights to go on from, in place of random ones.")
    ] = None,
    learning_rate: Annotated[float, Option(min=0, help="A third of this suits --start.")] = 1.8e-3,
    seed: Annotated[int, Option(min=0)] = 0,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N; by default cuda, if present.")] = "",
) -> None:
    """Train the body tracker or the pose editor, alone or under torchrun.

    The same command resumes a run that was stopped.
    """
    import torch

    from humanik_ros.body.tracker.weights import checked_device
    from humanik_ros.learning.corpus import Corpus
    from humanik_ros.learning.tasks import TASKS
    from humanik_ros.learning.training import TrainConfig, fit, process_group, rank
    from humanik_ros.motion.reading import read_folder

    output = output or Path(f"{model.value}.safetensors")
    checkpoint = output.with_suffix(".checkpoint")
    if output.suffix != ".safetensors":
        raise HumanikError(f"the output must end in .safetensors, unlike {output}")
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    local_rank = os.environ.get("LOCAL_RANK", 0)
    place = checked_device(f"cuda:{local_rank}" if device == "cuda" else device)

    # Two runs would write over each other's checkpoints, and then weights.
    with nullcontext() if rank() else reserved(output):
        is_resumed = output.exists()
        if is_resumed and (
            not checkpoint.exists() or (start and start.exists() and start.samefile(output))
        ):
            raise HumanikError(f"{output} exists; remove it or choose another --output")
        task = TASKS[model.value]
        torch.manual_seed(seed)
        learner = task.load(start) if start else task.new()
        learner.requires_grad_().to(place, torch.float32)
        corpus = Corpus.of(read_folder(folder, "Reading"), place)
        loss = task.loss(learner, corpus, batch or task.batches[place.type])
        with process_group(place):
            fit(learner, loss, TrainConfig(steps, seed, learning_rate), checkpoint)
        if not rank():
            with staged(output, overwrite=is_resumed) as partial:
                task.save(learner, partial)
            print(f"Wrote {output}")
