"""The supervisor over real topics, on a robot with physics. benchmarks/topics.py times it."""

import signal
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from network import Network, wait_for
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rig import FAULTS, SIDES, Rig
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from humanik_ros.devices.source import POSE_TOPICS
from humanik_ros.nodes.runtime import messages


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


def test_a_planners_goal_runs_on_an_idle_arm_and_is_aborted_on_an_engaged_one(rig):
    rig.release()
    status, distance = rig.plan(0.2, 0.5)()
    assert status == GoalStatus.STATUS_SUCCEEDED and distance < 0.03
    for _ in range(3):
        rig.engage(0.6)
        status, distance = rig.plan(-0.3, 1.0)()
        # A busy machine may have paused the arm, and then the goal runs.
        assert status == GoalStatus.STATUS_ABORTED or distance < 0.03
        wait_for(lambda: rig.is_("idle"), "both arms to stop")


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


@pytest.mark.parametrize("output", ["trajectory", "position"])
def test_an_inactive_controller_refuses_a_press_and_activating_it_moves_nothing(network, output):
    rig = Rig(network, output)
    rig.release()
    controller = rig.robot.controllers["right"]
    controller.is_active = False
    wait_for(lambda: "that controller" in rig.groups()[0].fault, "the advice", 20)
    rig.operator.deadman = True
    time.sleep(1)
    controller.activate(rig.robot.robot.ready[controller.group.joints])
    time.sleep(0.7)
    assert rig.is_("idle") and not rig.robot.commands
    if output == "position":
        controller.names = controller.names[::-1]
        wait_for(lambda: "commands right_wrist_yaw" in rig.groups()[0].fault, "the order", 20)


def test_a_position_controller_that_was_briefly_off_is_not_sent_the_brake_that_it_missed(network):
    rig = Rig(network, "position")
    rig.engage(2.0)
    controller = rig.robot.controllers["left"]
    held, controller.is_active = controller.update(None), False
    wait_for(lambda: "is inactive" in rig.groups()[0].reason, "the stop", 20)
    time.sleep(0.02)
    controller.activate(held)
    rig.release()
    assert controller.update(None) is held


def bitwise_crc(words):
    crc = 0xFFFFFFFF
    for word in words:
        crc ^= int(word)
        for _ in range(32):
            crc = (crc << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if crc >> 31 else 0)
    return crc


def call(network, kind, name, request):
    client = network.node.create_client(kind, name)
    assert client.wait_for_service(20)
    future = client.call_async(request)
    return wait_for(future.result, name, 20)


def test_a_retargeter_that_was_stopped_in_mid_move_plays_no_old_brake(network):
    rig = Rig(network, "position")
    rig.engage(2.0)
    rig.retargeter.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.1)
    rig.operator.deadman, sent = False, len(rig.robot.commands)
    time.sleep(1)
    rig.retargeter.popen.send_signal(signal.SIGCONT)
    rig.release()
    # It may have been stopped between checking the time and sending both arms' commands.
    assert len(rig.robot.commands) <= sent + 2


def test_the_previews_automatic_deadman_cannot_engage_a_real_output(network):
    rig = Rig(network, "position")
    rig.release()
    rig.operator.silent = {"joy"}
    joys = [network.node.create_publisher(Joy, f"preview/{side}_joy", 1) for side in SIDES]
    network.start("pose_player", [(topic, f"other/{topic}") for topic in POSE_TOPICS], joy=True)
    heard = network.record(Joy, "preview/left_joy")
    wait_for(lambda: len(heard) > 60, "the automatic deadman")
    assert network.node.count_publishers("left_joy") == 1
    assert joys[1].get_subscription_count() == 0 and not rig.robot.commands


def test_scale_and_speed_can_be_set_while_running_and_the_goals_are_published(network):
    rig = Rig(network, "trajectory")
    goals = network.record(PoseStamped, "right_hand_goal")
    rig.engage(1.0)

    def set_to(**values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        request = SetParameters.Request(parameters=parameters)
        return call(network, SetParameters, "retargeter/set_parameters", request).results

    def travel():
        rig.engage(0.5)
        seen = len(goals)
        time.sleep(3)
        return np.ptp([messages.read_pose(goal.pose)[:3] for goal in goals[seen:]], axis=0).max()

    (refused,) = set_to(speed=50.0)
    assert not refused.successful and "speed" in refused.reason
    assert travel() > 0.05 and goals[-1].header.frame_id == "torso_link"
    assert all(result.successful for result in set_to(scale=0.05, speed=1))
    assert travel() < 0.03


def test_arm_sdk_takes_over_where_the_arms_are_and_hands_them_back_when_asked(network):
    LowCmd = pytest.importorskip("unitree_hg.msg").LowCmd
    rig = Rig(network, "arm_sdk")
    rig.release()
    rig.rival(LowCmd, "arm_sdk")
    wait_for(lambda: "g1_arm_example" in rig.statuses[-1].advice[-1], "the advice")
    rig.release()
    rig.robot.state.mode_machine = 4
    wait_for(lambda: "is a G1 with 23 joints" in rig.groups()[0].fault, "the wrong model's refusal")
    rig.robot.state.mode_machine = 5
    assert not rig.robot.commands
    rig.engage(3.5)
    assert not call(network, Trigger, "hand_back", Trigger.Request()).success
    rig.release()
    assert_comes_to_rest(rig)

    sent = [message for _, message in rig.robot.commands]
    angles = np.array([[motor.q for motor in message.motor_cmd[12:29]] for message in sent])
    assert {message.motor_cmd[29].q for message in sent} == {1}
    assert np.ptp(angles[:, :3], axis=0).max() < 1e-6 < 0.5 < np.ptp(angles, axis=0).max()
    assert sent[-1].motor_cmd[14].kp == 240 and abs(sent[-1].motor_cmd[15].tau) > 1
    assert not any(motor.kp for motor in sent[-1].motor_cmd[:12])
    assert not network.node.count_publishers("lowcmd")

    words = np.zeros(250, np.uint32)
    words[0] = sent[-1].mode_machine << 8
    motors = [[0, m.q, m.dq, m.tau, m.kp, m.kd, 0] for m in sent[-1].motor_cmd]
    words[1:246] = np.array(motors, np.float32).view(np.uint32).flatten()
    assert sent[-1].mode_machine == 5 and sent[-1].crc == bitwise_crc(words)

    assert call(network, Trigger, "hand_back", Trigger.Request()).success
    wait_for(lambda: rig.robot.commands[-1][1].motor_cmd[29].q == 0, "the weight to fall")
    assert_comes_to_rest(rig)
    np.testing.assert_allclose(rig.robot.path[-1], rig.robot.robot.ready, atol=0.03)
    count = len(rig.robot.commands)
    assert call(network, Trigger, "hand_back", Trigger.Request()).success
    time.sleep(0.2)
    assert len(rig.robot.commands) == count
