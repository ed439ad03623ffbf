"""The markers beside a robot: its table, its hands' goals, and what it waits for."""

from functools import partial

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.geometry.arrays import Floats
from humanik_ros.nodes.publishing.markers import (
    END_WAITING,
    NOTICE_HEIGHT,
    marker,
    notice,
    numbered,
)
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.graph import GOAL_MARKERS, GOAL_SILENCE, HAND_GOALS, ROBOT_MARKERS
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.placement import table_boxes
from humanik_ros.robot.description.urdf import Description

_WOOD = ColorRGBA(r=0.62, g=0.5, b=0.36, a=1.0)
_AXES = [ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in np.eye(3).repeat(2, axis=0).tolist()]
_AXIS_ENDS = messages.points(np.kron(np.eye(3), [[0.0], [0.15]]))


class RobotMarkers:
    """Repeats its markers, since RViz reports an error for one that comes before its frame.

    Attributes:
        missing: the input that the robot cannot be drawn without, or an empty string.
    """

    def __init__(self, node: BaseNode, config: RobotConfig, prefix: str) -> None:
        self._node, self._config, self.missing = node, config, ""
        self._base = prefix + config.base
        self._markers = node.create_publisher(MarkerArray, ROBOT_MARKERS, RELIABLE)
        self._axes = node.create_publisher(MarkerArray, GOAL_MARKERS, RELIABLE)
        self._goals: dict[str, Floats] = {}
        self._is_listening = False
        node.create_timer(0.5, self._publish)

    def place(self, description: Description, root: str, height: float) -> None:
        """Place the markers by a robot whose `root` frame is `height` metres above the floor."""
        self._root, self._height = root, height
        self._table = [
            marker("table", Marker.CUBE, root, size, _WOOD, pose)
            for pose, size in table_boxes(self._config, description, height)
        ]

    def publish_goals(self) -> None:
        """Draw axes, for a moment, at each goal that has come since the last call."""
        # The retargeter spends time on goals only if they have a subscriber.
        if not self._is_listening and self._axes.get_subscription_count():
            self._is_listening = True
            for side in self._config.driven_arms:
                topic = HAND_GOALS.format(side)
                self._node.listen(PoseStamped, topic, partial(self._on_goal, topic))
        drawn = []
        while self._goals:
            topic, pose = self._goals.popitem()
            axes = marker(topic, Marker.LINE_LIST, self._base, (0.012, 0, 0), _AXES[0], pose)
            axes.points, axes.colors = _AXIS_ENDS, _AXES
            axes.lifetime = messages.to_stamp(GOAL_SILENCE, Duration)
            drawn.append(axes)
        if drawn:
            self._axes.publish(MarkerArray(markers=drawn))

    def _on_goal(self, topic: str, message: PoseStamped) -> None:
        self._goals[topic] = messages.read_valid_pose(message.pose, topic)

    def _publish(self) -> None:
        if self._markers.get_subscription_count():
            height = NOTICE_HEIGHT - self._height
            text = notice(self.missing, self._root, height) if self.missing else END_WAITING
            self._markers.publish(MarkerArray(markers=[text, *numbered(self._table)]))
