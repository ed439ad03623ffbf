"""The body and a robot that follows it: a simulated one, until `output:=` names a real one."""

from humanik_ros.nodes.graph import NodeSpec
from humanik_ros.nodes.launching import (
    ONE_PROCESS,
    TRACKER_ARGUMENTS,
    Arguments,
    describe,
    passed_to,
    spec,
)
from launch import LaunchDescription

# The preview must never mix with a real robot's topics or frames.
PREVIEW = tuple((topic, f"preview/{topic}") for topic in ("joint_states", "robot_description"))


def nodes(given: Arguments) -> list[NodeSpec]:
    """The tracker, the retargeter, and for a preview the simulated robot."""
    tracker, retargeter = spec("body_tracker", given), spec("retargeter", given)
    if given["output"].lower() != "preview":
        return [tracker, retargeter]
    robot = spec("simulated_robot", given, frame_prefix="preview/")
    return [tracker, retargeter._replace(remappings=PREVIEW), robot._replace(remappings=PREVIEW)]


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = TRACKER_ARGUMENTS | passed_to("retargeter", "robot", "urdf", "output")
    arguments["output"] = "preview", arguments["output"][1]
    return describe("teleop.rviz", arguments | ONE_PROCESS, nodes)
