"""Every node's parameters. tools/write_parameters.py writes config/nodes.yaml from them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from humanik_ros.nodes.runtime.graph import SCRIPTED_HEIGHT
from humanik_ros.settings import ANY_CASE, Settings, Vector
from humanik_ros.teleop.thresholds import Thresholds

Output = Annotated[Literal["preview", "trajectory", "position", "arm_sdk"], ANY_CASE]

_SOURCE = "A preset in config/devices, or a YAML file: the bridge's topics, axes and buttons."
_ROBOT = "A preset in config/robots, or a YAML file."
_WORLD = "The robot's fixed frame, with z up and its origin on the floor."
_JOY = "Hold both deadmen of a retargeter whose output is preview. No other hears them."
_STAND = "Where the robot stands: x and y in metres, yaw in radians."
_FLOOR = "Where {}/floor is in it: x and y in metres, yaw in radians."
_BESIDE = (0.0, 1.3, 0.0)
_URDF = "A URDF file to use in place of the robot_description topic."
_FRAME = r"^[^/\s]\S*$"


class TrackerParameters(Settings):
    """body_tracker."""

    source: str = Field("anatomical", description=_SOURCE)
    height: float = Field(
        0.0, description="The operator's, in metres; 0 takes it from a file or estimates it."
    )
    arm_span: float = Field(
        0.0, description="Metres from fingertip to fingertip; 0 means the height."
    )
    skeleton_file: str = Field("", description="A BVH file whose bones are the operator's.")
    profile: str = Field(
        "", description="A YAML file that a calibration is saved to, and read from at start."
    )
    seated: bool = Field(
        False, description="The operator sits. Matters only if the origin is at the head."
    )
    extra_trackers: bool = Field(False, description="Also take elbow, waist and foot poses.")
    device: str = Field("cpu", description="cpu, cuda or cuda:N.")
    weights: str = Field(
        "", description="A file from `humanik train`, in place of the shipped weights."
    )
    pose_timeout: float = Field(
        0.75,
        ge=0.02,
        le=2,
        description="Seconds that a silent head or hand is repeated for, until it is lost.",
    )
    world_frame: str = Field("world", pattern=_FRAME, description=_WORLD)
    origin: Vector = Field((0.0, 0.0, 0.0), description=_FLOOR.format("human"))


class RetargeterParameters(Settings):
    """retargeter."""

    robot: str = Field("g1", description=_ROBOT)
    source: str = Field("anatomical", description=_SOURCE)
    output: Output = Field(
        "preview",
        description="preview (only the simulated robot), trajectory, position or arm_sdk.",
    )
    urdf: str = Field("", description=_URDF)
    scale: float = Field(
        0.0, description="Times the hand's motion; 0 takes the robot's. Can be set while running."
    )
    speed: float = Field(
        0.0, description="The tip's greatest m/s; 0 takes the robot's. Can be set while running."
    )
    guard: Thresholds = Thresholds()


class PlayerParameters(Settings):
    """pose_player."""

    motion: str = Field(
        "", description="A bag, or a BVH, AMASS or CSV file; empty for the scripted operator."
    )
    source: str = Field(
        "anatomical",
        description="The device that made a bag or a CSV file: a preset or a YAML file.",
    )
    rate: float = Field(60.0, ge=10, le=2000, description="Poses a second.")
    loop: bool = Field(True, description="Start again at the end.")
    joy: bool = Field(False, description=_JOY)


class EditorParameters(Settings):
    """pose_editor."""

    motion: str = Field(
        "", description="A BVH or AMASS file to take the base pose from; empty for the script."
    )
    time: float = Field(0.0, ge=0, description="Seconds into it.")
    height: float = Field(SCRIPTED_HEIGHT, description="The scripted body's, in metres.")
    device: str = Field("cpu", description="cpu, cuda or cuda:N.")
    weights: str = Field("", description="A file from `humanik train --model editor`.")
    joy: bool = Field(False, description=_JOY)
    world_frame: str = Field("world", pattern=_FRAME, description=_WORLD)
    origin: Vector = Field((0.0, 0.0, 0.0), description=_FLOOR.format("edited"))


class SimulationParameters(Settings):
    """simulated_robot."""

    robot: str = Field("g1", description=_ROBOT)
    world_frame: str = Field("world", pattern=_FRAME, description=_WORLD)
    origin: Vector = Field(_BESIDE, description=_STAND)
    frame_prefix: str = Field("", description="Put before each of the robot's TF frames.")


class DisplayParameters(Settings):
    """robot_display."""

    robot: str = Field("g1", description=_ROBOT)
    output: Output = Field(
        "trajectory",
        description="The retargeter's. arm_sdk reads lowstate, and others joint_states.",
    )
    urdf: str = Field("", description=_URDF)
    world_frame: str = Field(
        "world",
        pattern=_FRAME,
        description="One of the robot's links, or a frame on the floor under it. Its z is up.",
    )
    origin: Vector = Field(_BESIDE, description=f"{_STAND[:-1]}, in display/floor.")


class ViewerParameters(Settings):
    """viewer."""

    host: str = Field("127.0.0.1", description="The address to serve on. The page has no password.")
    port: int = Field(8080, ge=1024, le=65535, description="The first port to try.")


PARAMETERS: dict[str, type[Settings]] = {
    "body_tracker": TrackerParameters,
    "retargeter": RetargeterParameters,
    "pose_player": PlayerParameters,
    "pose_editor": EditorParameters,
    "simulated_robot": SimulationParameters,
    "robot_display": DisplayParameters,
    "viewer": ViewerParameters,
}


def flattened(values: Settings, prefix: str = "") -> dict[str, tuple[Any, str]]:
    """Each parameter's value and description, under its dotted ROS name."""
    flat: dict[str, tuple[Any, str]] = {}
    for name, field in type(values).model_fields.items():
        value = getattr(values, name)
        if isinstance(value, Settings):
            flat |= flattened(value, f"{name}.")
        else:
            flat[prefix + name] = (
                list(value) if isinstance(value, tuple) else value,
                field.description or "",
            )
    return flat
