"""Write config/controllers from the robot presets. A test holds the two equal."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.robot.ros2_control import controllers
from humanik_ros.robot.ros2_control.controllers import Controller

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "config/controllers"

_FRANKAS = ("fr3", "panda")
_FRANKA_GAINS = [(400.0, 25.0)] * 4 + [(150.0, 10.0), (100.0, 8.0), (40.0, 4.0)]
_FRANKA_BROADCASTER = Controller(
    "franka_robot_state_broadcaster", "franka_robot_state_broadcaster/FrankaRobotStateBroadcaster"
)
_FRANKA_NOTE = (
    "Franka arms stop on a reflex under streamed positions. These gains are a soft start.",
    "The hand has a node of its own, and no controller.",
)
_GRIPPER_NOTE = f"On Humble, a gripper's type is {controllers.GRIPPER_COMMAND}."


class _Dumper(yaml.SafeDumper):
    """Writes each value out where it is used, since ROS cannot read YAML's aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def texts() -> dict[str, str]:
    """Each file's text, by its name."""
    found = {}
    for preset in sorted(path.stem for path in ROOT.glob("config/robots/*.yaml")):
        robot = Robot(RobotConfig.load(preset))
        for output in ("trajectory",) if preset in _FRANKAS else ("trajectory", "position"):
            found[f"{preset}_{output}.yaml"] = _text(preset, robot, output)
    return found


def _text(preset: str, robot: Robot, output: str) -> str:
    declared = controllers.controllers(robot, output)
    notes = [f"ros2_control controllers for robot:={preset} output:={output}."]
    if preset in _FRANKAS:
        # Franka's launch file spawns this broadcaster from whichever file it is given.
        declared = [*map(_with_effort, declared), _FRANKA_BROADCASTER]
        notes += _FRANKA_NOTE
    if any(each.type == controllers.PARALLEL_GRIPPER for each in declared):
        notes.append(_GRIPPER_NOTE)
    content = controllers.parameter_file(declared, robot.config.update_rate)
    if preset in _FRANKAS:
        content["/**/controller_manager"]["ros__parameters"]["thread_priority"] = 98
    sections = [yaml.dump({k: v}, Dumper=_Dumper, sort_keys=False) for k, v in content.items()]
    return "".join(f"# {note}\n" for note in notes) + "\n".join(sections)


def _with_effort(controller: Controller) -> Controller:
    if controller.type != controllers.TRAJECTORY:
        return controller
    joints = zip(controller.parameters["joints"], _FRANKA_GAINS, strict=True)
    gains = {joint: {"p": p, "d": d} for joint, (p, d) in joints}
    effort = {"command_interfaces": ["effort"], "gains": gains}
    return replace(controller, parameters=controller.parameters | effort)


if __name__ == "__main__":
    for name, text in texts().items():
        (FOLDER / name).write_text(text)
