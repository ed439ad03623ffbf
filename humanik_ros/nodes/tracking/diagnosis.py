"""Finding out what is wrong with a headset's set-up, to tell its user."""

from collections.abc import Collection

from rclpy.node import Node

from humanik_ros.devices.axis_check import AxisCheck
from humanik_ros.nodes.runtime.graph import HAND_GOALS

_POSE_TYPE = "geometry_msgs/msg/PoseStamped"
_SAMPLES = 20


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


class StartupCheck:
    """Checks a stream as a recording is checked, two seconds at a time, until it looks right.

    Someone who crosses their arms for that long fails it too, so it only warns.
    """

    def __init__(self) -> None:
        self._warning, self._has_passed = "", False

    def warning(self, check: AxisCheck) -> str:
        """What seems wrong with the source's units or axes, or an empty string."""
        if check.count >= _SAMPLES and not self._has_passed:
            # The command line's options are a node's parameters, or keys of its source.
            self._warning = check.complaint().replace("--", "")
            self._has_passed = not self._warning
            check.clear()
        return self._warning
