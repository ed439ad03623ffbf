"""A robot on ros2_control's mock hardware, in place of its driver, for teleop.launch.py."""

import atexit
import json
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ament_index_python import get_package_prefix
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from humanik_ros.errors import HumanikError
from launch import LaunchContext, LaunchDescription

ARGUMENTS = {
    "robot": ("g1", "A preset in config/robots, or a YAML file."),
    "output": ("trajectory", "What the controllers take: trajectory or position."),
    "update_rate": ("", "The controller manager's rate in Hz. Left empty, it is the robot's."),
}


def prepare(folder: Path, *arguments: str) -> dict[str, Any]:
    """A `MockDriver`'s fields, from an executable that has the libraries to read a robot."""
    program = Path(get_package_prefix("humanik_ros"), "lib/humanik_ros/prepare_mock")
    file = folder / "driver.json"
    result = subprocess.run([program, file, *arguments], stderr=subprocess.PIPE, text=True)
    if result.returncode:
        raise HumanikError(result.stderr.strip() or "interrupted")
    return json.loads(file.read_text(encoding="utf-8"))


def parameter_file(path: Path, content: dict[str, Any]) -> str:
    """Write `content` as JSON, in which text stays text even if it looks like YAML."""
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return str(path)


def process(package: str, executable: str, **options: Any) -> Node:
    """A node that ends with `ros2 launch`, which on SIGTERM does not stop what it started."""
    prefix = "setpriv --pdeathsig TERM" if shutil.which("setpriv") else None
    options |= {"exec_name": executable, "output": "screen", "prefix": prefix}
    return Node(package=package, executable=executable, **options)


def start(context: LaunchContext) -> list[Node]:
    """robot_state_publisher, the controller manager, and the spawner that activates them all."""
    robot, output, update_rate = (context.launch_configurations[name] for name in ARGUMENTS)
    folder = Path(mkdtemp(prefix="humanik_mock_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    driver = prepare(folder, robot, output, update_rate)
    urdf = {"/**": {"ros__parameters": {"robot_description": driver["urdf"]}}}
    description = parameter_file(folder / "description.yaml", urdf)
    controllers = parameter_file(folder / "controllers.yaml", driver["parameters"])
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
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
