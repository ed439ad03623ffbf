"""A robot on ros2_control's mock hardware, in place of its driver, for teleop.launch.py."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ament_index_python import get_package_prefix
from launch.actions import LogInfo, Shutdown
from launch_ros.actions import Node

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.runtime.graph import parameter_file
from humanik_ros.nodes.runtime.launching import Arguments, with_arguments
from launch import LaunchContext, LaunchDescription

ARGUMENTS = {
    "robot": ("g1", "A preset in config/robots, or a YAML file."),
    "output": ("trajectory", "What the controllers take: trajectory or position."),
    "update_rate": ("", "The controller manager's rate in Hz. Left empty, it is the robot's."),
}


def prepare(*arguments: str) -> dict[str, Any]:
    """A `MockDriver`'s fields, from an executable that has the libraries to read a robot."""
    program = Path(get_package_prefix("humanik_ros"), "lib/humanik_ros/prepare_mock")
    with NamedTemporaryFile(suffix=".json") as file:
        result = subprocess.run([program, file.name, *arguments], stderr=subprocess.PIPE, text=True)
        if result.returncode:
            raise HumanikError(result.stderr.strip() or "interrupted")
        return json.load(file)


def process(package: str, executable: str, **options: Any) -> Node:
    """A node that ends with `ros2 launch`, which on SIGTERM does not stop what it started."""
    prefix = "setpriv --pdeathsig TERM" if shutil.which("setpriv") else None
    options |= {"exec_name": executable, "output": "screen", "prefix": prefix}
    return Node(package=package, executable=executable, **options)


def start(given: Arguments) -> list[Node]:
    """robot_state_publisher, the controller manager, and the spawner that activates them all."""
    robot, output = given["robot"], given["output"]
    driver = prepare(robot, output, given["update_rate"])
    urdf = {"/**": {"ros__parameters": {"robot_description": driver["urdf"]}}}
    description, controllers = parameter_file(urdf), parameter_file(driver["parameters"])
    teleop = f"ros2 launch humanik_ros teleop.launch.py robot:={shlex.quote(robot)}"

    def spawned(event: Any, _: LaunchContext) -> Any:
        if event.returncode:
            return Shutdown(reason="a controller could not be activated")
        return LogInfo(msg=f"The mock robot is ready. Drive it with: {teleop} output:={output}")

    return [
        process(
            "robot_state_publisher",
            "robot_state_publisher",
            parameters=[description],
            on_exit=Shutdown(),
        ),
        process(
            "controller_manager",
            "ros2_control_node",
            parameters=[controllers],
            remappings=[tuple(rule.split(":=")) for rule in driver["remappings"]],
            on_exit=Shutdown(),
        ),
        process(
            "controller_manager",
            "spawner",
            arguments=[*driver["controllers"], "--param-file", controllers],
            on_exit=spawned,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    """See the module."""
    return with_arguments(ARGUMENTS, start)
