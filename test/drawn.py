"""What RViz would find on the topics that one of our layouts names."""

from xml.etree import ElementTree

import numpy as np
import yaml
from network import wait_for
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.geometry.poses import to_matrix
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED
from humanik_ros.settings import shipped


class Drawn:
    """Subscribes as the displays of resource/`layout`.rviz do.

    Attributes:
        edges: each frame's parent, and its pose (7,) in that.
        markers: those that are shown now, by topic, namespace and id.
    """

    def __init__(self, network, layout):
        text = (shipped("resource") / f"{layout}.rviz").read_text()
        manager = yaml.safe_load(text)["Visualization Manager"]
        self.fixed_frame = manager["Global Options"]["Fixed Frame"]
        self.edges, self.markers, self._models, self._parents = {}, {}, {}, set()
        static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscribe = network.node.create_subscription
        subscribe(TFMessage, "/tf", self._on_tf, 10)
        subscribe(TFMessage, "/tf_static", self._on_tf, static)
        for display in manager["Displays"]:
            if display["Class"].endswith("RobotModel"):
                urdfs = []
                subscribe(String, display["Description Topic"]["Value"], urdfs.append, LATCHED)
                self._models[display["Name"]] = urdfs, display.get("TF Prefix")
            elif display["Class"].endswith("MarkerArray"):
                topic, depth = display["Topic"]["Value"], display["Topic"]["Depth"]
                subscribe(MarkerArray, topic, self._keeper(topic), depth)

    def _on_tf(self, message):
        for entry in message.transforms:
            pose = messages.read(entry.transform.translation, entry.transform.rotation)
            self.edges[entry.child_frame_id] = entry.header.frame_id, pose
            self._parents.add((entry.child_frame_id, entry.header.frame_id))

    def _keeper(self, topic):
        def keep(message):
            shown = dict(self.markers)
            for marker in message.markers:
                if marker.action == Marker.DELETEALL:
                    shown = {key: m for key, m in shown.items() if key[:2] != (topic, marker.ns)}
                else:
                    shown[topic, marker.ns, marker.id] = marker
            self.markers = shown

        return keep

    def _from_root(self, frame):
        transform = np.eye(4)
        for _ in range(100):
            if frame not in self.edges:
                return frame, transform
            frame, pose = self.edges[frame]
            transform = to_matrix(pose) @ transform
        raise AssertionError(f"{frame} is its own ancestor")

    def transform(self, frame):
        """(4, 4): `frame` in the fixed frame, or None if they are not joined."""
        (root, own), (fixed_root, fixed) = map(self._from_root, (frame, self.fixed_frame))
        return np.linalg.inv(fixed) @ own if root == fixed_root else None

    def pose_of(self, marker):
        """(4, 4): `marker` in the fixed frame."""
        return self.transform(marker.header.frame_id) @ to_matrix(messages.read_pose(marker.pose))

    def models(self):
        """The frames of each robot model that has a URDF, by the display's name."""
        return {
            name: [
                "/".join(filter(None, [prefix, link.get("name")]))
                for link in ElementTree.fromstring(urdfs[-1].data).findall("link")
            ]
            for name, (urdfs, prefix) in self._models.items()
            if urdfs
        }

    def named(self, namespace):
        return [marker for marker in self.markers.values() if marker.ns == namespace]

    def wait_for(self, models, missing=()):
        """Wait until just these `models` and notices are shown, and every frame is joined."""

        def is_right():
            frames = [frame for links in self.models().values() for frame in links]
            frames += [marker.header.frame_id for marker in self.markers.values()]
            return (
                set(self.models()) == set(models)
                and {m.text for m in self.markers.values() if m.text}
                == {f"Waiting for {name}" for name in missing}
                and all(self.transform(frame) is not None for frame in frames)
            )

        wait_for(is_right, f"{models}, waiting for {missing}")
        children = [child for child, _ in self._parents.copy()]
        assert len(children) == len(set(children)), "a frame has two parents"
