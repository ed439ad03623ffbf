"""The guard over real topics, on a robot with physics. benchmarks/topics.py times it."""

import signal
import time

import numpy as np
import pytest
from network import Network, wait_for
from rig import FAULTS, Rig


def assert_comes_to_rest(rig):
    time.sleep(0.6)
    sent, seen = len(rig.robot.commands), len(rig.robot.path)
    time.sleep(0.25)
    assert len(rig.robot.commands) == sent
    assert np.ptp(rig.robot.path[seen:], axis=0).max() < 0.01


@pytest.fixture(scope="module")
def rig():
    with Network() as network:
        yield Rig(network, "trajectory")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_brakes_and_says_why(rig, fault):
    assert rig.provoke(fault) < 1
    rig.retargeter.wait_for_log(fault)


def test_killing_the_tracker_or_the_retargeter_leaves_the_robot_at_rest(rig):
    rig.engage(2.0)
    rig.tracker.stop(signal.SIGTERM)
    assert_comes_to_rest(rig)
    rig.network.start("body_tracker")
    wait_for(lambda: not any(group.fault for group in rig.groups()), "the new tracker")
    assert rig.operator.deadman
    assert_comes_to_rest(rig)

    rig.engage(2.0)
    rig.retargeter.stop(signal.SIGKILL)
    assert_comes_to_rest(rig)
    assert all(not any(message.points[-1].velocities) for _, message in rig.robot.commands)
    assert np.ptp(rig.robot.path, axis=0).max() > 0.5


def test_a_position_controller_is_followed_and_braked_on_ctrl_c(network):
    rig = Rig(network, "position")
    rig.engage(3.0)
    assert rig.retargeter.stop() == 0 and "shutting down" in rig.retargeter.log
    assert "Traceback" not in rig.retargeter.log and "leaked" not in rig.retargeter.log
    assert_comes_to_rest(rig)
    last = np.array([message.data for _, message in rig.robot.commands[-60:]])
    stops = [last[index] for index in range(59) if np.abs(last[index] - last[-1]).max() < 0.002]
    assert stops and np.ptp(rig.robot.path, axis=0).max() > 0.5


def bitwise_crc(words):
    crc = 0xFFFFFFFF
    for word in words:
        crc ^= int(word)
        for _ in range(32):
            crc = (crc << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if crc >> 31 else 0)
    return crc


def test_arm_sdk_ramps_in_at_the_measured_pose_and_holds_the_waist(network):
    pytest.importorskip("unitree_hg")
    rig = Rig(network, "arm_sdk")
    rig.release()
    assert not rig.robot.commands
    rig.engage(3.5)
    rig.release()
    assert_comes_to_rest(rig)

    sent = [message for _, message in rig.robot.commands]
    weights = np.array([message.motor_cmd[29].q for message in sent])
    angles = np.array([[motor.q for motor in message.motor_cmd[12:29]] for message in sent])
    assert weights[0] < 0.03 and weights[-1] == 1 and (np.diff(weights) >= 0).all()
    assert np.ptp(angles[weights < 0.98], axis=0).max() < 1e-4 < 0.5 < np.ptp(angles, axis=0).max()
    assert np.ptp(angles[:, :3], axis=0).max() == 0 and sent[-1].motor_cmd[14].kp == 240
    assert not any(motor.kp for motor in sent[-1].motor_cmd[:12])
    assert not network.node.count_publishers("lowcmd")

    words = np.zeros(250, np.uint32)
    words[0] = sent[-1].mode_machine << 8
    motors = [[0, m.q, m.dq, m.tau, m.kp, m.kd, 0] for m in sent[-1].motor_cmd]
    words[1:246] = np.array(motors, np.float32).view(np.uint32).flatten()
    assert sent[-1].mode_machine == 5 and sent[-1].crc == bitwise_crc(words)
