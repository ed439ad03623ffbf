"""The body and a robot that follows it: a simulated one, until `output:=` names a real one."""

from humanik_ros.nodes.runtime.graph import NodeSpec, with_robot
from humanik_ros.nodes.runtime.launching import (
    ONE_PROCESS,
    OUTPUT,
    TRACKER_ARGUMENTS,
    Arguments,
    describe,
    passed_to,
    specs_of,
)
from launch import LaunchDescription


def nodes(given: Arguments) -> list[NodeSpec]:
    """The tracker, the retargeter, and the simulated robot or the display of a real one."""
    return with_robot(*specs_of(given, "body_tracker", "retargeter", "simulated_robot"))


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = TRACKER_ARGUMENTS | passed_to("retargeter", "robot", "urdf") | OUTPUT
    return describe("teleop.rviz", arguments | ONE_PROCESS, nodes)
