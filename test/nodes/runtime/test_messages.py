import struct

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from humanik_ros.msg import ArmTarget
from rclpy.serialization import serialize_message

from humanik_ros import HumanikError
from humanik_ros.devices import cdr
from humanik_ros.geometry.target import Target
from humanik_ros.nodes.runtime import messages


@pytest.mark.parametrize("length", range(9))
def test_what_rclpy_writes_is_read_back_whatever_the_frames_name(length):
    pose, message = np.random.default_rng(length).normal(size=7), PoseStamped()
    message.header.frame_id, message.header.stamp = "f" * length, messages.to_stamp(1.8e9 + 0.25)
    messages.write_pose(message.pose, pose.tolist())
    np.testing.assert_equal(
        cdr.read_pose_stamped(serialize_message(message)), (1.8e9 + 0.25, tuple(pose))
    )


@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize(("frame", "posed"), [("human/floor", False), ("edited/floor", True)])
def test_a_target_is_read_back_and_is_posed_in_the_editors_frame(frame, posed, measured):
    target = Target(*np.random.default_rng(0).normal(size=(4, 7)), 0.6, -0.3, measured, posed)
    message = ArmTarget(source_stamp=messages.to_stamp(-3.5))
    message.header.frame_id, message.header.stamp = frame, messages.to_stamp(1.8e9 + 0.25)
    messages.write_target(message, target)
    np.testing.assert_equal(messages.read_target(message), (1.8e9 + 0.25, -3.5, target))


def test_a_big_endian_sender_is_read_and_anything_else_is_refused():
    data = struct.pack(">4xiII2s2x7d", 5, 500_000_000, 2, b"f", *range(7))
    np.testing.assert_equal(cdr.read_pose_stamped(data), (5.5, tuple(range(7))))
    for bad in (b"", data[:-1], b"\0\7" + data[2:], data[:12] + b"\xff" * 64):
        with pytest.raises(HumanikError, match="cut short"):
            cdr.read_pose_stamped(bad)
