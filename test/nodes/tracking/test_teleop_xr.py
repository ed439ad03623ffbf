"""A first session with teleop-xr's bridge, through each mistake on the way to a moving robot."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Pose, PoseStamped
from humanik_ros.msg import ArmTarget, TeleopStatus
from network import wait_for
from people import HEIGHT, script
from rig import SIDES
from scipy.spatial import KDTree
from sensor_msgs.msg import JointState, Joy

from humanik_ros.devices.source import Source
from humanik_ros.geometry.poses import composed, inverted
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.graph import NodeSpec

RATE = 72
ANATOMICAL = script(4.5, RATE, start=2.3)[1]


def as_the_bridge_sends(poses):
    """WebXR's viewer and aim poses, with every axis then renamed to ROS's."""
    aim = Source.load("openxr_aim")
    joints = aim.head.pose(), aim.left_hand.pose(1), aim.right_hand.pose(-1)
    webxr = composed(composed(aim.world.pose(), poses), np.array([*map(inverted, joints)]))
    return webxr[..., [2, 0, 1, 5, 3, 4, 6]] * [-1, -1, 1, -1, -1, 1, 1]


class Bridge:
    """Its topics, order and QoS, its stamps in whole milliseconds, and a Quest's gamepad."""

    def __init__(self, node):
        names = ["xr/head", *(f"xr/controller_{side}" for side in SIDES)]
        self._poses = [node.create_publisher(PoseStamped, f"{name}/pose", 1) for name in names]
        self._joys = [None, *(node.create_publisher(Joy, f"{name}/joy", 1) for name in names[1:])]
        self._frames, self._frame = as_the_bridge_sends(ANATOMICAL), 0
        self.unit, self.squeeze, self.has_gamepads = 1.0, False, False
        node.create_timer(1 / RATE, self._send)

    def _send(self):
        self._frame, last = self._frame + 1, len(self._frames) - 1
        poses = self._frames[abs(self._frame % (2 * last) - last)] * np.repeat(
            [self.unit, 1], [3, 4]
        )
        message, pressed = PoseStamped(), [0, int(self.squeeze), 0, 0, 0, 0, 0]
        message.header.stamp = messages.to_stamp(round(time.time() + 40, 3))
        message.header.frame_id = "xr_local"
        joy = Joy(header=message.header, buttons=pressed, axes=[0.0] * 4 + [*map(float, pressed)])
        for publisher, gamepad, pose in zip(self._poses, self._joys, poses.tolist(), strict=True):
            messages.write_pose(message.pose, pose)
            publisher.publish(message)
            if gamepad and self.has_gamepads:
                gamepad.publish(joy)


def test_each_reason_for_standing_still_is_given_and_then_the_g1_follows(network):
    nodes = network.start_together(
        NodeSpec("body_tracker", {"source": "teleop_xr", "height": HEIGHT}),
        NodeSpec("retargeter", {"source": "teleop_xr"}),
    )
    statuses = network.record(TeleopStatus, "teleop_status")

    def is_told(*texts):
        for text in texts:
            wait_for(lambda t=text: statuses and t in "; ".join(statuses[-1].advice), text)

    is_told("waiting for robot_description")
    simulation = network.start("simulated_robot")
    is_told(
        "no poses on xr/head/pose, xr/controller_left/pose, xr/controller_right/pose: nothing publ",
        "no deadman: xr/controller_left/joy is not arriving",
    )
    nodes.wait_for_log("no deadman")
    bridge = Bridge(network.node)
    bridge.unit = 100.0
    is_told("are the poses in metres")
    bridge.unit, bridge.squeeze, bridge.has_gamepads = 1.0, True, True
    is_told("let go of the deadman and press it again")
    bridge.squeeze = False
    is_told("hold the deadman: button 1 on xr/controller_right/joy")

    targets = network.record(ArmTarget, "left_arm_target")
    states = network.record(JointState, "joint_states")

    def follows():
        is_engaged = {group.phase for group in statuses[-1].groups} == {"engaged"}
        bridge.squeeze = is_engaged or not bridge.squeeze
        time.sleep(0.3)
        return is_engaged and np.ptp([state.position for state in states[:]], axis=0).max() > 0.5

    wait_for(follows, "the robot to follow")
    hands = [messages.read_pose(target.hand)[:3] for target in targets[:]]
    assert KDTree(ANATOMICAL[:, 1, :3]).query(hands)[0].max() < 1e-3
    assert not any("deadman" in line for line in statuses[-1].advice)
    assert 0 < statuses[-1].rate < 1.5 * RATE and statuses[-1].latency > 0

    simulation.stop()
    is_told("joint_states for left_arm_controller is not arriving")
    assert nodes.stop() == 0 and "Traceback" not in nodes.log


def test_poses_under_other_names_or_of_another_type_are_pointed_out(network):
    tracker, statuses = (
        network.start("body_tracker"),
        network.record(DiagnosticStatus, "human/status"),
    )
    network.node.create_publisher(PoseStamped, "left_hand_goal", 1)
    Bridge(network.node)
    tracker.wait_for_log("set source, as there are poses on /xr/controller_left/pose, /xr/contr")
    network.node.create_publisher(Pose, "head_pose", 1)
    tracker.wait_for_log("/head_pose is a geometry_msgs/msg/Pose, not a PoseStamped")
    wait_for(lambda: statuses and "not a PoseStamped" in statuses[-1].message, "the status")
