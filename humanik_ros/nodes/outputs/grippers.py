"""The ways that a position reaches a gripper."""

from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Duration
from control_msgs import action
from rclpy.action import ActionClient
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from humanik_ros.nodes.outputs.base import COMMANDS, GripperPublisher, Output
from humanik_ros.nodes.runtime import messages
from humanik_ros.robot.config import Gripper

_QUICKEST = 0.15
"""Seconds that a gripper's trajectory takes at least."""


class TopicGripper(GripperPublisher):
    """A real gripper's controller, which takes its commands on a topic."""

    def __init__(self, output: Output, topic: str, on_done: Callable[[], None]) -> None:
        super().__init__(output.node, topic, on_done)
        self._manager, self._controller = output.manager_of(self._publisher.topic_name)

    def trouble(self) -> str:
        """Why the trigger would do nothing, or an empty string."""
        if not self._publisher.get_subscription_count():
            return f"no gripper listens on {self._publisher.topic_name}"
        return self._manager.refusal(self._controller)


class TrajectoryGripper(TopicGripper):
    """A trajectory controller with one joint, as Talos has."""

    kind, qos = JointTrajectory, COMMANDS

    def __init__(self, output: Output, gripper: Gripper, on_done: Callable[[], None]) -> None:
        super().__init__(output, f"{gripper.controller}/joint_trajectory", on_done)
        description = output.robot.description
        self._name, self._joint = gripper.joint, description.joint(gripper.joint)
        self._joints, self._speed = output.joints, description.speeds[self._joint]

    def _message(self, position: float) -> Any:
        distance = abs(position - self._joints.positions()[self._joint])
        time = messages.to_stamp(max(distance / self._speed, _QUICKEST), Duration)
        point = JointTrajectoryPoint(positions=[position], time_from_start=time)
        return JointTrajectory(joint_names=[self._name], points=[point])


class ActionGripper:
    """A GripperCommand or a ParallelGripperCommand action, whichever its server turns out to be."""

    def __init__(self, output: Output, gripper: Gripper, on_done: Callable[[], None]) -> None:
        self._node, self._gripper, self._on_done = output.node, gripper, on_done
        self._name = output.node.resolve_topic_name(gripper.action)
        self._manager, self._controller = output.manager_of(self._name)
        self._client: Any = None
        self._is_parallel = self._was_refused = False

    def send(self, position: float) -> None:
        """See `GripperPublisher`."""
        if not self._connect():
            self._on_done()
            return
        if self._is_parallel:
            goal = action.ParallelGripperCommand.Goal()
            goal.command.name, goal.command.position = [self._gripper.joint], [position]
            goal.command.effort = [self._gripper.effort]
        else:
            goal = action.GripperCommand.Goal()
            goal.command.position, goal.command.max_effort = position, self._gripper.effort
        self._client.send_goal_async(goal).add_done_callback(self._on_answer)

    def trouble(self) -> str:
        """See `GripperPublisher`."""
        if refusal := self._manager.refusal(self._controller):
            return refusal
        if not self._connect():
            return f"no gripper serves the action {self._name}"
        return f"{self._name} refused the last goal" if self._was_refused else ""

    def _connect(self) -> bool:
        if self._client is None:
            for server in self._node.get_publishers_info_by_topic(f"{self._name}/_action/feedback"):
                self._is_parallel = "ParallelGripperCommand" in server.topic_type
                kind = action.ParallelGripperCommand if self._is_parallel else action.GripperCommand
                self._client = ActionClient(self._node, kind, self._name)
                break
        return bool(self._client and self._client.server_is_ready())

    def _on_answer(self, future: Any) -> None:
        handle = future.result()
        self._was_refused = not handle.accepted
        if self._was_refused:
            self._on_done()
        elif not self._gripper.preempts:
            handle.get_result_async().add_done_callback(lambda _: self._on_done())
