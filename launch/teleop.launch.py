"""The body and a robot that follows it: a simulated one, until `output:=` names a real one."""

from humanik_ros.nodes.runtime import launching
from humanik_ros.nodes.runtime.graph import NodeSpec, with_robot
from humanik_ros.nodes.runtime.launching import Arguments, describe, passed_to, specs_of
from launch import LaunchDescription


def nodes(given: Arguments) -> list[NodeSpec]:
    """The tracker, the retargeter, and the simulated robot or the display of a real one."""
    return with_robot(*specs_of(given, "body_tracker", "retargeter", "simulated_robot"))


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = launching.TRACKER_ARGUMENTS | passed_to("retargeter", "robot", "urdf")
    return describe("teleop.rviz", arguments | launching.OUTPUT | launching.ONE_PROCESS, nodes)
