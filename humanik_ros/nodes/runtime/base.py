"""What every node shares: checked parameters, guarded callbacks, and the usual QoS."""

from collections.abc import Callable, Collection
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.runtime.inbox import Inbox
from humanik_ros.nodes.runtime.parameters import flattened
from humanik_ros.settings import Schema, checked

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For inputs: it matches any publisher, and never builds a backlog."""
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
_REPEAT_SECONDS = 5.0


class BaseNode(Node):
    """A node that checks its parameters at start, and drops a bad message with a warning."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._warned: dict[str, float] = {}
        self._inbox = Inbox(self)

    def read_parameters(self, schema: type[Schema], live: Collection[str] = ()) -> Schema:
        """Check the given parameters against `schema`, and declare them: read-only, unless
        `live`."""
        given: dict[str, Any] = {}
        for name, parameter in self.get_parameters_by_prefix("").items():
            if not name.startswith(_ROS_OWN):
                group, _, key = name.rpartition(".")
                (given.setdefault(group, {}) if group else given)[key] = parameter.value
                self.undeclare_parameter(name)
        values = checked(schema, given, "bad parameter")
        for name, (value, description) in flattened(values).items():
            descriptor = ParameterDescriptor(
                description=description, read_only=name not in live, dynamic_typing=name in live
            )
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        return values

    def now(self) -> float:
        """Seconds on this node's clock."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def listen(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile = NEWEST,
        raw: bool = False,
    ) -> Any:
        """Subscribe, to bytes if `raw`. What `callback` refuses is dropped with a warning."""

        def guarded(data: bytes) -> None:
            try:
                callback(data if raw else deserialize_message(data, kind))
            except HumanikError as error:
                self.warn(f"Dropped a message: {error}", key=topic + str(error)[:24])

        return self._inbox.subscribe(kind, topic, guarded, qos)

    def create_timer(self, period: float, callback: Callable[[], Any], **options: Any) -> Any:
        """As rclpy's, but what has arrived is read first, so that no topic seems stale."""

        # Some versions of rclpy would pass a TimerInfo to a callback that has any parameter.
        def fire() -> None:
            # When a timer is reset, the EventsExecutor calls any that is due a second time, and
            # would then leave out its next call.
            if timer.time_until_next_call() > timer.timer_period_ns:
                timer.reset()
                return
            try:
                self._inbox.read()
            finally:
                callback()

        timer = super().create_timer(period, fire, **options)
        return timer

    def warn(self, text: str, key: str = "") -> None:
        """Log a warning, but the same one at most every few seconds."""
        now = self.now()
        self._warned = {k: at for k, at in self._warned.items() if 0 <= now - at < _REPEAT_SECONDS}
        if (key or text) not in self._warned:
            self._warned[key or text] = now
            self.get_logger().warning(text)

    def diagnose(self, describe: Callable[[], tuple[str, dict[str, str]]], topic: str = "") -> None:
        """Every second, report what `describe` says is wrong, if anything, and its values.

        That goes to /diagnostics, and alone to a `topic` of the node's own.
        """
        own = self.create_publisher(DiagnosticStatus, topic, RELIABLE) if topic else None
        publisher = self.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)

        def report() -> None:
            trouble, values = describe()
            status = DiagnosticStatus(
                level=DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK,
                name=self.get_fully_qualified_name(),
                message=trouble or "running",
                values=[KeyValue(key=key, value=value) for key, value in values.items()],
            )
            message = DiagnosticArray(status=[status])
            message.header.stamp = self.get_clock().now().to_msg()
            publisher.publish(message)
            if own:
                own.publish(status)
            if trouble:
                self.warn(trouble)

        self.create_timer(1.0, report)

    def wind_down(self) -> bool:
        """Called after Ctrl-C, while the node keeps spinning, until it returns true."""
        return True
