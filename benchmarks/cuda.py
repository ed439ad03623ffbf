"""The tracker and the editor on CUDA, beside the same machine's CPU: `make bench NAME=cuda`."""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.report import table
from humanik_ros import BatchTracker, BodyTracker, Handle, PoseEditor, Skeleton
from humanik_ros.motion.scripted import DURATION, HEIGHT, scripted_poses

SKELETON = Skeleton.from_height(HEIGHT)


def timed(call: Callable[[int], object], count: int) -> np.ndarray:
    """Milliseconds for each call, up to the device's end of it, after a warm-up."""
    times = []
    for index in range(count):
        began = time.perf_counter()
        call(index)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - began))
    return np.array(times[count // 10 + 1 :])


def row(times: np.ndarray, frames: int) -> dict[str, float]:
    """The figures of calls that each take `frames` frames."""
    return {
        "median, us": 1e3 * np.median(times),
        "p99, us": 1e3 * np.percentile(times, 99),
        "thousand frames/s": frames / times.mean(),
    }


def tracker(device: str) -> dict[str, dict[str, float]]:
    """One operator, one recording, and crowds whose members are each somewhere in the script."""
    times = np.arange(int(60 * DURATION)) / 60
    poses, one = scripted_poses(times), BodyTracker(SKELETON, device)
    rows = {
        "BodyTracker.step": row(timed(lambda i: one.step(times[i], *poses[i]), len(times)), 1),
        "BodyTracker.solve": row(
            timed(lambda _: one.solve(times, *poses.swapaxes(0, 1)), 5), len(times)
        ),
    }
    script = torch.tensor(poses, device=device)
    for count in (1, 64, 4096, 65536) if device == "cuda" else (1, 64, 4096):
        crowd, starts = BatchTracker([SKELETON] * count, device), torch.randint(len(times), [count])
        steps = 100 if device == "cuda" or count < 100 else 5
        frames = [script[(starts.to(device) + i) % len(times)].unbind(1) for i in range(steps)]
        rows[f"BatchTracker.step, {count}"] = row(
            timed(lambda i, crowd=crowd, frames=frames: crowd.step(i / 60, *frames[i]), steps),
            count,
        )
    return rows


def editor(device: str) -> dict[str, dict[str, float]]:
    """One hand moved by 10 cm, in one body and in many."""
    editing = PoseEditor(device)
    body = BodyTracker(SKELETON, device).step(0.0, *scripted_poses(np.zeros(1))[0])
    handles = [Handle("left_wrist", position=body.positions[20] + (0.1, 0, 0))]
    return {
        f"PoseEditor.edit_many, {count}": row(
            timed(lambda _, n=count: editing.edit_many([body] * n, [handles] * n), repeats), count
        )
        for count, repeats in ((1, 100), (1024, 3))
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or ("cuda", "cpu"):
        title = torch.cuda.get_device_name() if name == "cuda" else "One CPU thread"
        for part in (tracker, editor):
            table(title, part(name))
