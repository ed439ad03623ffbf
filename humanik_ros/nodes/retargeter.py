"""The retargeter node: arm targets and a deadman in, supervised robot commands out."""

import math
import time
from functools import partial
from importlib import import_module

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from humanik_ros.body.anatomy import SIDES, Side
from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.poses import to_poses
from humanik_ros.msg import ArmTarget, GroupStatus, TeleopStatus
from humanik_ros.nodes.outputs.base import Output
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.runtime.meter import Meter
from humanik_ros.nodes.runtime.parameters import RetargeterParameters
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.model import Robot
from humanik_ros.settings import checked
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.warm_up import rehearse

_STATUS_PERIOD = 0.1
_CENSUS_PERIOD = 0.02
_TUNABLE = ("scale", "speed")
_MOST_ANSWERS = 4
"""Ticks a period that targets may cause. A flood of them must leave time for all else."""


class Retargeter(BaseNode):
    """Starts once it has the robot's URDF. Until then it only says that it is waiting.

    It ticks as soon as every arm has its new target, and otherwise a period after the last tick.
    An output can set the pace in place of both.
    """

    def __init__(self) -> None:
        super().__init__("retargeter")
        self._settings = parameters = self.read_parameters(RetargeterParameters, _TUNABLE)
        self._preset = RobotConfig.load(parameters.robot)
        self._tuning = parameters.model_dump(include=set(_TUNABLE))
        self._config = _tuned(self._preset, self._tuning)
        self._source = Source.load(parameters.source)
        # Each output needs messages that not every workspace has.
        module = import_module(f"humanik_ros.nodes.outputs.{parameters.output}")
        self._kind: type[Output] = module.OUTPUT
        self._period = 1 / parameters.guard.rate
        self._session: Session | None = None
        self._waiting = "waiting for robot_description; or set the parameter urdf"
        self._tracker, self._meter = ("", -math.inf), Meter()
        self._stamps, self._answered = dict.fromkeys(self._config.driven_arms, -1.0), 0.0
        self._ticked = -math.inf
        self._status = TeleopStatus(output=parameters.output)
        self._statuses = self.create_publisher(TeleopStatus, "teleop_status", RELIABLE)
        self._stopping, self._inhibit_reason, self._is_automatic = False, "", False
        self.add_on_set_parameters_callback(self._on_parameters)
        self.listen(DiagnosticStatus, graph.TRACKER_STATUS, self._on_tracker)
        if parameters.urdf:
            self._start(Description.from_file(parameters.urdf))
        elif parameters.output == "arm_sdk":
            self._start(self._config.description())
        else:
            self.listen(String, "robot_description", self._on_description, LATCHED)
        self._timer = self.create_timer(self._period, self._on_timer)
        self.create_timer(_CENSUS_PERIOD, self._take_census)
        self.diagnose(self._describe)

    def wind_down(self) -> bool:
        """Brake, and end once the robot has been sent all of that."""
        if not self._session:
            return True
        self._stopping, self._inhibit_reason = True, "the retargeter is shutting down"
        if self._session.is_idle:
            for publisher in self._output.publishers.values():
                publisher.wait_for_all_acked(Duration(seconds=0.2))
        return self._session.is_idle

    def _on_description(self, message: String) -> None:
        if self._session:
            if message.data != self._session.robot.description.xml:
                raise HumanikError(
                    "robot_description has changed; restart the retargeter to use it"
                )
            return
        try:
            self._start(Description(message.data))
        except HumanikError as error:
            self._waiting = f"robot_description does not fit robot:={self._settings.robot}: {error}"

    def _start(self, description: Description) -> None:
        self._waiting = (
            "preparing the robot, which takes seconds, or a minute before `humanik prepare`"
        )
        self.get_logger().info(self._waiting.capitalize())
        self._report(self.now())
        robot = Robot(self._config, description)
        for warning in robot.warnings:
            self.warn(warning)
        rehearse(robot)
        session = Session(robot, self._settings.guard, self._source, self._kind.traits)
        self._output = self._kind(self, session)
        self._output.on_beat = self._on_beat
        arms = self._config.driven_arms
        on_joy, on_target = partial(self._on_joy, session), partial(self._on_target, session)
        # Of messages that arrive together, the deadmen's are read before a target causes a tick.
        self._inputs = [
            self.listen(Joy, self._source.topic(f"{side}_joy"), partial(on_joy, side, False))
            for side in arms
        ]
        self._automatic_deadmen = [
            self.listen(Joy, graph.PREVIEW_JOY.format(side), partial(on_joy, side, True))
            for side in arms
            if self._settings.output == "preview"
        ]
        self._inputs += self._automatic_deadmen + [
            self.listen(ArmTarget, graph.TARGETS.format(side), partial(on_target, side))
            for side in SIDES
        ]
        self._goals = {
            side: self.create_publisher(PoseStamped, graph.HAND_GOALS.format(side), RELIABLE)
            for side in arms
        }
        joint_states = self.resolve_topic_name("joint_states")
        is_remapped = joint_states.endswith(dict(graph.PREVIEW)["joint_states"])
        prefix = graph.PREVIEW_FRAMES if is_remapped else ""
        self._goal_message = PoseStamped()
        self._goal_message.header.frame_id = prefix + self._config.base
        self._session = session
        self._take_census()
        self.get_logger().info(f"Ready. The output is {self._settings.output}.")

    def _on_target(self, session: Session, side: Side, message: ArmTarget) -> None:
        arrived, now = time.perf_counter(), self.now()
        stamp, source_stamp, target = messages.read_target(message)
        session.on_target(side, now, source_stamp or stamp, target)
        if side not in self._stamps or self._output.sets_pace(now):
            return
        self._stamps[side] = stamp
        is_complete = len(set(self._stamps.values())) == 1
        if is_complete and not 0 <= now - self._answered < self._period / _MOST_ANSWERS:
            self._answered = now
            self._timer.reset()
            self._tick(self.now(), arrived)

    def _on_timer(self) -> None:
        now = self.now()
        if not (self._session and self._output.sets_pace(now)):
            self._tick(now)

    def _on_beat(self, beat: float) -> None:
        # A beat is a smoothed time, and so can be just before a tick that the timer caused.
        if not 0 <= self._ticked - beat < 2 * self._period:
            self._tick(beat, time.perf_counter())

    def _on_joy(self, session: Session, side: Side, is_automatic: bool, message: Joy) -> None:
        if is_automatic == self._is_automatic:
            stamp = messages.seconds(message.header.stamp)
            session.on_joy(side, self.now(), stamp, message.buttons, message.axes)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        tuning = self._tuning | {p.name: p.value for p in parameters if p.name in _TUNABLE}
        try:
            self._config, self._tuning = _tuned(self._preset, tuning), tuning
        except HumanikError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._session:
            self._session.tune(self._config.scale, self._config.speed)
        return SetParametersResult(successful=True)

    def _on_tracker(self, status: DiagnosticStatus) -> None:
        self._tracker = "" if status.level == DiagnosticStatus.OK else status.message, self.now()

    def _tick(self, now: float, asked: float | None = None) -> None:
        self._ticked = now
        if self._session:
            inhibit = Fault(self._inhibit_reason) if self._inhibit_reason else None
            result = self._session.tick(now, worst(inhibit, self._output.take_fault(now)))
            # If the process was held up in mid-tick, the result is as old as a stale message.
            if self.now() - now <= self._settings.guard.timeout:
                self._output.send(now, result)
        if asked:
            self._meter.answered(asked)
        is_news = False
        if session := self._session:
            self._publish_goals(session, now)
            is_news = any(
                (state.phase.value, state.reason) != (told.phase, told.reason)
                for state, told in zip(session.groups.values(), self._status.groups, strict=False)
            )
        if is_news or not 0 <= now - messages.seconds(self._status.header.stamp) < _STATUS_PERIOD:
            self._report(now)

    def _publish_goals(self, session: Session, now: float) -> None:
        for side, tip in session.tip_goals().items():
            if self._goals[side].get_subscription_count():
                message = self._goal_message
                message.header.stamp = messages.to_stamp(now)
                messages.write_pose(message.pose, to_poses(tip[:3, 3], tip[:3, :3]).tolist())
                self._goals[side].publish(message)

    def _take_census(self) -> None:
        """Look for anything else that commands the robot, or this node."""
        if self._session and not self._stopping:
            topics = (subscription.topic_name for subscription in self._inputs)
            crowded = next((topic for topic in topics if self.count_publishers(topic) > 1), "")
            self._inhibit_reason = (
                f"more than one node publishes on {crowded}; one that was killed counts for 20 s"
                if crowded
                else self._output.inhibit_reason()
            )
            automatic = (subscription.topic_name for subscription in self._automatic_deadmen)
            self._is_automatic = any(map(self.count_publishers, automatic))

    def _report(self, now: float) -> None:
        status = self._status
        if session := self._session:
            faults = {str(side): session.fault(side, now) for side in session.robot.arms}
            groups = [
                GroupStatus(
                    name=name,
                    phase=state.phase.value,
                    reason=state.reason,
                    fault=faults.get(name, ""),
                    blocked=session.is_blocked(name),
                )
                for name, state in session.groups.items()
            ]
            for group, before in zip(groups, status.groups, strict=False):
                self._log_change(group, before)
            trouble, heard = self._tracker
            trouble = trouble if now - heard < graph.STATUS_SILENCE else ""
            status.groups = groups
            status.advice = session.advice(now, trouble) + self._output.advice()
        else:
            status.advice = [self._waiting]
        status.header.stamp = messages.to_stamp(now)
        status.rate, status.latency = self._meter.rate, self._meter.latency
        self._statuses.publish(status)

    def _log_change(self, group: GroupStatus, before: GroupStatus) -> None:
        has_changed = (group.phase, group.reason) != (before.phase, before.reason)
        if has_changed and (group.phase, before.phase) != ("idle", "braking"):
            self.get_logger().info(
                f"{group.name}: {group.phase}{group.reason and ': '}{group.reason}"
            )

    def _describe(self) -> tuple[str, dict[str, str]]:
        status = self._status
        phases = {group.name: group.phase for group in status.groups}
        is_well = "engaged" in phases.values() and not any(group.fault for group in status.groups)
        trouble = "; ".join(self._output.advice() if is_well else status.advice)
        return trouble, {"output": status.output} | self._meter.read() | phases


def _tuned(preset: RobotConfig, tuning: dict[str, float]) -> RobotConfig:
    """`preset` with those of the parameters `scale` and `speed` that are not zero."""
    given = {name: value for name, value in tuning.items() if value != 0}
    return checked(RobotConfig, dict(preset) | given, "bad parameter")


NODE = Retargeter
