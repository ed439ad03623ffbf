"""The body and a robot that follows it: a simulated one, until `output:=` names a real one."""

from humanik_ros.nodes.runtime.graph import NodeSpec, with_robot
from humanik_ros.nodes.runtime.launching import (
    ONE_PROCESS,
    TRACKER_ARGUMENTS,
    Arguments,
    describe,
    passed_to,
    spec,
)
from launch import LaunchDescription


def nodes(given: Arguments) -> list[NodeSpec]:
    """The tracker, the retargeter, and the simulated robot or the display of a real one."""
    return with_robot(
        *(spec(name, given) for name in ("body_tracker", "retargeter", "simulated_robot"))
    )


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = TRACKER_ARGUMENTS | passed_to("retargeter", "robot", "urdf", "output")
    arguments["output"] = "preview", arguments["output"][1]
    return describe("teleop.rviz", arguments | ONE_PROCESS, nodes)
