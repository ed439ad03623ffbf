"""Pose a body by its handles, and a robot with it: a simulated one, until `output:=` says else."""

from humanik_ros.nodes.runtime.graph import NodeSpec, edit_nodes
from humanik_ros.nodes.runtime.launching import Arguments, describe, passed_to, spec
from launch import LaunchDescription


def nodes(given: Arguments) -> list[NodeSpec]:
    """The editor, the retargeter, and the simulated robot or the display of a real one."""
    return edit_nodes(
        *(spec(name, given) for name in ("pose_editor", "retargeter", "simulated_robot"))
    )


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = passed_to("pose_editor", "motion", "time", "height", "world_frame")
    arguments |= passed_to("retargeter", "robot", "source", "urdf", "output")
    arguments["output"] = "preview", arguments["output"][1]
    return describe("edit.rviz", arguments, nodes)
