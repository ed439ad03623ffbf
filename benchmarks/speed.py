"""Each feature beside its peer, on one thread, taking turns in one run: `make bench`."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from people import SKELETON, bvh_text, script, scripted_motion
from robots import Bench, smooth_path

from benchmarks import peers
from benchmarks.baseline import WINDOW, Baseline
from benchmarks.report import table
from humanik_ros import BodyTracker


def in_turns(
    calls: dict[str, Callable[[int], object]], count: int, block: int = 100
) -> dict[str, np.ndarray]:
    """Microseconds for each call of each function. They take turns, to see one load."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, count, block):
        for name, call in calls.items():
            for index in range(start, min(start + block, count)):
                began = time.perf_counter()
                call(index)
                times[name].append(1e6 * (time.perf_counter() - began))
    return {name: np.array(values[block:]) for name, values in times.items()}


def compared(times: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Each median and 99th percentile, and the median over the first one's."""
    ours = np.median(next(iter(times.values())))
    return {
        name: {
            "median, us": np.median(t),
            "p99, us": np.percentile(t, 99),
            "ratio": np.median(t) / ours,
        }
        for name, t in times.items()
    }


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


def recordings() -> None:
    """Whole recordings through Python and the command line, at two lengths."""
    rows = {}
    for minutes in (1, 10):
        times, poses = script(60 * minutes)
        BodyTracker(SKELETON).solve(times[:9], *poses[:9].swapaxes(0, 1))
        began = time.perf_counter()
        BodyTracker(SKELETON).solve(times, *poses.swapaxes(0, 1))
        rows[f"BodyTracker.solve, {minutes} min"] = {"s": time.perf_counter() - began}
        tracemalloc.start()
        BodyTracker(SKELETON).solve(times, *poses.swapaxes(0, 1))
        rows[f"BodyTracker.solve, {minutes} min"]["arrays, MB"] = (
            tracemalloc.get_traced_memory()[1] / 1e6
        )
        tracemalloc.stop()

    def command(*arguments: str) -> dict[str, float]:
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("humanik"), *arguments], capture_output=True, check=True
        )
        return {"s": time.perf_counter() - began}

    rows["humanik --help"], text = command("--help"), bvh_text(scripted_motion())
    for minutes in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for clip in range(2 * minutes):
                Path(folder, f"{clip}.bvh").write_text(text)
            rows[f"humanik evaluate, {minutes} min"] = command("evaluate", folder)
    table("At 60 Hz", rows)


def arm() -> None:
    """`Arm.solve` against three libraries, along a smooth 90 Hz path of the G1's left arm."""
    path = smooth_path(peers.ARM, 30, seed=5)
    goals, frames = [*map(peers.ARM.forward, path)], np.array([*map(peers.ARM.frames, path)])
    hands, elbows = list(frames[:, 7]), list(frames[:, 3, :3, 3].copy())
    answers: dict[str, list] = {"Arm.solve": [path[0]]}
    ours = answers["Arm.solve"]
    calls = {"Arm.solve": lambda i: ours.append(peers.ARM.solve(*goals[i], ours[-1]))}
    for name, make in (
        ("placo", peers.with_placo),
        ("pink", peers.with_pink),
        ("mink", peers.with_mink),
    ):
        solve, found = make(path[0]), answers.setdefault(name, [path[0]])
        calls[name] = lambda i, solve=solve, found=found: found.append(solve(hands[i], elbows[i]))
    rows = compared(in_turns(calls, len(path)))
    for name, found in answers.items():
        reached = np.array([peers.ARM.frames(q)[7, :3, 3] for q in found[1:]])
        rows[name]["within 0.1 mm, %"] = 100 * np.mean(
            np.linalg.norm(reached - frames[:, 7, :3, 3], axis=1) < 1e-4
        )
    table("One arm", rows)


def tick() -> None:
    """`Teleop.tick` with every group engaged: mapping, IK, collision and the guard."""
    rows = {}
    for name in ("g1", "talos", "panda"):
        bench = Bench(name).press()
        bench.run(30)
        times = bench.durations
        assert bench.phases() == {"engaged"}
        rows[name] = {"median, us": np.median(times), "p99, us": np.percentile(times, 99)}
    table("One tick", rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in (live_step, recordings, arm, tick):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
