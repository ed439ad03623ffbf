"""`humanik solve` and `retarget`, start-up, reading and writing included, at two sizes.

make bench NAME=files ARGS="--minutes 60"
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from people import script
from recordings import COLUMNS, pose_messages, write_bag

from benchmarks.report import table
from humanik_ros.motion.csv.tables import write_table
from humanik_ros.motion.scripted import DURATION

RATE = 60
CLIPS = 64

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Run(NamedTuple):
    """One command's cost. `megabytes` is the peak of its largest process."""

    frames: int
    seconds: float
    megabytes: float


def run(frames: int, *arguments: object) -> Run:
    """Time `humanik` with `arguments`."""
    command = [sys.executable, "-m", "humanik_ros.cli.main", *map(str, arguments), "--overwrite"]
    began = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _MEASURE, *command])
    return Run(frames, time.perf_counter() - began, int(peak) / 1000)


def write_csv(path: Path, loops: int) -> int:
    """Write the scripted operator, `loops` times over, and return the number of frames."""
    times, poses = script(rate=RATE)
    rows = (np.c_[times + loop * DURATION, poses.reshape(-1, 21)] for loop in range(loops))
    write_table(path, COLUMNS, rows)
    return loops * len(times)


def measure(folder: Path, loops: int, only: str) -> dict[str, Run]:
    """Each command whose name holds `only`, on that many `loops` of the script."""
    frames, found = write_csv(folder / "in.csv", loops), {}

    def make(ending: str) -> Path:
        path = folder / f"in.{ending}"
        if ending in ("bvh", "npz") and not path.exists():
            run(frames, "solve", folder / "in.csv", "-o", path)
        elif not path.exists():
            messages = pose_messages(*script(loops * DURATION, RATE, start=1.0))
            write_bag(path, messages, "mcap" if ending == "mcap" else "sqlite3")
        return path

    pairs = [("csv", out) for out in ("bvh", "npz", "csv", "mcap", "db3")]
    for given, out in [*pairs, *((given, "bvh") for given in ("bvh", "npz", "mcap", "db3"))]:
        if only in (name := f"solve, {given} to {out}"):
            found[name] = run(frames, "solve", make(given), "-o", folder / f"out.{out}")
            (folder / f"out.{out}").unlink()
    if only in (name := "retarget, csv to csv, G1"):
        found[name] = run(frames, "retarget", make("csv"), "-o", folder / "robot.csv")
    if only in (name := f"solve, {CLIPS} files, csv to bvh, one core"):
        (clips := folder / "clips").mkdir()
        count = sum(write_csv(clips / f"{n}.csv", max(loops // 4, 1)) for n in range(CLIPS))
        found[name] = run(count, "solve", clips, "-o", folder / "solved", "--jobs", 1)
    return found


def main(minutes: float = 2.0, only: str = "", peer: float = 0.0) -> None:
    """Print the table for recordings of MINUTES at 60 Hz, and ten times that.

    PEER is the microseconds a frame that the ratio is taken against.
    """
    loops, sizes = max(round(60 * minutes / DURATION), 1), []
    # The first round is not counted: it may have to export the model and compile the kernels.
    for count in (1, loops, 10 * loops):
        with tempfile.TemporaryDirectory() as folder:
            sizes.append(measure(Path(folder), count, only))
    rows = {}
    for (name, small), large in zip(sizes[1].items(), sizes[2].values(), strict=True):
        rows[name] = {
            "frames": small.frames,
            "s": small.seconds,
            "s at 10x": large.seconds,
            "us a frame at 10x": 1e6 * large.seconds / large.frames,
            "ratio": peer * large.frames / (1e6 * large.seconds),
            "MB": round(small.megabytes),
            "MB at 10x": round(large.megabytes),
        }
    table("Command", rows)


if __name__ == "__main__":
    typer.run(main)
