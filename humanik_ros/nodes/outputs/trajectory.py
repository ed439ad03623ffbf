"""The output `trajectory`, for ros2_control's joint_trajectory_controller."""

import math
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.action import ActionClient
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory
from unique_identifier_msgs.msg import UUID

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.nodes.outputs.base import Output
from humanik_ros.nodes.outputs.senders import SendersOutput, TrajectorySender
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED, BaseNode
from humanik_ros.robot.model import Group
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import Command, TickResult
from humanik_ros.teleop.trajectory_stream import Trajectory, TrajectoryStream

_READING_PERIOD = 0.015
"""Seconds between the reports that are read. A Franka sends a thousand a second."""
_RACE = 0.1
"""Seconds within which our message may have replaced a goal that we had not yet heard of."""
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class TrajectoryOutput(SendersOutput):
    """A real robot's trajectory controllers."""

    senders: "dict[str, ControllerSender]"

    def __init__(self, node: BaseNode, session: Session) -> None:
        super().__init__(node, session)
        self._connect(JointTrajectory, "{}/joint_trajectory", self.robot.config.joint_states)
        groups = self.robot.groups.items()
        self.senders = {
            name: ControllerSender(self, group, session.thresholds) for name, group in groups
        }

    def inhibit_reason(self) -> str:
        """See `Output`."""
        reasons = [controller.inhibit_reason() for controller in self.senders.values()]
        return super().inhibit_reason() or max(reasons)


class ControllerSender(TrajectorySender):
    """For a joint_trajectory_controller. Until its controller_state has a publisher, the receiver
    may be any other kind."""

    def __init__(self, output: Output, group: Group, thresholds: Thresholds) -> None:
        super().__init__(output, group, thresholds)
        node, name = output.node, self._publisher.topic_name.rpartition("/")[0]
        self._stream = TrajectoryStream(group, thresholds)
        self._action = f"{name}/follow_joint_trajectory"
        self._is_own = f"{group.controller}/controller_state" in output.robot.config.joint_states
        self._reports = node.listen(
            JointTrajectoryControllerState, f"{name}/controller_state", self._on_report, raw=True
        ).topic_name
        self._statuses = node.listen(
            GoalStatusArray, f"{self._action}/_action/status", self._on_goals, LATCHED
        ).topic_name
        self._client = ActionClient(node, FollowJointTrajectory, self._action)
        self._own_goal, self._read, self._sent = b"", -math.inf, -math.inf
        self._does_report = self._is_withdrawn = False
        self._has_goal = self._had_goal = self._must_preempt = False
        self._fault: Fault | None = None
        self._unfit = ""

    def send(self, now: float, result: TickResult, command: Command | None) -> None:
        """See `TrajectorySender`. Sending nothing is safe: the last message holds a brake."""
        if self._has_goal:
            self._preempt(now)
        elif self._fault:
            self._withdraw(now)
        elif command and self._does_report:
            self._publish(self._stream.extend(now, result, command))
            self._output.joints.setpoints[self._group.joints] = self._stream.setpoint
            self._sent, self._is_withdrawn = now, False
        else:
            super().send(now, result, command)

    def take_fault(self, now: float) -> Fault | None:
        """See `Output`."""
        self._fault = self._stream.take_fault(now) if self._does_report else None
        # A goal that we have pre-empted may be over before the next tick.
        had_goal, self._had_goal = self._had_goal, self._has_goal
        return Fault(f"a goal is active on {self._action}") if had_goal else self._fault

    def inhibit_reason(self) -> str:
        """See `Output`."""
        count = self._output.node.count_publishers
        self._does_report = self._does_report or count(self._reports) > 0
        self._has_goal = self._has_goal and count(self._statuses) > 0
        return self._unfit

    def _withdraw(self, now: float) -> None:
        """Replace a message that may still be on its way by one that has expired."""
        if not self._is_withdrawn and now - self._sent < _RACE:
            self._publish(Trajectory(1, [0.0], [[self._stream.setpoint.tolist(), []]]))
        self._is_withdrawn = True

    def _preempt(self, now: float) -> None:
        """End somebody else's goal by one of our own. If our message has replaced its trajectory,
        the controller would otherwise tell its client of success."""
        if self._must_preempt and not self._fault and (brake := self._stream.remainder(now)):
            self._must_preempt, self._own_goal = False, uuid.uuid4().bytes
            goal = FollowJointTrajectory.Goal(trajectory=self._filled(brake))
            self._client.send_goal_async(goal, goal_uuid=UUID(uuid=list(self._own_goal)))

    def _on_goals(self, message: GoalStatusArray) -> None:
        now, is_known = self._output.node.now(), self._has_goal
        self._has_goal = any(
            goal.status in _ACTIVE and bytes(goal.goal_info.goal_id.uuid) != self._own_goal
            for goal in message.status_list
        )
        if self._has_goal and not is_known:
            self._had_goal, self._must_preempt = True, now - self._sent < _RACE
            self._preempt(now)

    def _on_report(self, data: bytes) -> None:
        now, group, joints = self._output.node.now(), self._group, self._output.joints
        self._stream.count_report(now)
        if 0 <= now - self._read < _READING_PERIOD:
            return
        self._read, report = now, deserialize_message(data, JointTrajectoryControllerState)
        self._does_report, self._unfit = True, _why_unfit(group, report)
        if not self._unfit:
            stamp, names = messages.seconds(report.header.stamp), report.joint_names
            self._stream.note(now, stamp, _in_order(group, names, report.reference.positions))
            joints.setpoints[group.joints] = self._stream.setpoint
            if self._is_own:
                joints.note(now, stamp, names, report.feedback.positions, is_own=True)


def _why_unfit(group: Group, report: Any) -> str:
    if sorted(report.joint_names) != sorted(group.joint_names):
        return (
            f"{group.controller} has the joints {', '.join(report.joint_names)}, "
            f"and not {', '.join(group.joint_names)}"
        )
    # Humble's report has no such field, and an older controller leaves it at zero.
    if 0 < getattr(report, "speed_scaling_factor", 1.0) < 1:
        return f"{group.controller} scales its speed; set that to 100%, and lower `speed` instead"
    return ""


def _in_order(group: Group, names: list[str], values: Sequence[float]) -> Floats:
    if len(values) != len(names) or not math.isfinite(sum(values)):
        raise HumanikError(f"{group.controller} reports no finite reference for each joint")
    return np.array([values[names.index(name)] for name in group.joint_names])


OUTPUT = TrajectoryOutput
