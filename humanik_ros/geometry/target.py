"""What the tracker hands to a robot's arm."""

from typing import NamedTuple

from humanik_ros.geometry.arrays import Floats


class Target(NamedTuple):
    """One arm of the operator, in the operator's world. Poses are seven floats.

    Attributes:
        hand: the wrist as measured, never as the body's limits have clamped it.
        shoulder: the shoulder's position, with the chest's orientation.
        head: the head as measured.
        pelvis: the pelvis.
        length: metres from the shoulder to the wrist of the straight arm.
        swivel: radians.
        measured: false while the hand or the head is lost, or on its way back.
        posed: the body is the editor's, and not a tracked person's.
        inhibit_reason: why no robot may follow although the hand is measured, if none may.
    """

    hand: Floats
    shoulder: Floats
    head: Floats
    pelvis: Floats
    length: float
    swivel: float
    measured: bool
    posed: bool = False
    inhibit_reason: str = ""
