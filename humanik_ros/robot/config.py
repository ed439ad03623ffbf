"""A robot's YAML file: which joints to drive, and how the operator maps onto them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from humanik_ros import settings
from humanik_ros.body.anatomy import Side
from humanik_ros.errors import HumanikError
from humanik_ros.robot.description.urdf import Description
from humanik_ros.settings import ANY_CASE, Direction, RosName, Settings, Vector

Scale = Annotated[float, Field(ge=0.05, le=3)]
Speed = Annotated[float, Field(ge=0.01, le=2)]


class Gripper(Settings):
    """A gripper behind an `action`, a position `topic`, or else a trajectory `controller`."""

    joint: str
    open: float
    closed: float
    action: RosName | None = None
    topic: RosName | None = None
    controller: RosName | None = None
    effort: float = Field(20.0, ge=0)
    preempts: bool = True

    @field_validator("controller")
    @classmethod
    def _comes_last(cls, name: str | None, others: ValidationInfo) -> str | None:
        """An action or a topic replaces the controller of a preset that a file is `like`."""
        return None if others.data.get("action") or others.data.get("topic") else name

    @model_validator(mode="after")
    def _is_usable(self) -> "Gripper":
        if [self.action, self.topic, self.controller].count(None) != 2 or self.open == self.closed:
            raise ValueError(
                "give one of action, topic and controller, and different open and closed values"
            )
        return self


class Landmark(Settings):
    """A point in a link."""

    link: str
    xyz: Vector = (0, 0, 0)


class Torso(Settings):
    """The directions, in the base link, that stand for the operator's forward and left."""

    forward: Direction = (1, 0, 0)
    left: Direction = (0, 1, 0)


class ArmConfig(Settings):
    """One arm. docs/robots.md describes each key."""

    tip: str
    controller: RosName
    ready: tuple[float, ...] | None = None
    tip_offset: Vector = (0, 0, 0)
    fingers: Direction = (0, 0, 1)
    thumb: Direction = (1, 0, 0)
    torso: Torso = Torso()
    landmarks: dict[Literal["shoulder", "elbow", "wrist"], Landmark] = {}
    swivel_sign: Literal[1, -1] = 1
    swivel_offset: float = Field(0.0, ge=-3.1416, le=3.1416)
    limits: tuple[tuple[float, float, Annotated[float, Field(gt=0)]], ...] = ()
    accelerations: tuple[Annotated[float, Field(ge=1)], ...] = ()
    limit_decelerations: tuple[Annotated[float, Field(ge=0.1)], ...] = ()
    gripper: Gripper | None = None


class Follower(Settings):
    """A waist or a neck: joints that copy the turn of the operator's chest or head."""

    joints: list[str] = Field(min_length=1, max_length=3)
    controller: RosName


class Table(Settings):
    """A plane in the base link, which the arms stay on the `normal` side of."""

    point: Vector
    normal: Direction = (0, 0, 1)


class RobotConfig(Settings):
    """A whole robot. docs/robots.md describes each key."""

    urdf: str
    base: str
    mapping: Annotated[Literal["body", "clutch"], ANY_CASE]
    arms: dict[Side, ArmConfig | None]
    followers: dict[Literal["waist", "head"], Follower] = {}
    scale: Scale = 1.0
    speed: Speed = 1.0
    unreported: dict[str, float] = {}
    joint_states: list[RosName] = Field(["joint_states"], min_length=1)
    update_rate: int = Field(100, ge=50, le=2000)
    table: Table | None = None
    rename: dict[str, Annotated[str, Field(pattern=r"^\w*$")]] = {}
    locked: list[str] = []
    root_height: float = 0.0

    @classmethod
    def load(cls, name: str) -> "RobotConfig":
        """The preset called `name`, or the file at that path."""
        config = settings.load(cls, "robots", name)
        if "://" in config.urdf:
            return config
        beside = settings.find_file("robots", name).parent / Path(config.urdf).expanduser()
        return config.model_copy(update={"urdf": str(beside)})

    @property
    def driven_arms(self) -> dict[Side, ArmConfig]:
        """The arms, without those that a `like:` file has switched off with `null`."""
        return {side: arm for side, arm in self.arms.items() if arm}

    def description(self) -> Description:
        """The robot in `urdf`, renamed, with its `locked` joints fixed and its arms' `limits`."""
        description = Description.from_file(self.urdf, self.rename, self.locked)
        for side, arm in self.driven_arms.items():
            if arm.limits:
                joints = description.joints_between(self.base, arm.tip)
                if len(joints) != len(arm.limits):
                    raise HumanikError(
                        f"the {side} arm has {len(arm.limits)} limits, but {len(joints)} joints"
                    )
                description = description.with_limits(dict(zip(joints, arm.limits, strict=True)))
        return description

    @model_validator(mode="after")
    def _has_an_arm(self) -> "RobotConfig":
        if not self.driven_arms:
            raise ValueError("arms: give a left arm, a right arm or both")
        controllers = [arm.controller for arm in self.driven_arms.values()]
        controllers += [follower.controller for follower in self.followers.values()]
        if len(set(controllers)) < len(controllers):
            raise ValueError("each arm and follower needs a controller of its own")
        return self
