"""What the markers of the body and of the robot share."""

from collections.abc import Sequence

from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY
from humanik_ros.nodes.runtime import messages

WAITING = "waiting"
"""The namespace of what is drawn while an input is missing."""
END_WAITING = Marker(ns=WAITING, action=Marker.DELETEALL)

_NOTICE_HEIGHT = 2.0
"""Metres above the floor."""
_WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)


def marker(
    namespace: str,
    kind: int,
    frame: str,
    scale: Sequence[float] | Floats,
    color: ColorRGBA,
    pose: Floats = IDENTITY,
) -> Marker:
    """A marker at `pose` (7,) that moves with `frame`, however late RViz reads it."""
    message = Marker(ns=namespace, type=kind, color=color, frame_locked=True)
    message.header.frame_id = frame
    message.scale.x, message.scale.y, message.scale.z = map(float, scale)
    messages.write_pose(message.pose, pose.tolist())
    return message


def notice(missing: str, frame: str, height: float = 0.0) -> Marker:
    """A line of text that says what is `missing`, over a `frame` that is `height` metres up."""
    # The scale's x is the width of a space, and its z the height of a line.
    message = marker(WAITING, Marker.TEXT_VIEW_FACING, frame, (0.03, 0, 0.09), _WHITE)
    message.text, message.pose.position.z = f"Waiting for {missing}", float(_NOTICE_HEIGHT - height)
    return message


def numbered(markers: list[Marker]) -> list[Marker]:
    """`markers`, each with an id of its own, from 1."""
    for number, message in enumerate(markers, start=1):
        message.id = number
    return markers
