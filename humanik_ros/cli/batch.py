"""Working through many recordings, a process for each core. One that fails stops no other."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import Progress as Bar

from humanik_ros.body.anatomy import TRACKER_NAMES
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.cli.options import Shared
from humanik_ros.cli.planning import Task, plan
from humanik_ros.errors import HumanikError
from humanik_ros.motion.reading import naming
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.motion.writing import Progress

_shares: MutableSequence[float] = []
"""In a worker: how much of each task is done, in memory that the progress bar reads."""


class Job(NamedTuple):
    """An open recording, a fresh tracker for it, and the `kind` of `output` to write."""

    recording: Recording
    tracker: BodyTracker
    output: Path
    kind: str
    progress: Progress


Work = Callable[[Job], str]
"""Writes a job's output, and says in a few words what that holds."""


def run_batch(options: Shared, work: Work, kind: str, kinds: Sequence[str], label: str) -> None:
    """Make a `kind` of file, one of `kinds`, from each input. Then raise if any failed."""
    do = partial(_do, work, options.setup(), options.device, options.weights)
    also_read = [options.skeleton_file]
    tasks = plan(options.inputs, options.output, kind, kinds, options.overwrite, also_read)
    on_cpu = options.device == "cpu"
    if not on_cpu:
        BodyTracker(None, options.device, options.weights)
    # CUDA does not survive a fork, and each process would hold a context of its own.
    context = multiprocessing.get_context("fork" if on_cpu else "spawn")
    jobs = min(options.jobs or (len(os.sched_getaffinity(0)) if on_cpu else 1), len(tasks))
    shares = context.RawArray("d", len(tasks))
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (shares,))
    try:
        futures = {pool.submit(do, index, task): task for index, task in enumerate(tasks)}
        failures = _report(futures, shares, label)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise HumanikError(f"{failures} of {len(tasks)} recordings failed")


def _do(work: Work, setup: Setup, device: str, weights: Path | None, index: int, task: Task) -> str:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with naming(task.input):
            task.check()
            with closing(Recording(task.input, setup)) as recording:
                tracker = BodyTracker(recording.skeleton, device, weights)
                progress = partial(_shares.__setitem__, index)
                with task.staged_output() as path:
                    done = work(Job(recording, tracker, path, task.kind, progress))
        losses = zip(TRACKER_NAMES, recording.lost, strict=True)
        return done + "".join(f"; no {name} in {lost:.1%} of it" for name, lost in losses if lost)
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
