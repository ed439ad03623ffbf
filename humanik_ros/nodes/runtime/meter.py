"""A node's output rate and latency."""

import statistics
import time
from collections import deque


class Meter:
    """Counts answers in real time, whatever the node's clock does.

    Attributes:
        rate: answers a second, between the last two readings.
        latency: their median, in seconds.
    """

    def __init__(self) -> None:
        self.rate = self.latency = 0.0
        self._since, self._count = time.perf_counter(), 0
        self._latencies: deque[float] = deque(maxlen=1000)

    def answered(self, asked: float) -> None:
        """Count an answer to what arrived when `time.perf_counter` was `asked`."""
        self._latencies.append(time.perf_counter() - asked)
        self._count += 1

    def read(self) -> dict[str, str]:
        """Update the figures, and give them as text."""
        now = time.perf_counter()
        self.rate = self._count / (now - self._since)
        self.latency = statistics.median(self._latencies or [0.0])
        self._since, self._count = now, 0
        self._latencies.clear()
        return figures(self.rate, self.latency)


def figures(rate: float, latency: float) -> dict[str, str]:
    """A rate and a latency as text."""
    return {"rate": f"{rate:.0f} Hz"} | ({"latency": f"{1000 * latency:.2f} ms"} if rate else {})
