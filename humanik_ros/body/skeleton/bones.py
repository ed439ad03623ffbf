"""One person's bones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from humanik_ros.body.anatomy import (
    HEAD,
    JOINT_NAMES,
    LIMB_DIRECTIONS,
    LIMB_ENDS,
    LIMB_MIDDLES,
    LINEAGE,
    MIRRORED,
    PARENTS,
    joints,
)
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats

TOE_HEIGHT = 0.02
"""Metres from the floor to a planted foot joint."""
SHORTEST, TALLEST = 0.9, 2.5

# Joint centres of an adult at rest, as fractions of height. Paired joints are the left side's.
_PROPORTIONS = {
    "pelvis": (0.0, 0.0, 0.578),
    "spine1": (-0.001, 0.0, 0.590),
    "spine2": (-0.004, 0.0, 0.652),
    "spine3": (-0.005, 0.0, 0.720),
    "neck": (-0.004, 0.0, 0.800),
    "head": (-0.002, 0.0, 0.900),
    "collar": (-0.004, 0.006, 0.790),
    "shoulder": (-0.005, 0.101, 0.819),
    "elbow": (-0.005, 0.259, 0.819),
    "wrist": (-0.005, 0.405, 0.819),
    "hip": (0.020, 0.052, 0.522),
    "knee": (0.020, 0.052, 0.282),
    "ankle": (0.020, 0.052, 0.036),
    "foot": (0.093, 0.052, 0.0),
}
HEAD_SHARE = _PROPORTIONS["head"][2]
"""The head joint's standing height, as a fraction of the person's height."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Bones as `offsets` (22, 3): metres from each joint's parent, in the rest pose.

    The pelvis's offset is zero. Limb bones lie straight along their rest directions.
    """

    offsets: Floats

    def __post_init__(self) -> None:
        offsets = np.array(self.offsets, float)
        if offsets.shape != (len(JOINT_NAMES), 3) or not np.isfinite(offsets).all():
            raise HumanikError("a skeleton needs 22 finite offsets of x, y, z in metres")
        offsets[0] = 0
        for joint, direction in zip(LIMB_MIDDLES + LIMB_ENDS, [*LIMB_DIRECTIONS] * 2, strict=True):
            length = offsets[joint] @ direction
            if not 0.05 < length < 1 or np.abs(offsets[joint] - length * direction).max() > 1e-6:
                raise HumanikError(
                    f"the bone to {JOINT_NAMES[joint]} must be 0.05 to 1 m long and point along "
                    f"{direction.tolist()}, but it is {offsets[joint].round(4).tolist()}"
                )
            offsets[joint] = length * direction
        offsets.flags.writeable = False
        object.__setattr__(self, "offsets", offsets)
        if not 0.5 < self.height < 3 or np.abs(offsets).max() > 1:
            raise HumanikError(f"the bones are not a person's: they stand {self.height:.2f} m tall")

    @classmethod
    def from_height(cls, height: float, arm_span: float | None = None) -> "Skeleton":
        """A typical adult of `height`, with `arm_span` from fingertip to fingertip, in metres."""
        arm_span = height if arm_span is None else arm_span
        for name, size in (("height", height), ("arm span", arm_span)):
            if not SHORTEST <= size <= TALLEST:
                hint = f"; did you mean {size / 100:g}?" if SHORTEST < size / 100 < TALLEST else ""
                raise HumanikError(
                    f"the {name} must be in metres, {SHORTEST} to {TALLEST}, not {size:g}{hint}"
                )
        rest = height * np.array([_PROPORTIONS[name.split("_")[-1]] for name in JOINT_NAMES])
        rest[joints("collar", "shoulder", "elbow", "wrist"), 1] *= arm_span / height
        rest[joints("foot"), 2] = TOE_HEIGHT
        rest[np.arange(len(rest)) > MIRRORED, 1] *= -1
        return cls(rest - rest[PARENTS])

    @property
    def rest_positions(self) -> Floats:
        """(22, 3): the joints in the T-pose, standing on the floor at the origin."""
        positions = LINEAGE @ self.offsets
        positions[:, 2] += TOE_HEIGHT - positions[joints("foot"), 2].mean()
        return positions

    @cached_property
    def height(self) -> float:
        """The person's standing height in metres, judged from the head joint's."""
        return float(self.rest_positions[HEAD, 2] / HEAD_SHARE)

    @property
    def limb_lengths(self) -> Floats:
        """(4,): metres from shoulder to wrist and from hip to ankle, with the limb straight."""
        return np.abs(self.offsets[LIMB_MIDDLES] + self.offsets[LIMB_ENDS]).sum(axis=1)
