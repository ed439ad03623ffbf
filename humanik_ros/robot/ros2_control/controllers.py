"""The ros2_control controllers that a robot needs, and the parameter file that declares them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from humanik_ros.errors import HumanikError
from humanik_ros.robot.config import Gripper
from humanik_ros.robot.model import Robot

BROADCASTER = "joint_state_broadcaster/JointStateBroadcaster"
TRAJECTORY = "joint_trajectory_controller/JointTrajectoryController"
FORWARD = "forward_command_controller/ForwardCommandController"
GRIPPER_COMMAND = "position_controllers/GripperActionController"
"""Serves GripperCommand, up to Jazzy."""
PARALLEL_GRIPPER = "parallel_gripper_action_controller/GripperActionController"
"""Serves ParallelGripperCommand, from Jazzy on."""

TRAJECTORY_PARAMETERS: dict[str, Any] = {
    "command_interfaces": ["position"],
    "state_interfaces": ["position", "velocity"],
    # Humble's would otherwise report only 50 times a second, so a lost command is noticed later.
    "state_publish_rate": 1000.0,
}
"""What every joint trajectory controller is given, beside its joints."""

_BY_OUTPUT = {
    "trajectory": (TRAJECTORY, TRAJECTORY_PARAMETERS),
    "position": (FORWARD, {"interface_name": "position"}),
}


@dataclass(frozen=True)
class Controller:
    """A controller: the `name` that its topics are under, its plugin and its parameters."""

    name: str
    type: str
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def node(self) -> str:
        """The controller manager's name for it, which cannot have a namespace."""
        return self.name.strip("/").replace("/", "_")


def controllers(
    robot: Robot, output: str, gripper_type: str = PARALLEL_GRIPPER
) -> list[Controller]:
    """The broadcaster, a controller for each group, and those of the grippers that have one."""
    if output not in _BY_OUTPUT:
        raise HumanikError(f"output must be {' or '.join(_BY_OUTPUT)}, not {output!r}")
    found = [Controller("joint_state_broadcaster", BROADCASTER)]
    found += [_for_joints(g.controller, g.joint_names, output) for g in robot.groups.values()]
    for _, gripper in grippers(robot):
        if name := controller_name(gripper):
            found.append(gripper_controller(name, gripper, gripper_type))
    return found


def grippers(robot: Robot) -> Iterator[tuple[str, Gripper]]:
    """Each gripper, with its arm's side."""
    return ((side, arm.gripper) for side, arm in robot.config.driven_arms.items() if arm.gripper)


def controller_name(gripper: Gripper) -> str | None:
    """The controller behind `gripper`, or None if its action or topic is a vendor's own node's."""
    name, _, last = (gripper.action or gripper.topic or "").rpartition("/")
    is_standard = name and last == ("gripper_cmd" if gripper.action else "commands")
    return name if is_standard else gripper.controller


def gripper_controller(name: str, gripper: Gripper, action_type: str) -> Controller:
    """A controller that takes `gripper`'s kind of command. For an action it is an `action_type`."""
    if gripper.action:
        # Otherwise a gripper that closes on an object aborts its goal.
        return Controller(name, action_type, {"joint": gripper.joint, "allow_stalling": True})
    return _for_joints(name, [gripper.joint], "position" if gripper.topic else "trajectory")


def parameter_file(declared: Sequence[Controller], update_rate: int) -> dict[str, Any]:
    """The content of the controller manager's YAML file, for any namespace. The rate is in Hz."""
    nodes = [controller.node for controller in declared]
    if len(set(nodes)) < len(nodes):
        raise HumanikError(f"each controller needs a name of its own, but they are {nodes}")
    types = {controller.node: {"type": controller.type} for controller in declared}
    sections = {"controller_manager": {"update_rate": update_rate, **types}}
    sections |= {each.node: each.parameters for each in declared if each.parameters}
    return {f"/**/{node}": {"ros__parameters": values} for node, values in sections.items()}


def _for_joints(name: str, joints: list[str], output: str) -> Controller:
    plugin, parameters = _BY_OUTPUT[output]
    return Controller(name, plugin, {"joints": joints, **parameters})
