"""Reading a PoseStamped straight from its bytes, which are in CDR.

A bag is read this way without ROS. The tracker does it too, as rclpy takes five times as long to
build the message as to receive it. A test holds this reader to rclpy's own.
"""

import struct

from humanik_ros.errors import HumanikError

_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_PREAMBLE = 4


def read_pose_stamped(data: bytes) -> tuple[float, tuple[float, ...]]:
    """A PoseStamped's stamp in seconds, and its pose (7,)."""
    try:
        order = _ORDERS[bytes(data[:2])]
        whole, nanoseconds, frame_length = struct.unpack_from(order + "iII", data, _PREAMBLE)
        # The pose begins at the first multiple of eight bytes after the header.
        end = 12 + frame_length
        pose = struct.unpack_from(order + "7d", data, _PREAMBLE + end + -end % 8)
    except (KeyError, struct.error):
        raise HumanikError("a message is cut short, or is not in plain CDR") from None
    return whole + nanoseconds * 1e-9, pose
