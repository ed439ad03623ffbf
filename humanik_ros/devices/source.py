"""A source profile: where a bridge publishes, and what its poses mean."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from humanik_ros import settings
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, composed, inverted, to_poses
from humanik_ros.settings import ANY_CASE, Direction, RosName, Settings, Vector, axes

POSE_TOPICS = ("head_pose", "left_hand_pose", "right_hand_pose")
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_MIRROR = np.array([1, 1, -1, -1, -1, 1, 1])
"""Reverses a pose's z axis."""


class Frame(Settings):
    """Forward and up in the source's axes, and for the head, where its joint is."""

    forward: Direction = (1, 0, 0)
    up: Direction = (0, 0, 1)
    position: Vector = (0, 0, 0)

    def pose(self) -> Floats:
        """This frame, as a pose in the source's."""
        rotation = axes(self.forward, np.cross(self.up, self.forward))
        return to_poses(np.array(self.position, float), rotation)


class Hand(Settings):
    """The wrist joint, and the directions of thumb and fingers, in the reported pose's frame."""

    thumb: Direction
    fingers: Direction
    position: Vector = (0, 0, 0)

    def pose(self, side: int) -> Floats:
        """The wrist's frame, as a pose in the reported one. `side` is 1 on the left, else -1."""
        return to_poses(
            np.array(self.position, float), axes(self.thumb, side * np.array(self.fingers))
        )


class Buttons(Settings):
    """Where the controls are in a Joy message."""

    deadman: int = Field(1, ge=0)
    trigger_axis: int = Field(4, ge=0)
    calibrate: int = Field(5, ge=0)

    def read(self, buttons: Sequence[int], axes: Sequence[float]) -> tuple[float, float]:
        """A Joy's deadman and trigger, each from 0 to 1, or NaN if it lacks that."""
        deadman = float(buttons[self.deadman] > 0) if self.deadman < len(buttons) else math.nan
        trigger = float(axes[self.trigger_axis]) if self.trigger_axis < len(axes) else math.nan
        return deadman, trigger if 0 <= trigger <= 1 else math.nan


class Source(Settings):
    """A source profile. docs/headsets.md describes each key."""

    unit: Annotated[Literal["m", "cm", "mm"], ANY_CASE] = "m"
    left_handed: bool = False
    world: Frame = Frame()
    head: Frame = Frame()
    left_hand: Hand
    right_hand: Hand
    topics: dict[
        Literal["head_pose", "left_hand_pose", "right_hand_pose", "left_joy", "right_joy"], RosName
    ] = {}
    tf_frames: dict[Literal["head_pose", "left_hand_pose", "right_hand_pose"], str] = {}
    buttons: Buttons = Buttons()

    @classmethod
    def load(cls, name: str) -> "Source":
        """The preset called `name`, or the file at that path."""
        return settings.load(cls, "devices", name)

    def pose_topics(self, further: Sequence[str] = ()) -> list[str]:
        """The topics of the head's and the hands' poses, and then of these `further` joints'."""
        return [*map(self.topic, POSE_TOPICS), *(f"{joint}_pose" for joint in further)]

    def topic(self, name: str) -> str:
        """The topic on which this source publishes what we call `name`."""
        return {str(key): topic for key, topic in self.topics.items()}.get(name, name)


class Anatomical:
    """Turns a source's poses into those of the head joint and the two wrist joints."""

    def __init__(self, source: Source) -> None:
        self._world = inverted(source.world.pose())
        self._joints = np.array(
            [source.head.pose(), source.left_hand.pose(1), source.right_hand.pose(-1)]
        )
        self._scale = np.repeat([METRES[source.unit], 1.0], [3, 4])
        self._scale *= _MIRROR if source.left_handed else 1
        self._is_plain = bool(
            (np.vstack([self._world, self._joints]) == IDENTITY).all() and (self._scale == 1).all()
        )

    def __call__(self, poses: Floats) -> Floats:
        """Convert (..., 3, 7). A lost pose stays lost."""
        return poses if self._is_plain else composed(self._in_world(poses), self._joints)

    def further_poses(self, poses: Floats) -> Floats:
        """Convert joints' own poses (..., 7), whose axes are named as the source's world's are."""
        return composed(self._in_world(poses), inverted(self._world))

    def _in_world(self, poses: Floats) -> Floats:
        return composed(self._world, poses * self._scale)
