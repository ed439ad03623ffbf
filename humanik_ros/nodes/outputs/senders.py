"""Sending trajectories. Each goes all the way to rest."""

from collections.abc import Mapping

from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from humanik_ros.nodes.outputs.base import Output
from humanik_ros.robot.model import Group
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import Command, TickResult
from humanik_ros.teleop.trajectory_stream import SPACING, TRAITS, Trajectory


class TrajectorySender:
    """For a receiver that plays a JointTrajectory from where it is, starting when that arrives."""

    def __init__(self, output: Output, group: Group, thresholds: Thresholds) -> None:
        self._output, self._group, self._period = output, group, 1 / thresholds.rate
        self._publisher = output.publishers[group.name]
        self._points: list[JointTrajectoryPoint] = []
        self._message = JointTrajectory(joint_names=group.joint_names)

    def send(self, now: float, result: TickResult, command: Command | None) -> None:
        """Send this group's `command` of a tick's `result`, if it has a new one."""
        if command:
            times, points = command.brake(SPACING)
            self._publish(Trajectory(0, (self._period + times).tolist(), points.tolist()))

    def take_fault(self, now: float) -> Fault | None:
        """See `Output`."""
        return None

    def _publish(self, trajectory: Trajectory) -> None:
        self._publisher.publish(self._filled(trajectory))

    def _filled(self, trajectory: Trajectory) -> JointTrajectory:
        """The same message and points each time, which is much faster than making them."""
        message, points = self._message, self._points
        points += [JointTrajectoryPoint() for _ in trajectory.times[len(points) :]]
        for point, time, state in zip(points, trajectory.times, trajectory.points, strict=False):
            point.positions, point.velocities = state
            since = point.time_from_start
            since.sec, since.nanosec = divmod(round(time * 1e9), 10**9)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(trajectory.stamp, 10**9)
        message.points = points[: len(trajectory.times)]
        return message


class SendersOutput(Output):
    """An output that has a `TrajectorySender` for each group."""

    traits = TRAITS
    senders: Mapping[str, TrajectorySender]

    def take_fault(self, now: float) -> Fault | None:
        """See `Output`."""
        return worst(*[sender.take_fault(now) for sender in self.senders.values()])

    def _command(self, now: float, result: TickResult) -> None:
        news = {command.group.name: command for command in result.commands if command.is_news}
        for name, sender in self.senders.items():
            sender.send(now, result, news.get(name))
