"""A robot on ros2_control's mock hardware, under the names that its real driver has."""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from humanik_ros.robot.model import Robot
from humanik_ros.robot.ros2_control import controllers
from humanik_ros.robot.ros2_control.controllers import Controller

_ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
_INTERFACES = {
    controllers.TRAJECTORY: ("joint_trajectory", "controller_state", "follow_joint_trajectory"),
    controllers.FORWARD: ("commands",),
    controllers.GRIPPER_COMMAND: ("gripper_cmd",),
    controllers.PARALLEL_GRIPPER: ("gripper_cmd",),
}
_ACTIONS = ("~/follow_joint_trajectory", "~/gripper_cmd")


@dataclass(frozen=True)
class MockDriver:
    """What to start in place of a robot's driver.

    Attributes:
        urdf: for robot_state_publisher, from which the controller manager gets it.
        parameters: the content of the controller manager's YAML file.
        controllers: the names to spawn.
        remappings: `from:=to` rules for the controller manager's command line.
    """

    urdf: str
    parameters: dict[str, Any]
    controllers: list[str]
    remappings: list[str]


def mock_driver(robot: Robot, output: str, distro: str) -> MockDriver:
    """The stand-in for `robot`'s driver, taking this `output`, on the ROS distribution `distro`."""
    renamed = _renamed_controllers(robot, output, distro)
    declared = [controller for controller, _ in renamed]
    parameters = controllers.parameter_file(declared, robot.config.update_rate)
    rules = {each.node: _remap_rules(each.node, names) for each, names in renamed if names}
    remappings = []
    if distro == "humble":
        # Its controllers read only the manager's command line, and the manager a private topic.
        remappings = ["controller_manager:~/robot_description:=robot_description"]
        remappings += [rule for own in rules.values() for rule in own]
    else:
        manager = parameters["/**/controller_manager"]["ros__parameters"]
        for node, own in rules.items():
            manager[node]["node_options_args"] = [word for rule in own for word in ("-r", rule)]
    return MockDriver(mock_urdf(robot), parameters, [each.node for each in declared], remappings)


def mock_urdf(robot: Robot) -> str:
    """The robot's URDF, with GenericSystem at the `ready` posture as its only hardware."""
    urdf = ElementTree.fromstring(robot.description.with_file_meshes())
    # The URDF's own tag would load the vendor's plugin, which connects to the real robot.
    for tag in urdf.findall("ros2_control"):
        urdf.remove(tag)
    system = SubElement(urdf, "ros2_control", name="mock", type="system")
    hardware = SubElement(system, "hardware")
    SubElement(hardware, "plugin").text = "mock_components/GenericSystem"
    # Otherwise every velocity reads zero, and a trajectory controller starts each spline from that.
    _add_parameter(hardware, "calculate_dynamics", "true")

    driven = {name for group in robot.groups.values() for name in group.joint_names}
    driven |= {gripper.joint for _, gripper in controllers.grippers(robot)}
    start = dict(zip(robot.description.joint_names, robot.ready.tolist(), strict=True))
    # GenericSystem gives an interface to the first joint whose name is any part of the interface's.
    for joint in sorted(robot.description.joints, key=lambda joint: -len(joint.name)):
        element = SubElement(system, "joint", name=joint.name)
        if joint.name in driven:
            SubElement(element, "command_interface", name="position")
        if joint.mimic and (joint.name in driven or joint.mimic.joint not in start):
            element.set("mimic", "false")
        elif joint.mimic:
            # Humble reads these. Later distributions read the joint's own <mimic>.
            _add_parameter(element, "mimic", joint.mimic.joint)
            _add_parameter(element, "multiplier", joint.mimic.multiplier)
        for name, value in ("position", start[joint.name]), ("velocity", 0.0):
            state = SubElement(element, "state_interface", name=name)
            _add_parameter(state, "initial_value", value)
    return ElementTree.tostring(urdf, encoding="unicode")


def _renamed_controllers(
    robot: Robot, output: str, distro: str
) -> list[tuple[Controller, dict[str, str]]]:
    """Each controller, with the names that its topics and actions must have in place of theirs."""
    old, new = controllers.GRIPPER_COMMAND, controllers.PARALLEL_GRIPPER
    found = []
    for each in controllers.controllers(robot, output, old if distro == "humble" else new):
        moved = _INTERFACES[each.type] if each.node != each.name else ()
        found.append((each, {f"~/{name}": f"{each.name}/{name}" for name in moved}))
    for side, gripper in controllers.grippers(robot):
        if not controllers.controller_name(gripper):
            # The Franka Hand serves GripperCommand, so that is preferred while it is there.
            plugin = old if distro in ("humble", "jazzy") else new
            each = controllers.gripper_controller(f"mock_{side}_gripper", gripper, plugin)
            (name,) = _INTERFACES[each.type]
            found.append((each, {f"~/{name}": str(gripper.action or gripper.topic)}))
    if (topic := robot.config.joint_states[0]).lstrip("/") != "joint_states":
        each = Controller("mock_driver_broadcaster", controllers.BROADCASTER)
        found.append((each, {"joint_states": topic}))
    return found


def _remap_rules(node: str, names: dict[str, str]) -> list[str]:
    """ROS remaps an action only through the topics and services that it is made of."""
    return [
        f"{node}:{old}{part}:={new}{part}"
        for old, new in names.items()
        for part in ([f"/_action/{part}" for part in _ACTION_PARTS] if old in _ACTIONS else [""])
    ]


def _add_parameter(element: Element, name: str, value: object) -> None:
    SubElement(element, "param", name=name).text = str(value)
