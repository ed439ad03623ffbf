"""Timing several functions against each other in one run."""

import time
from collections.abc import Callable

import numpy as np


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
