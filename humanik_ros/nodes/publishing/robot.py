"""Publishing a robot to be drawn: its URDF, TF for every link, and its markers."""

from functools import partial

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import ColorRGBA, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, to_poses
from humanik_ros.nodes.publishing.markers import END_WAITING, marker, notice, numbered
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.placement import table_boxes
from humanik_ros.robot.description.urdf import Description

DRAW_PERIOD = 1 / 30
_WOOD = ColorRGBA(r=0.62, g=0.5, b=0.36, a=1.0)
_AXES = [ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in np.eye(3).repeat(2, axis=0).tolist()]
_AXIS_ENDS = messages.points(np.kron(np.eye(3), [[0.0], [0.15]]))


class RobotPublisher:
    """A robot's frames, each with a `prefix`, under the `floor` frame, and its URDF on `topic`."""

    def __init__(
        self, node: BaseNode, config: RobotConfig, floor: str, prefix: str, topic: str
    ) -> None:
        self._node, self._floor, self._prefix = node, floor, prefix
        self._urdfs = node.create_publisher(String, topic, LATCHED)
        self._static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._tf = node.create_publisher(TFMessage, "/tf", RELIABLE)
        self.markers = RobotMarkers(node, config, prefix)

    def place(self, description: Description, pose: Floats) -> None:
        """Put the root link of `description` at `pose` (7,) in the floor frame."""
        root = self._prefix + graph.ROBOT_ORIGIN
        links = {self._prefix + name: mount for name, mount in description.links.items()}
        if links.pop(self._floor, None) and self._floor != self._prefix + description.root:
            raise HumanikError(f"world_frame is the robot's link {self._floor}; set frame_prefix")
        self._urdf: str | None = description.with_file_meshes()
        self._description = description
        self._bodies = [mount.body for mount in links.values()]
        self._mounts = np.array([mount.transform for mount in links.values()])
        self._tf_message = messages.tf_message((root, link, IDENTITY) for link in links)
        self._static.publish(messages.tf_message([(self._floor, root, pose)]))
        self.markers.place(description, root, pose[2])

    def publish(self, q: Floats) -> None:
        """Publish the robot at the joint positions `q` (N,)."""
        if self._tf.get_subscription_count():
            self._publish_tf(q)
        # RViz draws a URDF whose links have no transforms as a white heap.
        if self._urdf:
            self._urdfs.publish(String(data=self._urdf))
            self._urdf = None
        self.markers.publish_goals()

    def _publish_tf(self, q: Floats) -> None:
        description, stamp, q = self._description, self._node.get_clock().now().to_msg(), q.copy()
        for index, joint in enumerate(description.joints):
            if (mimic := joint.mimic) and mimic.joint in description.joint_names:
                q[index] = mimic.multiplier * q[description.joint(mimic.joint)] + mimic.offset
        frames = description.frames(q, description.root)[self._bodies] @ self._mounts
        poses = to_poses(frames[:, :3, 3], frames[:, :3, :3]).tolist()
        messages.write_transforms(self._tf_message, stamp, poses)
        self._tf.publish(self._tf_message)


class RobotMarkers:
    """Repeats its markers, since RViz reports an error for one that comes before its frame.

    Attributes:
        missing: the input that the robot cannot be drawn without, or an empty string.
    """

    def __init__(self, node: BaseNode, config: RobotConfig, prefix: str) -> None:
        self._node, self._config, self.missing = node, config, ""
        self._base = prefix + config.base
        self._markers = node.create_publisher(MarkerArray, graph.ROBOT_MARKERS, RELIABLE)
        self._axes = node.create_publisher(MarkerArray, graph.GOAL_MARKERS, RELIABLE)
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
                topic = graph.HAND_GOALS.format(side)
                self._node.listen(PoseStamped, topic, partial(self._on_goal, topic))
        drawn = []
        while self._goals:
            topic, pose = self._goals.popitem()
            axes = marker(topic, Marker.LINE_LIST, self._base, (0.012, 0, 0), _AXES[0], pose)
            axes.points, axes.colors = _AXIS_ENDS, _AXES
            axes.lifetime = messages.to_stamp(graph.GOAL_SILENCE, Duration)
            drawn.append(axes)
        if drawn:
            self._axes.publish(MarkerArray(markers=drawn))

    def _on_goal(self, topic: str, message: PoseStamped) -> None:
        self._goals[topic] = messages.read_valid_pose(message.pose, topic)

    def _publish(self) -> None:
        if self._markers.get_subscription_count():
            text = notice(self.missing, self._root, self._height) if self.missing else END_WAITING
            self._markers.publish(MarkerArray(markers=[text, *numbered(self._table)]))
