"""Working through many recordings, a process for each core. One that fails stops no other."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from rich.console import Console
from rich.progress import Progress as Bar

from humanik_ros.body.anatomy import TRACKER_NAMES
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.cli.planning import Task
from humanik_ros.errors import HumanikError
from humanik_ros.motion.reading import naming
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.motion.writing import Progress

Work = Callable[[Recording, BodyTracker, Task, Progress], str]
"""Writes a task's output, and says in a few words what that holds."""

_shares: MutableSequence[float] = []
"""In a worker: how much of each task is done, in memory that the progress bar reads."""


@dataclass(frozen=True)
class Batch:
    """What is done to every recording."""

    work: Work
    setup: Setup
    device: str
    weights: Path | None

    def run(self, tasks: Sequence[Task], jobs: int, label: str) -> None:
        """Do all `tasks`, with a line for each, and then raise if any failed."""
        on_cpu = self.device == "cpu"
        if not on_cpu:
            BodyTracker(None, self.device, self.weights)
        # CUDA does not survive a fork, and each process would hold a context of its own.
        context = multiprocessing.get_context("fork" if on_cpu else "spawn")
        jobs = min(jobs or (len(os.sched_getaffinity(0)) if on_cpu else 1), len(tasks))
        shares = context.RawArray("d", len(tasks))
        pool = ProcessPoolExecutor(jobs, context, _start_worker, (shares,))
        try:
            futures = {pool.submit(self._do, *job): job[1] for job in enumerate(tasks)}
            failures = _report(futures, shares, label)
        finally:
            pool.shutdown(cancel_futures=True)
        if failures:
            raise HumanikError(f"{failures} of {len(tasks)} recordings failed")

    def _do(self, index: int, task: Task) -> str:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with naming(task.input):
                task.check()
                with closing(Recording(task.input, self.setup)) as recording:
                    tracker = BodyTracker(recording.skeleton, self.device, self.weights)
                    progress = partial(_shares.__setitem__, index)
                    with task.staged_output() as path:
                        done = self.work(recording, tracker, task._replace(output=path), progress)
            losses = zip(TRACKER_NAMES, recording.lost, strict=True)
            return done + "".join(
                f"; no {name} in {lost:.1%} of it" for name, lost in losses if lost
            )
        except KeyboardInterrupt:
            # The partial output is gone by now. The pool would hand this worker another task.
            os._exit(128 + signal.SIGINT)
        finally:
            _shares[index] = 1.0
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _start_worker(shares: Any) -> None:
    global _shares
    _shares = shares
    # Between tasks there is nothing to tidy, and Ctrl-C should print no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=_stop_with_parent, daemon=True).start()


def _stop_with_parent() -> None:
    """A worker whose command was killed would otherwise go on, and then wait forever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGINT)


def _report(futures: dict[Future[str], Task], shares: Any, label: str) -> int:
    """Show the progress and each result as it comes. Return the number of failures."""
    finished: SimpleQueue[Future[str]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    console, failures, left = Console(stderr=True), 0, len(futures)
    # Lines for the terminal go above the bar, and lines for a pipe must stay in the pipe.
    shown, is_shared = console.is_terminal, sys.stdout.isatty()
    with Bar(console=console, transient=True, disable=not shown, redirect_stdout=is_shared) as bar:
        line = bar.add_task(label, total=left)
        while left:
            bar.update(line, completed=sum(memoryview(shares).cast("B").cast("d")))
            try:
                future = finished.get(timeout=0.2)
            except Empty:
                continue
            task, error, left = futures[future], future.exception(), left - 1
            if error:
                failures += 1
                known = isinstance(error, HumanikError)
                console.out(error if known else f"{task.input}: {error!r}", highlight=False)
            else:
                print(f"{task.output}: {future.result()}", flush=True)
    return failures
