"""Standing in for an operator's deadmen, for a simulated robot only."""

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Joy

from humanik_ros.body.anatomy import SIDES
from humanik_ros.msg import TeleopStatus
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.graph import PREVIEW_JOY
from humanik_ros.teleop.automatic_deadman import AutomaticDeadman

_BUTTONS = 32
"""All are pressed at once, so that it does not matter which a source profile calls the deadman."""
_PATIENCE = 0.7
"""Seconds. A status can be older than the press that it seems to answer."""


class PreviewDeadmen:
    """Only a retargeter whose output is the preview listens to these topics."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._joys = {
            side: node.create_publisher(Joy, PREVIEW_JOY.format(side), RELIABLE) for side in SIDES
        }
        self._deadmen = {str(side): AutomaticDeadman(_PATIENCE) for side in SIDES}
        node.listen(TeleopStatus, "teleop_status", self._on_status)

    def publish(self, stamp: Time) -> None:
        """Publish both controllers' Joy."""
        for side, publisher in self._joys.items():
            joy = Joy(buttons=[int(self._deadmen[side].is_down)] * _BUTTONS, axes=[0.0] * 6)
            joy.header.stamp = stamp
            publisher.publish(joy)

    def _on_status(self, status: TeleopStatus) -> None:
        for group in status.groups if status.output == "preview" else ():
            if group.name in self._deadmen and group.phase == "idle" and not group.fault:
                self._deadmen[group.name].on_idle(self._node.now())
