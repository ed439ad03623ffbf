"""A node whose wind-down takes five ticks of its timer, as a brake does."""

from humanik_ros.nodes.runtime.base import BaseNode


class Braking(BaseNode):
    def __init__(self):
        super().__init__("braking")
        self._is_stopping, self._ticks, self._left = False, 0, 5
        self.create_timer(0.01, self._tick)

    def _tick(self):
        self._ticks += 1
        if self._ticks % 20 == 1:
            self.get_logger().info(f"tick {self._ticks}")
        if self._is_stopping and self._left:
            self._left -= 1
            self.get_logger().info(f"brake has {self._left} left")

    def wind_down(self):
        self._is_stopping = True
        return not self._left


NODE = Braking
