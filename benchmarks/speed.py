"""Every feature beside its peer, through Python, the command line and topics, in one run.

make bench [ARGS="live_step recordings commands editor arm tick topics"]
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from people import SKELETON, J, bvh_text, script, scripted_motion
from robots import Bench

from benchmarks import editor_peers, files, peers
from benchmarks.baseline import WINDOW, Baseline
from benchmarks.editing import as_tensors
from benchmarks.report import table
from benchmarks.timing import compared, in_turns
from humanik_ros import BatchTracker, BodyTracker, Handle, PoseEditor
from humanik_ros.learning.editor_metrics import sample_cases

_KICK = "handles: [{joint: right_ankle, keys: [{time: 2, offset: [0.35, 0, 0.45]}]}]"


@torch.inference_mode()
def live_step() -> None:
    """`BodyTracker.step` against the baseline's network alone."""
    (times, poses), tracker = script(), BodyTracker(SKELETON)
    network, window = Baseline().eval(), torch.randn(1, WINDOW, 54)
    calls = {
        "BodyTracker.step": lambda i: tracker.step(times[i], *poses[i]),
        "baseline network": lambda i: network(window),
    }
    table("One frame", compared(in_turns(calls, len(times), block=300)))


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The median time of `call`."""
    return float(np.median(in_turns({"": lambda _: call()}, repeats + 1, block=1)[""])) / 1e6


@cache
@torch.inference_mode()
def baseline_frame() -> float:
    """Microseconds a frame for the baseline's network alone, at whichever batch suits it best."""
    network = Baseline().eval()
    batches = [torch.randn(count, WINDOW, 54) for count in (4, 16, 64)]
    return 1e6 * min(
        seconds(lambda batch=batch: network(batch), 9) / len(batch) for batch in batches
    )


def recordings() -> None:
    """Whole recordings through Python."""

    def clips(count: int, length: float, skeleton: object = SKELETON) -> float:
        given = [script(length, start=0.37 * clip) for clip in range(count)]
        taken = seconds(
            lambda: [BodyTracker(skeleton).solve(t, *p.swapaxes(0, 1)) for t, p in given]
        )
        return 1e6 * taken / (count * len(given[0][0]))

    crowd = BatchTracker([SKELETON] * 256)
    poses = torch.tensor(script(1)[1])[:, :, None].expand(-1, -1, 256, -1)
    costs = {
        "baseline network, batched": baseline_frame(),
        "solve, 64 clips of 20 s": clips(64, 20),
        "solve, 1 min": clips(1, 60),
        "solve, 10 min": clips(1, 600),
        "solve, 10 min, no size given": clips(1, 600, None),
        "BatchTracker.step, 256 bodies": 1e6
        * seconds(lambda: [crowd.step(i / 60, *frame) for i, frame in enumerate(poses)])
        / (256 * len(poses)),
    }
    table(
        "At 60 Hz", {n: {"us a frame": c, "ratio": baseline_frame() / c} for n, c in costs.items()}
    )


def commands() -> None:
    """The command line, with its start, reading and writing."""

    def command(*arguments: object) -> dict[str, float]:
        line = [sys.executable, "-m", "humanik_ros.cli.main", *map(str, arguments)]
        return {"s": seconds(lambda: subprocess.run(line, capture_output=True, check=True), 1)}

    rows, text = {"humanik --help": command("--help")}, bvh_text(scripted_motion())
    with tempfile.TemporaryDirectory() as name:
        for minutes in (1, 10):
            for clip in range(2 * minutes):
                Path(name, f"{clip}.bvh").write_text(text)
            rows[f"humanik evaluate, {minutes} min"] = command("evaluate", name)
        (edits := Path(name, "kick.yaml")).write_text(_KICK)
        paths = Path(name, "0.bvh"), edits, "-o", Path(name, "out.bvh")
        rows["humanik edit, a kick in 30 s"] = command("edit", *paths, "--overwrite")
    table("Command", rows)
    files.main(peer=baseline_frame())


def editor() -> None:
    """One edit, beside damped least squares alone, which is the editor's own last stage."""
    editing, cases = PoseEditor(), sample_cases([scripted_motion()] * 30)
    solver, problems = editor_peers.least_squares, [as_tensors([case], "global") for case in cases]
    places = [case.base.positions[J["left_wrist"]] for case in cases]
    near, far = (
        [[Handle("left_wrist", place + shift)] for place in places]
        for shift in ((0, 0.1, 0), (0, 2, 0))
    )
    frozen = "place_freeze", ["left_ankle", "right_ankle"]
    calls = {
        "a hand by 10 cm": lambda i: editing.edit(cases[i].base, near[i]),
        "1 to 20 handles": lambda i: editing.edit_many([cases[i].base], [cases[i].handles]),
        "a hand out of reach": lambda i: editing.edit_many([cases[i].base], [far[i]], *frozen),
        "least squares, 1 to 20 handles": lambda i: solver(*problems[i]),
    }
    table("One edit", compared(in_turns(calls, len(cases))))


def arm() -> None:
    """`Arm.solve` against other IK libraries."""
    peers.main()


def tick() -> None:
    """`Session.tick` with every group engaged: mapping, IK, collision and the supervisor."""
    rows = {}
    for name in ("g1", "talos", "panda"):
        bench = Bench(name).press()
        bench.run(12)
        times = bench.durations
        assert bench.phases() == {"engaged"}
        rows[name] = {"median, us": np.median(times), "p99, us": np.percentile(times, 99)}
    table("One tick", rows)


def topics() -> None:
    """The nodes. `make bench NAME=topics` adds the ten-minute run and the faults."""
    parts = ["latency", "flood", "outputs", "start"]
    subprocess.run([sys.executable, "-m", "benchmarks.topics", *parts], check=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {f.__name__: f for f in (live_step, recordings, commands, editor, arm, tick, topics)}
    for name in sys.argv[1:] or parts:
        parts[name]()
