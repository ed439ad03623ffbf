"""The simulated_robot node: a robot without physics, which follows the retargeter's preview."""

from functools import partial

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.publishing.robot import DRAW_PERIOD, RobotPublisher
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.parameters import SimulationParameters
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.robot.ros2_control.trajectory_follower import TrajectoryFollower


class SimulatedRobot(BaseNode):
    """Publishes what a driver and robot_state_publisher would: joint states, the URDF and TF."""

    def __init__(self) -> None:
        super().__init__("simulated_robot")
        parameters = self.read_parameters(SimulationParameters)
        self._robot = robot = Robot(RobotConfig.load(parameters.robot))
        self._q = robot.ready.copy()
        self._followers = []
        for group in robot.groups.values():
            follower = TrajectoryFollower(group.joint_names, self._q[group.joints])
            self._followers.append((group.joints, follower))
            topic = graph.PREVIEW_TRAJECTORY.format(group.controller)
            self.listen(JointTrajectory, topic, partial(self._on_trajectory, follower))
        for side, arm in robot.config.driven_arms.items():
            if arm.gripper:
                joint = robot.description.joint(arm.gripper.joint)
                topic = graph.PREVIEW_GRIPPER.format(side)
                self.listen(Float64MultiArray, topic, partial(self._on_gripper, joint))

        output = RobotPublisher(
            self, robot.config, parameters.world_frame, parameters.frame_prefix, "robot_description"
        )
        stand = messages.on_floor(*parameters.origin, robot.config.root_height)
        output.place(robot.description, stand)
        output.publish(self._q)
        self._states = self.create_publisher(JointState, "joint_states", RELIABLE)
        robot.frames(self._q)
        self.create_timer(1 / 100, self._publish_states)
        self.create_timer(DRAW_PERIOD, lambda: output.publish(self._q))

    def _on_trajectory(self, follower: TrajectoryFollower, message: JointTrajectory) -> None:
        times = [messages.seconds(point.time_from_start) for point in message.points]
        positions = [point.positions for point in message.points]
        velocities = [point.velocities for point in message.points]
        follower.replace(self.now(), message.joint_names, times, positions, velocities)

    def _on_gripper(self, joint: int, message: Float64MultiArray) -> None:
        if len(message.data) != 1 or not np.isfinite(message.data[0]):
            raise HumanikError("a gripper command must be one finite position")
        self._q[joint] = message.data[0]

    def _publish_states(self) -> None:
        now, velocities = self.now(), np.zeros(len(self._q))
        for joints, follower in self._followers:
            self._q[joints], velocities[joints] = follower.state(now)
        message = JointState(name=self._robot.description.joint_names, position=self._q.tolist())
        message.velocity, message.header.stamp = velocities.tolist(), messages.to_stamp(now)
        self._states.publish(message)


NODE = SimulatedRobot
