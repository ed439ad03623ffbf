"""Finding out what is wrong with a headset's set-up, to tell its user."""

from collections.abc import Collection

import numpy as np
from rclpy.node import Node

from humanik_ros.devices.source import Source
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.screening import complaint
from humanik_ros.nodes.graph import HAND_GOALS

_POSE_TYPE = "geometry_msgs/msg/PoseStamped"
_SAMPLE_SECONDS, _SAMPLES = 0.1, 20


def why_silent(node: Node, silent: Collection[str], ours: Collection[str]) -> str:
    """What the ROS graph says of the `silent` ones among the node's pose topics, `ours`."""
    offers = {t: p.topic_type for t in silent for p in node.get_publishers_info_by_topic(t)}
    for topic, kind in offers.items():
        if kind != _POSE_TYPE:
            return f"{topic} is a {kind}, not a PoseStamped"
    if offers or not silent:
        return ""
    others = [
        topic
        for topic, kinds in sorted(node.get_topic_names_and_types())
        if _POSE_TYPE in kinds and topic not in ours and node.count_publishers(topic)
        if not topic.endswith(HAND_GOALS.format(""))
    ]
    if others:
        return f"set source, as there are poses on {', '.join(others[:6])}"
    return f"nothing publishes there in ROS domain {node.context.get_domain_id()}"


class FirstLook:
    """Screens a stream as a recording is screened, two seconds at a time, until it looks right.

    Someone who crosses their arms for that long is doubted too, so this warns and stops nothing.

    Attributes:
        doubt: what seems wrong with the source's units or axes, or an empty string.
    """

    def __init__(self, source: Source) -> None:
        self.doubt, self._source = "", source
        self._samples: list[Floats] = []
        self._sampled, self._is_content = -np.inf, False

    def add(self, time: float, reported: Floats) -> None:
        """Take the poses (3, 7) as the source reported them. None of them may be lost."""
        if self._is_content or 0 <= time - self._sampled < _SAMPLE_SECONDS:
            return
        self._sampled = time
        self._samples.append(reported)
        if len(self._samples) == _SAMPLES:
            # The command line's options are a node's parameters, or keys of its source.
            self.doubt = complaint(np.array(self._samples), self._source).replace("--", "")
            self._samples, self._is_content = [], not self.doubt
