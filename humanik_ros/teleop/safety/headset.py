"""Noticing a headset that is not on a head.

These go by geometry alone, since a headset on a desk jitters as much as a steady head does.
"""

import math
from collections.abc import Collection

from humanik_ros.geometry.target import Target
from humanik_ros.teleop.safety.faults import Fault

_DESK, _STANDING_DESK = 1.0, 1.15
"""Metres above the floor."""
_UNDER_HEAD, _UNDER_CHEST = 0.12, 0.3
"""Metres by which a working hand is below a head, and below one that looks steeply down."""
_STEEP, _OVERTURNED = math.radians(50), math.radians(100)

_ON_DESK = Fault("the headset seems to lie on a desk: it is low, and no hand is below it")
_ON_CHEST = Fault("the headset seems to hang on the chest; put it on, or look up")
_UPSIDE_DOWN = Fault("the headset is upside down")


def headset_fault(targets: Collection[Target], at_press: bool = False) -> Fault | None:
    """Why nobody seems to wear the headset, given the measured arms' `targets`.

    A press is judged more strictly: the hands are mapped from where the head is then, and a
    refusal interrupts no work.
    """
    _, _, height, x, y, z, w = next(iter(targets)).head.tolist()
    is_low = height < (_STANDING_DESK if at_press else _DESK)
    below = height - min(target.hand[2] for target in targets) if is_low or at_press else math.inf
    if is_low and below < _UNDER_HEAD:
        return _ON_DESK
    scale = 2 / (x * x + y * y + z * z + w * w)
    if 1 - scale * (x * x + y * y) < math.cos(_OVERTURNED):
        return _UPSIDE_DOWN
    if at_press and scale * (w * y - x * z) > math.sin(_STEEP) and below < _UNDER_CHEST:
        return _ON_CHEST
    return None
