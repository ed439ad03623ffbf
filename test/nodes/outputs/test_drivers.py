"""The retargeter before drivers that behave as Franka's, xArm's and Talos's do."""

import time

import numpy as np
import pytest
import rclpy
import ros2_control
from control_msgs.action import GripperCommand, ParallelGripperCommand
from humanik_ros.msg import TeleopStatus
from network import wait_for
from people import HEIGHT
from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from rig import Operator, Rig
from robots import robot
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED


class Driver:
    """A robot whose joint_states comes from joint_state_publisher at `relayed` Hz, with fresh
    stamps and the last values that it heard, and whose own state is on `topic`, if anywhere."""

    def __init__(self, node, name, relayed, topic=None):
        self.robot, self.commands, self.silent, self._node = robot(name), [], False, node
        self.q = self.robot.ready.copy()
        self._description = node.create_publisher(String, "robot_description", LATCHED)
        self._description.publish(String(data=self.robot.description.xml))
        self._controllers = [
            ros2_control.Trajectory(node, group, self.q[group.joints], self.commands)
            for group in self.robot.groups.values()
        ]
        self._own = topic and node.create_publisher(JointState, topic, 1)
        relay, self._heard = node.create_publisher(JointState, "joint_states", 1), self.q.copy()
        node.create_timer(ros2_control.CYCLE, self._advance)
        node.create_timer(1 / relayed, lambda: relay.publish(self._state(len(self.q))))

    def _advance(self):
        for controller in self._controllers:
            joints = controller.group.joints
            self.q[joints] = controller.update((self.q[joints], 0.0 * joints))
        if not self.silent:
            self._heard = self.q.copy()
            if self._own:
                self._own.publish(self._state(7))

    def _state(self, count):
        names, positions = self.robot.description.joint_names, self._heard.tolist()
        message = JointState(name=names[:count], position=positions[:count])
        message.header.stamp = messages.to_stamp(ros2_control.clock())
        return message


class Lab(Rig):
    def __init__(self, network, name, *driver):
        network.start("body_tracker", height=HEIGHT)
        self.retargeter = network.start("retargeter", output="trajectory", robot=name)
        self.robot, self.operator = Driver(network.node, name, *driver), Operator(network.node)
        self.statuses, self._undo = network.record(TeleopStatus, "teleop_status"), []

    def advice(self):
        return "; ".join(self.statuses[-1].advice) if self.statuses else ""

    def squeeze(self):
        for value in np.linspace(0, 1, 40):
            self.operator.trigger = float(value)
            time.sleep(0.01)


def serve_gripper(node, kind, name):
    """Goals take half a second each, and none pre-empts another. Return the list of them."""
    goals = []

    async def execute(goal):
        goals.append(goal.request.command)
        done = Future()
        timer = node.create_timer(0.5, lambda: timer.cancel() or done.set_result(True))
        await done
        goal.succeed()
        return kind.Result()

    ActionServer(node, kind, name, execute, callback_group=ReentrantCallbackGroup())
    return goals


def test_a_frankas_own_state_is_watched_and_its_hand_gets_one_goal_for_one_pull(network):
    lab = Lab(network, "fr3", 30, "franka/joint_states")
    wait_for(lambda: "no gripper serves the action /franka_gripper" in lab.advice(), "the advice")
    goals = serve_gripper(network.node, GripperCommand, "franka_gripper/gripper_action")
    wait_for(lambda: "gripper" not in lab.advice(), "the gripper")
    lab.engage(0.5)
    lab.squeeze()
    wait_for(lambda: goals and goals[-1].position == 0, "the hand to close", 20)
    lab.operator.trigger = 0.0
    wait_for(lambda: goals[-1].position > 0.038, "the hand to open", 20)
    assert len(goals) <= 3 and goals[-1].position < 0.0395

    lab.engage(0.3)
    lab.robot.silent = True
    wait_for(lambda: lab.is_("idle"), "a stop", 20)
    assert "joint_states for fr3_arm_controller is not arriving" in lab.advice()


def test_an_xarm_follows_although_its_joint_states_are_slow(network):
    lab = Lab(network, "xarm7", 10)
    lab.engage(2)
    assert np.abs(lab.robot.q - lab.robot.robot.ready).max() > 0.1


def test_joint_states_that_are_too_slow_are_named_as_that(network):
    lab = Lab(network, "ur5", 10)
    wait_for(lambda: "comes at 10 Hz, and must come at 20 Hz" in lab.advice(), "the advice")


def test_a_parallel_gripper_is_served(network):
    goals = serve_gripper(network.node, ParallelGripperCommand, "gripper_controller/gripper_cmd")
    lab = Lab(network, "so101", 100)
    lab.engage(0.5)
    lab.squeeze()
    wait_for(lambda: goals and list(goals[-1].position) == [0], "the gripper to close", 20)
    assert goals[-1].name == ["gripper"]


def test_talos_grippers_get_trajectories(network):
    lab = Lab(network, "talos", 100)
    wait_for(lambda: "no gripper listens on /gripper_left_controller" in lab.advice(), "advice")
    sent = network.record(JointTrajectory, "gripper_left_controller/joint_trajectory")
    lab.engage(0.5)
    lab.squeeze()
    wait_for(lambda: sent and sent[-1].points[0].positions[0] == pytest.approx(-0.95), "a grip", 20)
    assert sent[-1].joint_names == ["gripper_left_joint"]
    assert messages.seconds(sent[-1].points[0].time_from_start) > 0.9


def test_a_bag_recorder_is_no_controller(network):
    recorder = rclpy.create_node("rosbag2_recorder", context=network.node.context)
    recorder.create_subscription(JointTrajectory, "ur_arm_controller/joint_trajectory", print, 1)
    urdf = robot("ur5").config.urdf
    network.start("retargeter", output="trajectory", robot="ur5", urdf=urdf)
    statuses = network.record(TeleopStatus, "teleop_status")
    states = network.node.create_publisher(JointState, "joint_states", 1)
    names, q = robot("ur5").description.joint_names, robot("ur5").ready.tolist()
    network.node.create_timer(0.01, lambda: states.publish(JointState(name=names, position=q)))
    wait_for(lambda: recorder.count_publishers("ur_arm_controller/joint_trajectory"), "the node")
    time.sleep(1.5)
    assert "no controller listens" in statuses[-1].advice[0]
