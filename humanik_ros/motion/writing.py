"""Solving a recording into a file, which appears whole or not at all."""

from collections.abc import Callable, Iterator
from pathlib import Path

from humanik_ros.body.state import Motion
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.files import staged
from humanik_ros.motion.amass import write_amass
from humanik_ros.motion.bvh.writer import write_bvh
from humanik_ros.motion.csv.tables import write_csv
from humanik_ros.motion.formats import BAGS, CAPTURES
from humanik_ros.motion.recording import Recording
from humanik_ros.motion.resampling import raised
from humanik_ros.motion.solved import SolvedMotion

Progress = Callable[[float], None]
"""Takes the share of the work that is done."""


def write_solved(
    recording: Recording,
    tracker: BodyTracker,
    path: Path,
    kind: str,
    rate: float = 0.0,
    progress: Progress = lambda share: None,
) -> SolvedMotion:
    """Write the body that a fresh `tracker` finds, as a file of that `kind`.

    Without a `rate`, BVH and AMASS take the recording's, and the others keep its own times.
    """
    rate = rate or (recording.rate if kind in CAPTURES else 0.0)
    count = recording.count(rate)

    def pieces() -> Iterator[Motion]:
        done = 0
        for frame in recording.pieces(rate):
            # Back onto a capture's own floor, so that the two can be overlaid.
            yield raised(tracker.steps(*frame.arguments()), recording.floor)
            progress((done := done + len(frame.times)) / count)

    solved = SolvedMotion(recording.skeleton, count, rate, pieces())
    with staged(path) as partial:
        _writer(kind)(partial, solved)
    return solved


def _writer(kind: str) -> Callable[[Path, SolvedMotion], None]:
    if kind in BAGS:
        # Imported here because it takes longer to load than a short recording does to solve.
        from humanik_ros.motion.bag.writer import write_bag

        return write_bag
    return {"bvh": write_bvh, "npz": write_amass, "csv": write_csv}[kind]
