"""What every output does, and how those for ros2_control read the robot's joint states."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from humanik_ros.body.anatomy import Side
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.robot.config import Gripper
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.tick_result import OutputTraits, TickResult

COMMANDS = QoSProfile(depth=1)
"""Only the newest command is ever sent again, so a link that comes back replays nothing."""
JOINT_STATES = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Deep enough that a gripper's joint states, on the same topic, do not push out the arm's."""
_ONLOOKERS = ("rosbag2_recorder", "_ros2cli")
"""How the names of `ros2 bag record` and `ros2 topic echo` start."""


class GripperPublisher:
    """A position on a Float64MultiArray topic. `on_done` is called when a goal has ended."""

    kind, qos = Float64MultiArray, RELIABLE

    def __init__(self, node: BaseNode, topic: str, on_done: Callable[[], None]) -> None:
        self._publisher, self._on_done = node.create_publisher(self.kind, topic, self.qos), on_done

    def send(self, position: float) -> None:
        """Send the gripper to `position`."""
        self._publisher.publish(self._message(position))
        self._on_done()

    def trouble(self) -> str:
        """Why the trigger would do nothing. The preview has no reason that its arms lack."""
        return ""

    def _message(self, position: float) -> Any:
        return Float64MultiArray(data=[position])


class Output:
    """Sends each `TickResult` to a robot's controllers, and their reports to the session.

    Attributes:
        publishers: the command topics, which nobody else may publish on.
        on_beat: is called with the time to tick for, by an output that `sets_pace`.
    """

    traits = OutputTraits()

    def __init__(self, node: BaseNode, session: Session) -> None:
        self.node, self.robot, self.joints = node, session.robot, session.joints
        self.publishers: dict[str, Any] = {}
        self.on_beat: Callable[[float], None] = lambda time: None
        self._obeyed: dict[str, tuple[int, int]] = {}
        self._managers: dict[str, Any] = {}
        self._grippers = {
            side: self._gripper(side, arm.gripper, partial(session.on_gripper_done, side))
            for side, arm in self.robot.config.driven_arms.items()
            if arm.gripper
        }

    def send(self, now: float, result: TickResult) -> None:
        """Send one tick's commands."""
        self._command(now, result)
        for side, position in result.grippers.items():
            self._grippers[side].send(position)

    def advice(self) -> list[str]:
        """What only the output knows to be wrong, such as a trigger that would do nothing."""
        return [trouble for gripper in self._grippers.values() if (trouble := gripper.trouble())]

    def take_fault(self, now: float) -> Fault | None:
        """Why nothing may be commanded in this tick, by what the controllers have reported."""
        return None

    def sets_pace(self, now: float) -> bool:
        """Whether the next tick must wait for `on_beat`."""
        return False

    def inhibit_reason(self) -> str:
        """What in the ROS graph forbids commands, or an empty string. It is slow to find out."""
        for publisher in self.publishers.values():
            if self.node.count_publishers(publisher.topic_name) > 1:
                return f"something else publishes on {publisher.topic_name}"
            if not self._is_obeyed(publisher):
                return f"no controller listens on {publisher.topic_name}; is `output` right?"
        return ""

    def manager_of(self, topic: str) -> tuple[Any, str]:
        """The `ControllerManager` over the controller that has this resolved `topic`, and that
        controller's name. All controllers of a namespace share one, and so its questions."""
        # The preview must run where ros2_control's messages are not installed.
        from humanik_ros.nodes.outputs.controller_manager import ControllerManager

        namespace, controller, _ = f"/{topic}".rsplit("/", 2)
        if namespace not in self._managers:
            self._managers[namespace] = ControllerManager(self.node, namespace[1:])
        return self._managers[namespace], controller

    def _command(self, now: float, result: TickResult) -> None:
        raise NotImplementedError

    def _gripper(self, side: Side, gripper: Gripper, on_done: Callable[[], None]) -> Any:
        # The preview must run where ros2_control's messages are not installed.
        from humanik_ros.nodes.outputs import grippers

        if gripper.topic:
            return grippers.TopicGripper(self, gripper.topic, on_done)
        if gripper.controller:
            return grippers.TrajectoryGripper(self, gripper, on_done)
        return grippers.ActionGripper(self, gripper, on_done)

    def _is_obeyed(self, publisher: Any) -> bool:
        """Whether anyone but an onlooker subscribes. Their names are looked up once a second."""
        topic, count = publisher.topic_name, publisher.get_subscription_count()
        if count and self._obeyed.get(topic) != (key := (count, int(self.node.now()))):
            subscriptions = self.node.get_subscriptions_info_by_topic(topic)
            if all(info.node_name.startswith(_ONLOOKERS) for info in subscriptions):
                return False
            self._obeyed[topic] = key
        return bool(count)

    def _connect(self, kind: type, topic: str, own_topics: Sequence[str]) -> None:
        """Publish on `topic`, formatted with each controller's name. Read joint_states, and
        rather than that the driver's `own_topics`."""
        for name, group in self.robot.groups.items():
            self.publishers[name] = self.node.create_publisher(
                kind, topic.format(group.controller), COMMANDS
            )
        for source in dict.fromkeys(["joint_states", *own_topics]):
            if not source.endswith("/controller_state"):
                callback = partial(self._on_joints, source != "joint_states")
                self.node.listen(JointState, source, callback, JOINT_STATES)

    def _on_joints(self, is_own: bool, message: JointState) -> None:
        stamp, has_velocities = messages.seconds(message.header.stamp), len(message.velocity) > 0
        self.joints.note(
            self.node.now(), stamp, message.name, message.position, has_velocities, is_own
        )
