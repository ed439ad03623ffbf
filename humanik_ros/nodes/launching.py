"""What the launch files share."""

from collections.abc import Callable
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.graph import NodeSpec, isolated
from humanik_ros.nodes.parameters import PARAMETERS
from humanik_ros.settings import shipped
from launch import LaunchContext, LaunchDescription

Arguments = dict[str, str]

_COMMON = {
    "rviz": ("true", "Open RViz."),
    "viewer": ("false", "Serve the browser page."),
    "params": ("", "A YAML file of parameters that replace those in config/nodes.yaml."),
    "use_sim_time": ("false", "Use the time on /clock."),
}


def describe(
    rviz_file: str, own: dict[str, tuple[str, str]], nodes: Callable[[Arguments], list[NodeSpec]]
) -> LaunchDescription:
    """A launch description with the common arguments and its `own`, each a default and a text."""
    declared = _COMMON | own

    def start(context: LaunchContext) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in declared}
        specs = nodes(given)
        if _is_set(given, "viewer"):
            specs.append(NodeSpec("viewer", {}, specs[-1].remappings))
        environment = isolated(int(given["domain"])) if "domain" in given else {}
        actions: list[Any] = [SetEnvironmentVariable(*entry) for entry in environment.items()]
        clock = {"use_sim_time": _is_set(given, "use_sim_time")}
        files = [str(shipped("config") / "nodes.yaml"), *filter(None, [given["params"]])]
        actions += [_node(spec, files, clock) for spec in specs]
        if _is_set(given, "rviz"):
            flags = [
                "-d",
                str(shipped("resource") / rviz_file),
                "-f",
                given.get("world_frame") or "world",
            ]
            actions.append(
                Node(package="rviz2", executable="rviz2", arguments=flags, parameters=[clock])
            )
        return actions

    arguments = [
        DeclareLaunchArgument(n, default_value=d, description=t) for n, (d, t) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def passed_to(node: str, *names: str) -> dict[str, tuple[str, str]]:
    """Launch arguments for these parameters of `node`. One left empty keeps the YAML's value."""
    return {name: ("", PARAMETERS[node].model_fields[name].description or "") for name in names}


TRACKER_ARGUMENTS = passed_to(
    "body_tracker",
    "source",
    "height",
    "arm_span",
    "skeleton_file",
    "profile",
    "device",
    "world_frame",
)


def spec(node: str, given: Arguments, **fixed: Any) -> NodeSpec:
    """`node`, with those of the `given` launch arguments that are its parameters."""
    own = {
        name: text for name, text in given.items() if text and name in PARAMETERS[node].model_fields
    }
    return NodeSpec(node, own | fixed)


def _node(spec: NodeSpec, files: list[str], clock: dict[str, bool]) -> Node:
    # Text stays text, even if it looks like YAML. The node itself converts and checks it.
    values = {
        k: ParameterValue(v, value_type=str) if isinstance(v, str) else v
        for k, v in spec.parameters.items()
        if v != ""
    }
    return Node(
        package="humanik_ros",
        executable=spec.name,
        name=spec.name,
        parameters=[*files, values | clock],
        remappings=spec.remappings,
        output="screen",
        on_exit=Shutdown(),
    )


def _is_set(given: Arguments, name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise HumanikError(f"{name} must be true or false, not {given[name]!r}")
    return given[name].lower() in ("true", "1")
