"""A scripted or captured operator drives a simulated robot, cut off from any real one."""

from humanik_ros.nodes.runtime.graph import DEMO_DOMAIN, demo_nodes
from humanik_ros.nodes.runtime.launching import describe, passed_to
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = passed_to("pose_player", "motion", "source") | passed_to("retargeter", "robot")
    arguments["domain"] = str(DEMO_DOMAIN), "The demo's own ROS domain, on this machine only."
    return describe(
        "demo.rviz",
        arguments,
        lambda given: demo_nodes(given["motion"], given["robot"], given["source"]),
    )
