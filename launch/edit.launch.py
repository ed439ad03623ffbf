"""Pose a body by its handles, and a robot with it: a simulated one, until `output:=` says else."""

from humanik_ros.nodes.runtime.graph import NodeSpec, edit_nodes
from humanik_ros.nodes.runtime.launching import OUTPUT, Arguments, describe, passed_to, specs_of
from launch import LaunchDescription


def nodes(given: Arguments) -> list[NodeSpec]:
    """The editor, the retargeter, and the simulated robot or the display of a real one."""
    return edit_nodes(*specs_of(given, "pose_editor", "retargeter", "simulated_robot"))


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    arguments = passed_to("pose_editor", "motion", "time", "height", "world_frame")
    arguments |= passed_to("retargeter", "robot", "source", "urdf") | OUTPUT
    return describe("edit.rviz", arguments, nodes)
