"""The file of a motion's edit: offsets of handles, at key times."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator
from scipy.interpolate import PchipInterpolator

from humanik_ros.body.anatomy import JOINT_NAMES
from humanik_ros.editing.handles import EditOptions, Mode, joint_index
from humanik_ros.geometry.arrays import Floats
from humanik_ros.settings import ANY_CASE, Settings, Vector, checked, read_yaml

_FARTHEST = 10.0
Joint = Annotated[str, ANY_CASE, AfterValidator(lambda name: JOINT_NAMES[joint_index(name)])]


class Key(Settings):
    """Where a handle is at one `time`, in seconds, from where the motion has its joint.

    `offset` is metres forward, left and up. `turn` is degrees about the same axes.
    """

    time: float
    offset: Vector | None = None
    turn: Vector | None = None

    @model_validator(mode="after")
    def _in_metres(self) -> "Key":
        if np.abs(self.offset or 0).max() > _FARTHEST:
            raise ValueError(f"an offset is in metres, up to {_FARTHEST:g}, not {self.offset}")
        return self


class Track(Settings):
    """One handle over time. It eases from nothing and back, in `ease` seconds if no key does."""

    joint: Joint
    keys: Annotated[list[Key], Field(min_length=1)]
    ease: Annotated[float, Field(gt=0)] = 0.4

    @model_validator(mode="after")
    def _in_order(self) -> "Track":
        if any(later.time <= key.time for key, later in pairwise(self.keys)):
            raise ValueError(f"{self.joint}'s keys must be in order of time, each later")
        if not any(any(key.offset or ()) or any(key.turn or ()) for key in self.keys):
            raise ValueError(f"none of {self.joint}'s keys has an offset or a turn")
        return self

    def at(self, times: Floats) -> Floats:
        """(T, 2, 3): the offset and the turn. Both are exactly zero outside the edit."""
        keys, rest = self.keys, np.zeros((2, 3))
        values = [[key.offset or rest[0], key.turn or rest[1]] for key in keys]
        start, end = keys[0].time - self.ease, keys[-1].time + self.ease
        curve = PchipInterpolator(
            [start - 1, start, *(key.time for key in keys), end, end + 1],
            np.array([rest, rest, *values, rest, rest]),
        )
        return curve(times.clip(start, end)).round(12)


class Keyframes(Settings):
    """A whole edit. The fields after `handles` are described in docs/editor.md."""

    handles: Annotated[list[Track], Field(min_length=1)]
    axes: Annotated[Literal["body", "world"], ANY_CASE] = "body"
    keep_feet: bool = True
    mode: Annotated[Mode, ANY_CASE] = "local"
    frozen: list[Joint] = []
    keep_rotation: float | dict[Joint, float] | None = None
    keep_position: float | dict[Joint, float] | None = None

    @classmethod
    def load(cls, path: Path) -> "Keyframes":
        """Read a YAML file."""
        return checked(cls, read_yaml(path), str(path))

    @model_validator(mode="after")
    def _consistent(self) -> "Keyframes":
        names = [track.joint for track in self.handles]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"{', '.join(twice)} has two handles; put all its keys in one")
        self.options()
        return self

    def options(self) -> EditOptions:
        """The editor's options for every frame."""
        return EditOptions.of(self.mode, self.frozen, self.keep_rotation, self.keep_position)
