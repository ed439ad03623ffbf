"""The output `position`, for ros2_control's forward_command_controller."""

import math

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from humanik_ros.nodes.outputs.base import Output
from humanik_ros.nodes.runtime.base import BaseNode
from humanik_ros.teleop.cadence import Cadence
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.tick_result import TickResult


class PositionOutput(Output):
    """That controller applies the last positions in each cycle, so its cycles cause the ticks."""

    def __init__(self, node: BaseNode, session: Session) -> None:
        super().__init__(node, session)
        self._connect(Float64MultiArray, "{}/commands", self.robot.config.joint_states)
        self._controllers = {n: self.manager_of(p.topic_name) for n, p in self.publishers.items()}
        self._cadence = Cadence(1 / session.thresholds.rate)
        self._leader = next(iter(self.robot.groups.values()))
        self._interrupted: set[str] = set()
        self._is_moving = False

    def _command(self, now: float, result: TickResult) -> None:
        self._is_moving = bool(result.commands)
        for name in self._interrupted:
            joints = self.robot.groups[name].joints
            self.joints.setpoints[joints] = self.joints.measured[joints]
        for command in result.commands:
            if command.group.name in self._interrupted:
                # The arm stopped with its controller, so the brake would now be a step.
                if command.is_braking:
                    continue
                self._interrupted.remove(command.group.name)
                self.joints.setpoints[command.group.joints] = math.nan
            message = Float64MultiArray(data=command.positions.tolist())
            self.publishers[command.group.name].publish(message)

    def sets_pace(self, now: float) -> bool:
        """See `Output`."""
        return self._cadence.is_beating(now)

    def inhibit_reason(self) -> str:
        """See `Output`."""
        refusals = []
        for name, (manager, controller) in self._controllers.items():
            joints = self.robot.groups[name].joint_names
            refusals.append(manager.refusal(controller, joints, is_urgent=self._is_moving))
            if manager.is_inactive(controller):
                self._interrupted.add(name)
        return max(refusals) or super().inhibit_reason()

    def _on_joints(self, is_own: bool, message: JointState) -> None:
        now, before = self.node.now(), self.joints.measured_since[self._leader]
        super()._on_joints(is_own, message)
        is_news = self.joints.measured_since[self._leader] != before
        if is_news and (beat := self._cadence.note(now)) is not None:
            self.on_beat(beat)


OUTPUT = PositionOutput
