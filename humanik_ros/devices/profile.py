"""An operator's saved calibration, and applying it to poses."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import yaml
from pydantic import AfterValidator, Field

from humanik_ros.body.skeleton import HEAD_SHARE, Skeleton
from humanik_ros.files import write_atomically
from humanik_ros.geometry.arrays import Floats
from humanik_ros.settings import Settings, checked, read_yaml

SEATED_HEAD_SHARE = 0.68
"""The head joint's height on a chair, as a fraction of the person's height."""


def _is_a_grip(pose: tuple[float, ...]) -> tuple[float, ...]:
    if np.linalg.norm(pose[:3]) > 0.3 or abs(np.linalg.norm(pose[3:]) - 1) > 0.01:
        raise ValueError("must be x, y, z within 0.3 m, then a unit quaternion x, y, z, w")
    return pose


Grip = Annotated[tuple[float, ...], Field(min_length=7, max_length=7), AfterValidator(_is_a_grip)]


class Profile(Settings):
    """What a calibration finds. docs/headsets.md describes each key."""

    version: Literal[1]
    source: str
    height: float
    arm_span: float
    floor: float = Field(ge=-3, le=3)
    left_wrist: Grip
    right_wrist: Grip

    @classmethod
    def load(cls, path: Path) -> "Profile":
        """Read a saved profile."""
        return checked(cls, read_yaml(path), str(path))

    def save(self, path: Path) -> None:
        """Write the profile. One that was there is kept beside it, ending in .old."""
        if path.exists():
            write_atomically(path.with_name(f"{path.name}.old"), path.read_bytes())
        text = yaml.safe_dump(
            self.model_dump(mode="json"), sort_keys=False, default_flow_style=None
        )
        write_atomically(path, text.encode())

    def skeleton(self) -> Skeleton:
        """The operator's skeleton."""
        return Skeleton.from_height(self.height, self.arm_span)


class Correction:
    """Applies a profile's floor, and finds the floor anew if the origin is at the head.

    Attributes:
        floor: the floor's height in the source's world.
    """

    def __init__(self, profile: Profile | None, seated: bool) -> None:
        self.floor = profile.floor if profile else 0.0
        self._share = SEATED_HEAD_SHARE if seated else HEAD_SHARE

    def __call__(self, poses: Floats, height: float) -> Floats:
        """Correct the head's and the wrists' `poses` (3, 7), for a person of `height`."""
        poses = poses.copy()
        head, *hands = (
            pose[2] - self.floor if any(pose[3:]) else np.nan for pose in poses.tolist()
        )
        # Nobody's hands are well under the floor while the head is just above it. A single wild
        # pose of one hand must not be enough.
        if head < -0.15 or (head < 0.4 and all(hand < -0.15 for hand in hands)) or head > 2.6:
            level = head + self.floor
            self.floor = 0.0 if 0.8 < level < 2.2 else level - self._share * height
        poses[:, 2] -= self.floor
        return poses
