"""What a monitor tells the supervisor."""

from typing import NamedTuple


class Fault(NamedTuple):
    """A reason for which an arm must not follow.

    Attributes:
        reason: a sentence for the operator.
        latches: whether only a new press may move the arm again. If not, the arm pauses, and
            resumes by itself if the fault passes within `thresholds.GRACE`.
    """

    reason: str
    latches: bool = True


def worst(*faults: Fault | None) -> Fault | None:
    """The first of `faults` that latches, or else the first, or None if there is none."""
    found = None
    for fault in faults:
        if fault and fault.latches:
            return fault
        found = found or fault
    return found
