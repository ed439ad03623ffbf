"""A node that sends itself more than it can read, and logs what it does read."""

import time

from std_msgs.msg import Int32

from humanik_ros.nodes.runtime.base import NEWEST, RELIABLE, BaseNode


class Busy(BaseNode):
    def __init__(self):
        super().__init__("busy")
        self._joy, self._targets, self._flood = (
            self.create_publisher(Int32, topic, 10) for topic in ("joy", "target", "flood")
        )
        self._read, self._floods, self._most_floods, self._ticks = [], 0, 0, 0
        self._timer = self.create_timer(0.01, self._tick)
        self._watchdog = self.create_timer(60.0, print)

    def _tick(self):
        assert self._timer.time_until_next_call() <= self._timer.timer_period_ns, "an early tick"
        self._ticks += 1
        self._most_floods, self._floods = max(self._most_floods, self._floods), 0
        if self._ticks == 1:
            # The retargeter too subscribes in a callback, once it has the robot's description.
            self.listen(Int32, "flood", self._on_flood)
            self.listen(Int32, "joy", lambda m: self._read.append(f"joy {m.data}"), NEWEST)
            self.listen(Int32, "target", lambda m: self._read.append(f"target {m.data}"), RELIABLE)
        elif self._ticks == 40:
            for number in (1, 2):
                self._targets.publish(Int32(data=number))
                self._joy.publish(Int32(data=number))
        self._flood.publish(Int32())
        if self._ticks == 60:
            self.get_logger().info(f"read {self._read}; {self._most_floods} floods between ticks")

    def _on_flood(self, message):
        for _ in range(2):
            time.sleep(0.001)
            self._flood.publish(message)
        self._floods += 1
        # As the retargeter does whenever it answers a target.
        self._watchdog.reset()


NODE = Busy
