"""`humanik solve`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from humanik_ros.cli.options import Shared, with_shared_options
from humanik_ros.errors import HumanikError

if TYPE_CHECKING:
    from humanik_ros.cli.batch import Job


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
    from humanik_ros.cli.batch import run_batch
    from humanik_ros.motion.formats import FORMATS

    if rate and not 5 <= rate <= 2000:
        raise HumanikError(f"--rate must be 5 to 2000 frames a second, not {rate:g}")
    run_batch(options, partial(_solve, rate), kind, FORMATS, "Solving")


def _solve(rate: float, job: "Job") -> str:
    from humanik_ros.motion.writing import write_solved

    solved = write_solved(job.recording, job.tracker, job.output, job.kind, rate, job.progress)
    pace = f" at {solved.rate:g} Hz" if solved.rate else ""
    return f"{solved.frames} frames{pace}, of a person {solved.skeleton.height:.2f} m tall"
