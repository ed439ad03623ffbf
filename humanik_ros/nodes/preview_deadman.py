"""Standing in for an operator's deadmen, for a simulated robot only."""

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Joy

from humanik_ros.body.anatomy import SIDES
from humanik_ros.msg import TeleopStatus
from humanik_ros.nodes.base import RELIABLE, BaseNode
from humanik_ros.nodes.graph import PREVIEW_JOY

_BUTTONS = 32
"""All are pressed at once, so that it does not matter which a source profile calls the deadman."""
_PATIENCE = 0.7
"""Seconds after which a press that has not engaged is let go and made again."""


class PreviewDeadmen:
    """Presses again after each stop, as an operator would.

    Only a retargeter whose output is the preview listens to these topics.
    """

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._joys = {
            side: node.create_publisher(Joy, PREVIEW_JOY.format(side), RELIABLE) for side in SIDES
        }
        self._pressed: dict[str, float] = {}
        node.listen(TeleopStatus, "teleop_status", self._on_status)

    def publish(self, stamp: Time) -> None:
        """Publish both controllers' Joy."""
        for side, publisher in self._joys.items():
            joy = Joy(buttons=[int(side in self._pressed)] * _BUTTONS, axes=[0.0] * 6)
            joy.header.stamp = stamp
            publisher.publish(joy)

    def _on_status(self, status: TeleopStatus) -> None:
        if status.output != "preview":
            return
        for group in status.groups:
            if group.phase != "idle" or group.fault:
                continue
            if group.name not in self._pressed:
                self._pressed[group.name] = self._node.now()
            elif self._node.now() - self._pressed[group.name] > _PATIENCE:
                del self._pressed[group.name]
