"""What a device says of its operator, live or in a file."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from humanik_ros.geometry.arrays import Flags, Floats
from humanik_ros.geometry.poses import are_lost


class Tracking(IntEnum):
    """How well a point is known. A guessed pose is usable for the body, but was not seen."""

    LOST, GUESSED, TRACKED = range(3)


class OperatorFrame(NamedTuple):
    """The operator's P points at T instants. Live, T is one.

    Attributes:
        times: (T,), seconds on the device's clock.
        poses: (T, P, 7): the head, the left and the right hand, and then the `further` points. A
            lost one has a NaN or a zero quaternion.
        further: the names of any other points, such as an elbow's tracker or a finger's joint.
        is_guessed: (T, P), if any pose may be.
        controls: (T, 2, 2), the left and the right hand's deadman and trigger, from 0 to 1. NaN
            where unknown, and None if the frame has no buttons.
    """

    times: Floats
    poses: Floats
    further: tuple[str, ...] = ()
    is_guessed: Flags | None = None
    controls: Floats | None = None

    @property
    def tracking(self) -> NDArray[np.int_]:
        """(T, P): each point's `Tracking`."""
        is_guessed = False if self.is_guessed is None else self.is_guessed
        return np.where(are_lost(self.poses), Tracking.LOST, Tracking.TRACKED - is_guessed)

    @property
    def is_simultaneous(self) -> bool:
        """Whether no pose is a guess, so that all can be compared with each other."""
        return self.is_guessed is None or not self.is_guessed.any()

    def arguments(self, instant: int | slice = slice(None)) -> tuple:
        """Those of `BodyTracker.steps`, or for one `instant` of `BodyTracker.step`."""
        head, left, right, *others = self.poses[instant].swapaxes(0, -2)
        return self.times[instant], head, left, right, dict(zip(self.further, others, strict=True))
