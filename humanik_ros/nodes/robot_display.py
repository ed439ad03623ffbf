"""The robot_display node: a real robot's joint states in, a copy of it beside the operator out."""

import math
from collections.abc import Iterable

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.poses import composed, inverted
from humanik_ros.nodes.outputs.base import JOINT_STATES
from humanik_ros.nodes.publishing.robot import DRAW_PERIOD, RobotPublisher
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.runtime.parameters import DisplayParameters
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.placement import link_pose, root_pose
from humanik_ros.robot.description.urdf import Description


class RobotDisplay(BaseNode):
    """Draws the robot once its arms have been reported, and until then says what is missing.

    A driver may publish no TF, or a tree that is partial, unjoined or on another clock. So the copy
    has frames and topics of its own, and hangs under `world_frame`.
    """

    def __init__(self) -> None:
        super().__init__("robot_display")
        self._settings = parameters = self.read_parameters(DisplayParameters)
        self._config = config = RobotConfig.load(parameters.robot)
        topics = dict(graph.DISPLAY)
        floor, prefix = graph.DISPLAY_FLOOR, graph.DISPLAY_FRAMES
        self._output = RobotPublisher(self, config, floor, prefix, topics["robot_description"])
        self._static = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._states = self.create_publisher(JointState, topics["joint_states"], RELIABLE)
        self._positions = dict(config.unreported)
        self._heard: dict[str, float] = {}
        self._low_state = b""

        own = Description.from_file(parameters.urdf) if parameters.urdf else None
        self._place(own or config.description())
        self._is_described = bool(own) or parameters.output == "arm_sdk"
        if not self._is_described:
            self.listen(String, "robot_description", self._on_description, LATCHED)
        if parameters.output == "arm_sdk":
            # Only a G1's workspace has Unitree's messages.
            from unitree_hg.msg import LowState

            self._source = self.listen(LowState, "lowstate", self._on_low_state, raw=True)
        else:
            self._source = self.listen(JointState, "joint_states", self._on_joints, JOINT_STATES)
        self.create_timer(DRAW_PERIOD, self._draw)

    def _place(self, description: Description) -> None:
        config, world = self._config, self._settings.world_frame
        arm_joints = [
            description.joint_names[joint]
            for arm in config.driven_arms.values()
            for joint in description.joints_between(config.base, arm.tip)
        ]
        stand = messages.on_floor(*self._settings.origin)
        root = composed(stand, root_pose(config, description))
        self._output.place(description, root)
        self._names, self._arm_joints = description.joint_names, arm_joints
        # A frame that is not one of the robot's links is taken to be on the floor, under the robot.
        is_link = world in description.links
        floor = inverted(composed(root, link_pose(description, world)) if is_link else stand)
        self._static.publish(messages.tf_message([(world, graph.DISPLAY_FLOOR, floor)]))

    def _on_description(self, message: String) -> None:
        try:
            self._place(Description(message.data))
            self._is_described = True
        except HumanikError as error:
            self.warn(f"The robot in robot_description cannot be drawn: {error}")

    def _on_joints(self, message: JointState) -> None:
        self._note(zip(message.name, message.position, strict=False))

    def _on_low_state(self, data: bytes) -> None:
        # It comes at up to 1 kHz, so only one a frame is decoded.
        self._low_state = data

    def _note(self, positions: Iterable[tuple[str, float]]) -> None:
        finite = {name: position for name, position in positions if math.isfinite(position)}
        self._positions |= finite
        self._heard |= dict.fromkeys(finite, self.now())

    def _draw(self) -> None:
        if self._low_state:
            from humanik_ros.nodes.outputs.arm_sdk import MOTORS

            state = deserialize_message(self._low_state, self._source.msg_type)
            self._low_state = b""
            self._note(zip(MOTORS, (motor.q for motor in state.motor_state), strict=False))
        oldest = min(self._heard.get(name, -math.inf) for name in self._arm_joints)
        silent = self._source.topic if self.now() - oldest > graph.INPUT_SILENCE else ""
        self._output.markers.missing = silent if self._is_described else "robot_description"
        if self._is_described and oldest > -math.inf:
            q = [self._positions.get(name, 0.0) for name in self._names]
            self._output.publish(np.array(q))
            if not silent and self._states.get_subscription_count():
                message = JointState(name=self._names, position=q)
                message.header.stamp = self.get_clock().now().to_msg()
                self._states.publish(message)


NODE = RobotDisplay
