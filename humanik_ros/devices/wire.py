"""Reading the two most urgent messages straight from their bytes, which are in CDR.

rclpy takes five times as long to build such a message as to receive it. A test holds these readers
to rclpy's own.
"""

import struct
from typing import Any

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.target import Target

_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_PREAMBLE = 4
_EDITED_FRAME = b"edited/floor\0"


def read_pose_stamped(data: bytes) -> tuple[float, tuple[float, ...]]:
    """A PoseStamped's stamp in seconds, and its pose (7,)."""
    stamp, end = _header(data)
    return stamp, _fields(data, end, 8, "7d")


def read_arm_target(data: bytes) -> tuple[float, float, Target]:
    """An ArmTarget's stamp and source stamp in seconds, and its contents."""
    stamp, end = _header(data)
    whole, nanoseconds = _fields(data, end, 4, "iI")
    row = np.array(_fields(data, end + 8, 8, "7d?7x23d"))
    target = Target(
        hand=row[:7],
        measured=bool(row[7]),
        shoulder=row[8:15],
        length=float(row[15]),
        swivel=float(row[16]),
        head=row[17:24],
        pelvis=row[24:],
        posed=bytes(data[_PREAMBLE + 12 : _PREAMBLE + end]) == _EDITED_FRAME,
    )
    return stamp, whole + nanoseconds * 1e-9, target


def _header(data: bytes) -> tuple[float, int]:
    """The header's stamp, and where the header ends."""
    whole, nanoseconds, frame_length = _fields(data, 0, 4, "iII")
    return whole + nanoseconds * 1e-9, 12 + frame_length


def _fields(data: bytes, offset: int, alignment: int, layout: str) -> tuple[Any, ...]:
    """The numbers that begin at the first multiple of `alignment` from `offset` on."""
    try:
        start = _PREAMBLE + offset + -offset % alignment
        return struct.unpack_from(_ORDERS[bytes(data[:2])] + layout, data, start)
    except (KeyError, struct.error):
        raise HumanikError("a message is cut short, or is not in plain CDR") from None
