"""A node that fails in the way that its parameter `fault` names."""

import threading
import time

from std_msgs.msg import Empty

from humanik_ros.nodes.runtime.base import BaseNode


class Faulty(BaseNode):
    def __init__(self):
        super().__init__("faulty")
        self._fault = self.get_parameter("fault").value
        self._publisher = self.create_publisher(Empty, "echo", 1)
        self.listen(Empty, "echo", self._on_echo)
        self.create_timer(0.01, self._tick)

    def _on_echo(self, message):
        # The next message is always waiting, so this comes before every timer.
        self._publisher.publish(message)
        time.sleep(0.002)
        raise RuntimeError("the subscription failed")

    def _tick(self):
        if self._fault == "timer":
            raise RuntimeError("the timer failed")
        if self._fault == "subscription":
            self._publisher.publish(Empty())
        if self._fault == "task":
            # This is how rclpy runs what waits for a service's or an action's answer.
            self.executor.create_task(self._fail)
        if self._fault == "deadlock":
            self.get_logger().info("deadlocked")
            threading.Event().wait()

    def _fail(self):
        raise RuntimeError("the task failed")

    def wind_down(self):
        if self._fault == "wind_down":
            raise RuntimeError("the wind_down failed")
        return self._fault != "endless"


NODE = Faulty
