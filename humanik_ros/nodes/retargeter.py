"""The retargeter node: arm targets and a deadman in, guarded robot commands out."""

from functools import partial
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.msg import ArmTarget, GroupStatus, TeleopStatus
from humanik_ros.nodes import messages, outputs
from humanik_ros.nodes.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.graph import PREVIEW_GRIPPER
from humanik_ros.nodes.parameters import RetargeterParameters
from humanik_ros.robot.config import RobotConfig, Side
from humanik_ros.robot.description import Description
from humanik_ros.robot.model import Robot
from humanik_ros.robot.teleop import Teleop

_STATUS_PERIOD = 0.1
_CENSUS_PERIOD = 0.025


class Retargeter(BaseNode):
    """Starts once it has the robot's URDF. Until then it only says that it is waiting."""

    def __init__(self) -> None:
        super().__init__("retargeter")
        self._parameters = parameters = self.read_parameters(RetargeterParameters)
        self._config, self._source = (
            RobotConfig.load(parameters.robot),
            Source.load(parameters.source),
        )
        self._teleop: Teleop | None = None
        self._waiting = "waiting for robot_description; or set the parameter urdf"
        self._groups: list[tuple[str, str, str, str, bool]] = []
        self._status = self.create_publisher(TeleopStatus, "teleop_status", RELIABLE)
        self._reported = self._counted = 0.0
        self._stopping = False
        self.diagnose(self._describe)
        if parameters.urdf:
            self._start(Description.from_file(parameters.urdf))
        elif parameters.output == "arm_sdk":
            self._start(self._config.description())
        else:
            self.listen(String, "robot_description", self._on_description, LATCHED)
        self.create_timer(1 / parameters.guard.rate, self._tick)

    def wind_down(self) -> bool:
        """Brake, and end once the robot has been sent all of that."""
        if not self._teleop:
            return True
        self._stopping = True
        self._teleop.rival = "the retargeter is shutting down"
        if self._teleop.is_idle:
            for publisher in self._output.publishers.values():
                publisher.wait_for_all_acked(Duration(seconds=0.2))
        return self._teleop.is_idle

    def _on_description(self, message: String) -> None:
        if self._teleop:
            if message.data != self._teleop.robot.description.xml:
                raise HumanikError(
                    "robot_description has changed; restart the retargeter to use it"
                )
            return
        try:
            self._start(Description(message.data))
        except HumanikError as error:
            self._waiting = f"robot_description cannot be used: {error}"

    def _start(self, description: Description) -> None:
        self.get_logger().info(
            "Preparing the robot. The first time, compiling takes half a minute."
        )
        kind = _output_class(self._parameters.output)
        robot = Robot(self._config, description)
        teleop = Teleop(robot, self._parameters.guard, self._source.buttons, kind.runs_on)
        self._output = kind(self, teleop)
        self._inputs, self._grippers = [], {}
        for side, arm in self._config.driven_arms.items():
            self._inputs += [
                self.listen(
                    ArmTarget, f"{side}_arm_target", partial(self._on_target, teleop, side)
                ),
                self.listen(
                    Joy, self._source.topic(f"{side}_joy"), partial(self._on_joy, teleop, side)
                ),
            ]
            if arm.gripper:
                preview = self._parameters.output == "preview"
                topic = PREVIEW_GRIPPER.format(side) if preview else arm.gripper.topic
                self._grippers[side] = outputs.gripper_output(self, arm.gripper, topic)
        self._teleop = teleop
        self.get_logger().info(f"Ready. The output is {self._parameters.output}.")

    def _on_target(self, teleop: Teleop, side: Side, message: ArmTarget) -> None:
        stamp = messages.seconds(message.source_stamp) or messages.seconds(message.header.stamp)
        teleop.on_target(side, self.now(), stamp, messages.read_target(message))

    def _on_joy(self, teleop: Teleop, side: Side, message: Joy) -> None:
        teleop.on_joy(
            side, self.now(), messages.seconds(message.header.stamp), message.buttons, message.axes
        )

    def _tick(self) -> None:
        now, groups = self.now(), []
        if teleop := self._teleop:
            if not (self._stopping or 0 <= now - self._counted < _CENSUS_PERIOD):
                self._counted, teleop.rival = now, self._second_source() or self._output.obstacle()
            commands, grips = teleop.tick(now)
            self._output.send(commands)
            for side, position in grips.items():
                self._grippers[side](position)
            faults = {str(side): teleop.fault(side, now) for side in teleop.robot.arms}
            groups = [
                (n, g.phase.value, g.reason, faults.get(n, ""), g.blocked)
                for n, g in teleop.guards.items()
            ]
        if groups != self._groups or not 0 <= now - self._reported < _STATUS_PERIOD:
            self._report(now, groups)

    def _second_source(self) -> str:
        crowded = [s.topic_name for s in self._inputs if self.count_publishers(s.topic_name) > 1]
        return f"more than one node publishes on {crowded[0]}" if crowded else ""

    def _report(self, now: float, groups: list[Any]) -> None:
        for (name, phase, reason, *_), before in zip(groups, self._groups, strict=False):
            if (phase, reason) != before[1:3] and (phase, before[1]) != ("idle", "braking"):
                self.get_logger().info(f"{name}: {phase}{reason and ': ' + reason}")
        self._groups, self._reported = groups, now
        fields = GroupStatus.get_fields_and_field_types()
        status = TeleopStatus(output=self._parameters.output)
        status.header.stamp = messages.to_stamp(now)
        status.groups = [GroupStatus(**dict(zip(fields, group, strict=True))) for group in groups]
        self._status.publish(status)

    def _describe(self) -> tuple[str, dict[str, str]]:
        faults = dict.fromkeys(fault for _, _, _, fault, _ in self._groups if fault)
        values = {"output": self._parameters.output} | {
            name: phase for name, phase, *_ in self._groups
        }
        return "; ".join(faults) if self._teleop else self._waiting, values


def _output_class(name: str) -> type[outputs.Output]:
    if name == "arm_sdk":
        # Only a G1's workspace has Unitree's messages.
        from humanik_ros.nodes.arm_sdk import ArmSdkOutput

        return ArmSdkOutput
    kinds = {
        "preview": outputs.PreviewOutput,
        "trajectory": outputs.TrajectoryOutput,
        "position": outputs.PositionOutput,
    }
    return kinds[name]


NODE = Retargeter
