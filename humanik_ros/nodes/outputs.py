"""The ways that commands reach a robot, other than the G1's own."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from humanik_ros.nodes import messages
from humanik_ros.nodes.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.graph import PREVIEW_TRAJECTORY
from humanik_ros.robot.config import Gripper
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.safety.joint_monitor import JointMonitor
from humanik_ros.teleop.tick_result import OutputTraits, TickResult

COMMANDS = QoSProfile(depth=1)
"""Only the newest command is ever sent again, so a link that comes back replays nothing."""
JOINT_STATES = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Deep enough that a gripper's joint states, on the same topic, do not push out the arm's."""
_SPACING = 0.04
"""Seconds between a trajectory's points. Closer ones would turn a late message into a jolt."""


class Output:
    """Sends each `TickResult` to a robot's controllers, and the robot's joint states to `joints`.

    Attributes:
        publishers: the command topics, which nobody else may publish on.
    """

    traits = OutputTraits()

    def __init__(self, node: BaseNode, robot: Robot, joints: JointMonitor, period: float) -> None:
        self.node, self.robot, self.joints, self.period = node, robot, joints, period
        self.publishers: dict[str, Any] = {}

    def send(self, result: TickResult) -> None:
        """Send one tick's commands."""
        raise NotImplementedError

    def inhibit_reason(self) -> str:
        """Why commands must not be sent now, or an empty string."""
        for publisher in self.publishers.values():
            if self.node.count_publishers(publisher.topic_name) > 1:
                return f"something else publishes on {publisher.topic_name}"
            if not publisher.get_subscription_count():
                return f"no controller listens on {publisher.topic_name}"
        return ""

    def _connect(self, kind: type, topic: str) -> None:
        """Publish on `topic`, formatted with each controller's name, and read joint_states."""
        for name, group in self.robot.groups.items():
            self.publishers[name] = self.node.create_publisher(
                kind, topic.format(group.controller), COMMANDS
            )
        self.node.listen(JointState, "joint_states", self._on_joints, JOINT_STATES)

    def _on_joints(self, message: JointState) -> None:
        stamp = messages.seconds(message.header.stamp)
        has_velocities = len(message.velocity) > 0
        self.joints.note(self.node.now(), stamp, message.name, message.position, has_velocities)


class TrajectoryOutput(Output):
    """joint_trajectory_controller. Each message goes all the way to rest."""

    traits = OutputTraits(finishes_brakes=True)
    topic = "{}/joint_trajectory"

    def __init__(self, node: BaseNode, robot: Robot, joints: JointMonitor, period: float) -> None:
        super().__init__(node, robot, joints, period)
        self._connect(JointTrajectory, self.topic)
        self._point = cache(self._new_point)
        self._messages = {
            name: JointTrajectory(joint_names=group.joint_names)
            for name, group in robot.groups.items()
        }
        self._busy: dict[str, bool] = {}
        for publisher in self.publishers.values():
            action = publisher.topic_name.replace("/joint_trajectory", "/follow_joint_trajectory")
            node.listen(
                GoalStatusArray,
                f"{action}/_action/status",
                partial(self._on_goals, action),
                LATCHED,
            )

    def send(self, result: TickResult) -> None:
        """See `Output`. The stamp stays zero, which means now on the controller's own clock."""
        for command in result.commands:
            if command.is_news:
                brake = command.brake(_SPACING).tolist()
                points = [self._point(index) for index in range(len(brake))]
                for point, state in zip(points, brake, strict=True):
                    point.positions, point.velocities = state
                message = self._messages[command.group.name]
                message.points = points
                self.publishers[command.group.name].publish(message)

    def inhibit_reason(self) -> str:
        """See `Output`."""
        busy = [action for action, is_busy in self._busy.items() if is_busy]
        return f"a goal is active on {busy[0]}" if busy else super().inhibit_reason()

    def _new_point(self, index: int) -> JointTrajectoryPoint:
        """A point to fill again and again, which is much faster than making one each time."""
        time = self.period + (index + 1) * _SPACING
        return JointTrajectoryPoint(time_from_start=messages.to_stamp(time, Duration))

    def _on_goals(self, action: str, message: GoalStatusArray) -> None:
        active = (
            GoalStatus.STATUS_ACCEPTED,
            GoalStatus.STATUS_EXECUTING,
            GoalStatus.STATUS_CANCELING,
        )
        self._busy[action] = any(goal.status in active for goal in message.status_list)


class PreviewOutput(TrajectoryOutput):
    """The simulated robot, on topics that no real controller has."""

    topic = PREVIEW_TRAJECTORY


class PositionOutput(Output):
    """A forward position controller, which takes each tick's positions and holds the last."""

    def __init__(self, node: BaseNode, robot: Robot, joints: JointMonitor, period: float) -> None:
        super().__init__(node, robot, joints, period)
        self._connect(Float64MultiArray, "{}/commands")

    def send(self, result: TickResult) -> None:
        """See `Output`."""
        for command in result.commands:
            message = Float64MultiArray(data=command.positions.tolist())
            self.publishers[command.group.name].publish(message)


def gripper_output(node: BaseNode, gripper: Gripper, topic: str | None) -> Callable[[float], None]:
    """A function that sends a position to `topic`, or without one to the `gripper`'s action."""
    if topic:
        publisher = node.create_publisher(Float64MultiArray, topic, RELIABLE)
        return lambda position: publisher.publish(Float64MultiArray(data=[position]))

    # Only robots with such a gripper need this package.
    from control_msgs.action import GripperCommand

    client = ActionClient(node, GripperCommand, gripper.action)

    def send(position: float) -> None:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, gripper.effort
        if client.server_is_ready():
            client.send_goal_async(goal)
        else:
            node.warn(f"No gripper serves the action {gripper.action}")

    return send
