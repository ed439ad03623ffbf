"""A frozen position or orientation stays frozen through a source's and a calibration's offsets."""

import time
from itertools import count

import numpy as np
import pytest
from people import script

from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.conversion import Converter
from humanik_ros.devices.source import POSE_TOPICS, Anatomical, Source

SOURCE = Source.load("teleop_xr")
WRIST = (0.01, 0.05, -0.02, 0.1, 0.0, 0.0, 0.995)
CALIBRATION = Calibration(
    version=1,
    source="teleop_xr",
    height=1.75,
    arm_span=1.75,
    floor=0.02,
    left_wrist=WRIST,
    right_wrist=WRIST,
)
POSES = script(2, 50, start=3.0)[1]
POSITION, ORIENTATION = slice(0, 3), slice(3, 7)


def frozen(part):
    poses = POSES.copy()
    poses[30:70, :, part] = poses[30, :, part]
    return poses


def rounded(poses):
    """Millimetres, sent as float32."""
    return np.concatenate([poses[..., :3].round(3).astype(np.float32), poses[..., 3:]], axis=-1)


def frame_by_frame(convert, poses):
    return np.concatenate([convert(frame[None]) for frame in poses])


@pytest.mark.parametrize("part", [POSITION, ORIENTATION])
@pytest.mark.parametrize(
    ("source", "calibration"),
    [("openxr_aim", None), ("anatomical", CALIBRATION), ("teleop_xr", CALIBRATION)],
)
def test_only_what_is_frozen_repeats_and_only_while_it_is(part, source, calibration):
    source = Source.load(source)
    found = frame_by_frame(Converter(source, calibration), frozen(part))
    assert (found[30:70, :, part] == found[30, :, part]).all()
    assert np.diff(found, axis=0).any(axis=2).all()
    assert (found == Converter(source, calibration)(frozen(part))).all()
    live = np.r_[:31, 70:100]
    assert (found[live] == Converter(source, calibration)(POSES)[live]).all()


def test_rounded_positions_of_a_slow_hand_are_not_taken_for_frozen_ones():
    poses = rounded(script(20, 90)[1])
    assert (np.diff(poses[..., :3], axis=0) == 0).all(axis=2).sum() > 100
    np.testing.assert_allclose(Converter(SOURCE, None)(poses), Anatomical(SOURCE)(poses), atol=1e-3)
    steps = np.diff(Converter(SOURCE, None)(poses)[..., :3], axis=0).any(axis=2)
    assert (steps[:-2] | steps[1:-1] | steps[2:]).all()


def test_a_rounded_position_is_held_once_the_hand_has_turned_a_few_degrees():
    poses = rounded(POSES[:1]).repeat(40, axis=0)
    half_angles = np.radians(np.r_[0:20, 20:0:-1])[:, None] / 2
    poses[..., 3:] = 0
    poses[..., 5], poses[..., 6] = np.sin(half_angles), np.cos(half_angles)
    found = frame_by_frame(Converter(SOURCE, None), poses)
    assert (found[4:, :, :3] == found[4, :, :3]).all()
    assert (found == Converter(SOURCE, None)(poses)).all()


@pytest.mark.parametrize("lost", [0.0, np.nan])
def test_a_pose_that_is_lost_in_place_is_not_held_when_it_returns(lost):
    poses = frozen(POSITION)
    poses[40:50, :, 3:] = lost
    found = Converter(SOURCE, None)(poses)
    assert (found[50:70, :, :3] == Anatomical(SOURCE)(poses)[50, :, :3]).all()


@pytest.fixture
def network():
    pytest.importorskip("rclpy", reason="the nodes need ROS 2; run `make test`")
    from network import Network

    with Network() as network:
        yield network


def test_the_nodes_targets_repeat_what_is_frozen(network, tmp_path):
    from geometry_msgs.msg import PoseStamped
    from humanik_ros.msg import ArmTarget
    from network import wait_for

    from humanik_ros.nodes.runtime import messages

    CALIBRATION.save(tmp_path / "me.yaml")
    network.start("body_tracker", source="teleop_xr", profile=str(tmp_path / "me.yaml"))
    targets, stamps = network.record(ArmTarget, "right_arm_target"), count(100, 0.02)
    publishers = [
        network.node.create_publisher(PoseStamped, SOURCE.topic(name), 1) for name in POSE_TOPICS
    ]

    def send(frame):
        message = PoseStamped()
        message.header.stamp = messages.to_stamp(next(stamps))
        for publisher, pose in zip(publishers, frame.tolist(), strict=True):
            messages.write_pose(message.pose, pose)
            publisher.publish(message)
        time.sleep(0.02)
        return messages.seconds(message.header.stamp)

    wait_for(lambda: send(POSES[0]) and targets and targets[-1].measured, "the tracker")
    for part, live in (POSITION, ORIENTATION), (ORIENTATION, POSITION):
        sent = [send(frame) for frame in frozen(part)]
        found = np.array(
            [
                [messages.read_pose(target.head), messages.read_pose(target.hand)]
                for target in targets[:]
                if target.measured and sent[40] < messages.seconds(target.source_stamp) < sent[65]
            ]
        )
        assert not np.ptp(found[..., part], axis=0).any() and np.ptp(found[..., live], axis=0).all()
