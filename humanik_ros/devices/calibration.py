"""An operator's saved calibration."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import yaml
from pydantic import AfterValidator, Field

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.errors import HumanikError
from humanik_ros.files import write_atomically
from humanik_ros.settings import Settings, checked, read_yaml

SEATED_HEAD_SHARE = 0.68
"""The head joint's height on a chair, as a fraction of the person's height."""


def _is_offset(pose: tuple[float, ...]) -> tuple[float, ...]:
    if np.linalg.norm(pose[:3]) > 0.3 or abs(np.linalg.norm(pose[3:]) - 1) > 0.01:
        raise ValueError("must be x, y, z within 0.3 m, then a unit quaternion x, y, z, w")
    return pose


WristOffset = Annotated[
    tuple[float, ...], Field(min_length=7, max_length=7), AfterValidator(_is_offset)
]
"""The true wrist's pose (7,), in the wrist frame that the source profile gives."""


class Calibration(Settings):
    """What a calibration finds. docs/headsets.md describes each key."""

    version: Literal[1]
    source: str
    height: float
    arm_span: float
    floor: float = Field(ge=-3, le=3)
    left_wrist: WristOffset
    right_wrist: WristOffset

    @classmethod
    def load(cls, path: Path, source: str, option: str = "source:=") -> "Calibration":
        """Read one that fits the profile `source`, which the user chooses with that `option`."""
        saved = checked(cls, read_yaml(path), str(path))
        if saved.source != source:
            raise HumanikError(f"{path} was made with {option}{saved.source}, and fits only that")
        return saved

    def save(self, path: Path) -> None:
        """Write the calibration. One that was there is kept beside it, ending in .old."""
        if path.exists():
            write_atomically(path.with_name(f"{path.name}.old"), path.read_bytes())
        text = yaml.safe_dump(
            self.model_dump(mode="json"), sort_keys=False, default_flow_style=None
        )
        write_atomically(path, text.encode())

    def skeleton(self) -> Skeleton:
        """The operator's skeleton."""
        return Skeleton.from_height(self.height, self.arm_span)
