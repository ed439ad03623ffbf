"""The body alone, from a headset's poses."""

from humanik_ros.nodes.runtime.launching import TRACKER_ARGUMENTS, describe, specs_of
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    return describe("tracking.rviz", TRACKER_ARGUMENTS, lambda args: specs_of(args, "body_tracker"))
