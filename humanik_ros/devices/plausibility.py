"""The live check of every frame, which keeps poses with wrong units or axes from a robot."""

import math
from collections.abc import Sequence

_LONGEST_REACH = 1.6
_SMOOTHING = 0.003
"""The weight of one frame in the moving average of how often the source looks y-up."""


class Plausibility:
    """Watches a stream of anatomical poses."""

    def __init__(self) -> None:
        self._y_up_share: float | None = None

    def complaint(self, poses: Sequence[Sequence[float]], lost: Sequence[bool]) -> str:
        """Why the head's and wrists' poses (3, 7) must not drive a robot, or an empty string."""
        head, *hands = poses
        hands = [hand for hand, is_lost in zip(hands, lost[1:], strict=True) if not is_lost]
        if lost[0] or not hands:
            return ""
        if min(math.dist(head[:3], hand[:3]) for hand in hands) > _LONGEST_REACH:
            return "the hands are far from the head; are the poses in metres, and in one frame?"

        # Read as z-up, a y-up person has their head at a y of their height, and both hands on
        # their right. One frame of that proves nothing.
        _, y, _, qx, qy, qz, qw = head
        is_upright_in_y = qx * qx + 12 * qz * qz < 0.4 * (qy * qy + qw * qw)
        sign = is_upright_in_y and 0.9 < y < 2.2 and all(hand[1] < y - 0.1 for hand in hands)
        evidence = float(sign) if self._y_up_share is None else self._y_up_share
        self._y_up_share = evidence + _SMOOTHING * (sign - evidence)
        return (
            "the poses look y-up; set source to a profile with y up"
            if self._y_up_share > 0.6
            else ""
        )
