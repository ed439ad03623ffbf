"""The 22 joints, the axes each turns about, and their ranges of motion.

This table is the one definition behind the solver and the human URDF. Axes are given in the rest
pose: a T-pose facing +x with z up and the palms down, where every joint's frame is the world's.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from humanik_ros.geometry.arrays import unit

_PARENT_NAMES = {
    "pelvis": "pelvis",
    "left_hip": "pelvis",
    "right_hip": "pelvis",
    "spine1": "pelvis",
    "left_knee": "left_hip",
    "right_knee": "right_hip",
    "spine2": "spine1",
    "left_ankle": "left_knee",
    "right_ankle": "right_knee",
    "spine3": "spine2",
    "left_foot": "left_ankle",
    "right_foot": "right_ankle",
    "neck": "spine3",
    "left_collar": "spine3",
    "right_collar": "spine3",
    "head": "neck",
    "left_shoulder": "left_collar",
    "right_shoulder": "right_collar",
    "left_elbow": "left_shoulder",
    "right_elbow": "right_shoulder",
    "left_wrist": "left_elbow",
    "right_wrist": "right_elbow",
}
JOINT_NAMES = tuple(_PARENT_NAMES)
Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


def joints(*names: str) -> list[int]:
    """Indices of the named joints. A name without its side stands for left, then right."""
    return [
        JOINT_NAMES.index(full)
        for name in names
        for full in ([name] if name in JOINT_NAMES else [f"{side}_{name}" for side in SIDES])
    ]


def pair(name: str) -> slice:
    """The left and the right joint called `name`, which are neighbours in the order."""
    left, right = joints(name)
    return slice(left, right + 1)


PARENTS = joints(*_PARENT_NAMES.values())
"""Each joint's parent. The pelvis is its own."""
PELVIS, CHEST, HEAD = joints("pelvis", "spine3", "head")
TRACKED = joints("head", "wrist")
TRACKER_NAMES = ("head", "left hand", "right hand")
EXTRA_JOINTS = ("left_elbow", "right_elbow", "pelvis", "left_ankle", "right_ankle")
"""The joints that further trackers can measure."""
MIRRORED = [
    JOINT_NAMES.index(name.replace(*(SIDES if "left" in name else SIDES[::-1])))
    for name in JOINT_NAMES
]

# The four limbs always come in this order: left arm, right arm, left leg, right leg.
LIMB_BASES = joints("shoulder", "hip")
LIMB_MIDDLES = joints("elbow", "knee")
LIMB_ENDS = joints("wrist", "ankle")
LIMB_TORSOS = [CHEST, CHEST, PELVIS, PELVIS]
LIMB_DIRECTIONS = np.array([[0.0, 1, 0], [0, -1, 0], [0, 0, -1], [0, 0, -1]])
"""Where each limb points at rest."""
LIMB_POLES = np.array([[-1.0, 0, 0], [-1, 0, 0], [1, 0, 0], [1, 0, 0]])
"""Each limb's pole vector at rest: where its elbow or knee points as it bends."""

LINEAGE = np.eye(len(JOINT_NAMES))
"""LINEAGE[j, k] is one where joint k is joint j or lies between it and the pelvis."""
for _joint, _parent in enumerate(PARENTS[1:], start=1):
    LINEAGE[_joint] += LINEAGE[_parent]


@dataclass(frozen=True)
class Axis:
    """One degree of freedom, with its hard limits in degrees."""

    name: str
    direction: tuple[float, float, float]
    lower: float
    upper: float

    def mirrored(self) -> "Axis":
        """The other side's axis, on which the same angle gives the mirrored motion."""
        x, y, z = self.direction
        return replace(self, direction=(-x, y, -z))


def _vertebra(twist: float, bend: float, extend: float, flex: float) -> tuple[Axis, ...]:
    return (
        Axis("twist", (0, 0, 1), -twist, twist),
        Axis("side_bend", (1, 0, 0), -bend, bend),
        Axis("flexion", (0, 1, 0), -extend, flex),
    )


# A joint's axes apply in order, each carrying the next. Paired joints are the left side's.
_AXES = {
    "spine1": _vertebra(20, 25, 30, 55),
    "spine2": _vertebra(20, 20, 20, 35),
    "spine3": _vertebra(25, 20, 25, 30),
    "neck": _vertebra(45, 27.5, 35, 35),
    "head": _vertebra(45, 27.5, 35, 35),
    # A T-pose lifts the collars, so on some rigs hanging arms take them well below their rest.
    "collar": (Axis("protraction", (0, 0, -1), -25, 30), Axis("elevation", (1, 0, 0), -45, 45)),
    # Gimbal lock comes when the first and last axes line up. The first is tilted so that this needs
    # the upper arm inside the chest or far behind the head, not hanging or held forward.
    "shoulder": (
        Axis("sweep", (-1, 2, 2), -140, 150),
        Axis("lift", (2, 0, 1), -130, 46),
        Axis("twist", (0, 1, 0), -160, 130),
    ),
    "elbow": (Axis("flexion", (0, 0, -1), 0, 160),),
    "wrist": (
        Axis("pronation", (0, 1, 0), -120, 120),
        Axis("deviation", (0, 0, 1), -70, 70),
        Axis("flexion", (-1, 0, 0), -85, 85),
    ),
    "hip": (
        Axis("flexion", (0, -1, 0), -45, 140),
        Axis("abduction", (1, 0, 0), -40, 75),
        Axis("twist", (0, 0, 1), -60, 70),
    ),
    "knee": (Axis("flexion", (0, 1, 0), 0, 150),),
    "ankle": (
        Axis("flexion", (0, -1, 0), -65, 55),
        Axis("inversion", (-1, 0, 0), -30, 40),
        Axis("twist", (0, 0, 1), -40, 40),
    ),
}
AXES = tuple(
    tuple(
        axis.mirrored() if name.startswith("right") else axis
        for axis in _AXES.get(name.split("_")[-1], ())
    )
    for name in JOINT_NAMES
)
"""Each joint's axes. The pelvis is free and the feet are fixed, so they have none."""
ANGLE_NAMES = tuple(
    f"{name}_{axis.name}" for name, axes in zip(JOINT_NAMES, AXES, strict=True) for axis in axes
)
"""The human URDF's joints, in the order of `Body.joint_angles`."""

# The solver keeps angles as (22, 3). An unused slot has no axis and a range of zero.
IN_USE = np.array([[slot < len(axes) for slot in range(3)] for axes in AXES])
DIRECTIONS = np.zeros((len(JOINT_NAMES), 3, 3))
DIRECTIONS[IN_USE] = unit(np.array([axis.direction for axes in AXES for axis in axes], float))
LOWER, UPPER = np.zeros((2, len(JOINT_NAMES), 3))
LOWER[IN_USE] = np.radians([axis.lower for axes in AXES for axis in axes])
UPPER[IN_USE] = np.radians([axis.upper for axes in AXES for axis in axes])
