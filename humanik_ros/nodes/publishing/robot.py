"""Publishing a robot to be drawn: its URDF, TF for every link, and its markers."""

import numpy as np
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, to_poses
from humanik_ros.nodes.publishing.robot_markers import RobotMarkers
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.runtime.graph import ROBOT_ORIGIN
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.urdf import Description

DRAW_PERIOD = 1 / 30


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
        root = self._prefix + ROBOT_ORIGIN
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
