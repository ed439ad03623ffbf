"""What the launch files share.

`ros2 launch` runs on the distribution's Python, which lacks the libraries that the nodes have.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.running import DISPLAYS
from humanik_ros.nodes.runtime.graph import NodeSpec, isolated, overrides, parameter_file, viewer_of
from humanik_ros.nodes.runtime.signals import STOP_WITH_PARENT
from launch import LaunchContext, LaunchDescription

Arguments = dict[str, str]
Declared = dict[str, tuple[str, str]]
"""Each launch argument's default and description."""

_SHARE = Path(get_package_share_directory("humanik_ros"))
_DESCRIPTIONS = yaml.safe_load((_SHARE / "config/descriptions.yaml").read_bytes())
"""What each parameter means, by node and name. tools/write_parameters.py writes the file."""
_COMMON = {
    "rviz": ("true", "Open RViz."),
    "viewer": ("false", "Serve the browser page."),
    "params": ("", "A YAML file of parameters that replace those in config/nodes.yaml."),
    "use_sim_time": ("false", "Use the time on /clock."),
}
ONE_PROCESS = {"one_process": ("false", "Run the tracker and the retargeter in one process.")}


def with_arguments(declared: Declared, start: Callable[[Arguments], list]) -> LaunchDescription:
    """Declare the launch arguments, and then run the actions that `start` makes of their values."""

    def started(context: LaunchContext) -> list[Any]:
        return start({name: context.launch_configurations[name] for name in declared})

    arguments = [
        DeclareLaunchArgument(n, default_value=d, description=t) for n, (d, t) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=started)])


def describe(
    rviz_file: str, own: Declared, nodes: Callable[[Arguments], list[NodeSpec]]
) -> LaunchDescription:
    """A launch description with the common arguments and its `own`."""

    def start(given: Arguments) -> list[Any]:
        specs = nodes(given)
        if _is_set(given, "viewer"):
            specs.append(viewer_of(specs))
        environment = isolated(int(given["domain"])) if "domain" in given else {}
        actions: list[Any] = [SetEnvironmentVariable(*entry) for entry in environment.items()]
        clock = {"use_sim_time": _is_set(given, "use_sim_time")}
        # launch_ros's own parameter files could not tell two nodes of one process apart.
        files = [str(_SHARE / "config/nodes.yaml"), *filter(None, [given["params"]])]
        files.append(parameter_file(overrides(specs, clock)))
        sharing = ("body_tracker", "retargeter") if _is_set(given, "one_process") else ()
        processes = [[spec] for spec in specs if spec.name not in sharing]
        processes.append([spec for spec in specs if spec.name in sharing])
        actions += [_process(together, files) for together in processes if together]
        if _is_set(given, "rviz"):
            # For a dictionary of parameters, launch_ros would leave a file behind.
            flags = ["-d", str(_SHARE / "resource" / rviz_file), "--ros-args", "-p"]
            flags.append(f"use_sim_time:={str(clock['use_sim_time']).lower()}")
            actions.append(Node(package="rviz2", executable="rviz2", arguments=flags))
        return actions

    return with_arguments(_COMMON | own, start)


def passed_to(node: str, *names: str) -> Declared:
    """Launch arguments for these parameters of `node`. One left empty keeps the YAML's value."""
    return {name: ("", _DESCRIPTIONS[node][name]) for name in names}


TRACKER_ARGUMENTS = passed_to(
    "body_tracker",
    *("source", "height", "arm_span", "skeleton_file", "profile", "device", "world_frame"),
)
OUTPUT = {"output": ("preview", _DESCRIPTIONS["retargeter"]["output"])}
"""It has a default of its own, as it decides which nodes start."""


def specs_of(given: Arguments, *nodes: str) -> list[NodeSpec]:
    """Each of `nodes`, with those of the `given` launch arguments that are its parameters."""
    return [
        NodeSpec(node, {name: text for name, text in given.items() if name in _DESCRIPTIONS[node]})
        for node in nodes
    ]


def _process(specs: list[NodeSpec], files: list[str]) -> Node:
    return Node(
        package="humanik_ros",
        executable="+".join(spec.name for spec in specs),
        parameters=files,
        remappings=[rule for spec in specs for rule in spec.remappings],
        output="screen",
        # On SIGTERM, `ros2 launch` ends without stopping what it started.
        additional_env={STOP_WITH_PARENT: "1"},
        on_exit=None if all(spec.name in DISPLAYS for spec in specs) else Shutdown(),
    )


def _is_set(given: Arguments, name: str) -> bool:
    word = given.get(name, "false").lower()
    if word not in ("true", "false", "1", "0"):
        raise HumanikError(f"{name} must be true or false, not {given[name]!r}")
    return word in ("true", "1")
