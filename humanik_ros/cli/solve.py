"""`humanik solve`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from humanik_ros.cli.options import Shared, with_shared_options
from humanik_ros.errors import HumanikError

if TYPE_CHECKING:
    from humanik_ros.body.tracker.body_tracker import BodyTracker
    from humanik_ros.cli.planning import Task
    from humanik_ros.motion.recording import Recording
    from humanik_ros.motion.writing import Progress


@with_shared_options
def solve(
    options: Shared,
    kind: Annotated[
        str,
        Option(
            "--format", help="bvh (the default), npz, csv, bag, mcap or db3.", show_default=False
        ),
    ] = "",
    rate: Annotated[float, Option(help="Frames a second; 0 keeps the recording's.")] = 0.0,
) -> None:
    """Find the whole body in recordings of a head and two hands."""
    from humanik_ros.cli.batch import Batch
    from humanik_ros.cli.planning import plan
    from humanik_ros.motion.formats import FORMATS

    if rate and not 5 <= rate <= 2000:
        raise HumanikError(f"--rate must be 5 to 2000 frames a second, not {rate:g}")
    setup = options.setup()
    tasks = plan(
        options.inputs, options.output, kind, FORMATS, options.overwrite, [options.skeleton_file]
    )
    Batch(partial(_solve, rate), setup, options.device, options.weights).run(
        tasks, options.jobs, "Solving"
    )


def _solve(
    rate: float, recording: "Recording", tracker: "BodyTracker", task: "Task", progress: "Progress"
) -> str:
    from humanik_ros.motion.writing import write_solved

    stream = write_solved(recording, tracker, task.output, task.kind, rate, progress)
    pace = f" at {stream.rate:g} Hz" if stream.rate else ""
    return f"{stream.frames} frames{pace}, of a person {stream.skeleton.height:.2f} m tall"
