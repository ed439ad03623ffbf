"""The human as a URDF, generated from the table that the solver uses."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from humanik_ros.body.anatomy import (
    ANGLE_NAMES,
    AXES,
    DIRECTIONS,
    JOINT_NAMES,
    LOWER,
    PARENTS,
    UPPER,
)
from humanik_ros.body.drawing import flesh
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.geometry.arrays import Floats


class Hinge(NamedTuple):
    """One URDF joint: axis number `slot` of our joint `joint`, between two links."""

    name: str
    parent: str
    child: str
    joint: int
    slot: int


def _hinges() -> list[Hinge]:
    """A joint with several axes is a row of hinges. The last one's link has the joint's name."""
    hinges = []
    for joint, name in enumerate(JOINT_NAMES[1:], start=1):
        names = [f"{name}_{axis.name}" for axis in AXES[joint]] or [f"{name}_fixed"]
        links = [JOINT_NAMES[PARENTS[joint]], *(f"{n}_link" for n in names[:-1]), name]
        hinges += [
            Hinge(n, f"human/{links[i]}", f"human/{links[i + 1]}", joint, i)
            for i, n in enumerate(names)
        ]
    return hinges


HINGES = _hinges()
INNER = [hinge for hinge in HINGES if hinge.child.endswith("_link")]
"""The hinges to the links within a joint. RViz wants a transform for every link of the URDF."""
_INNER_ANGLES = [ANGLE_NAMES.index(hinge.name) for hinge in INNER]
_INNER_AXES = np.array([DIRECTIONS[hinge.joint, hinge.slot] for hinge in INNER])


def inner_turns(joint_angles: Floats) -> Floats:
    """The quaternions (..., len(INNER), 4) of those hinges, at `joint_angles` (..., 47)."""
    halves = joint_angles[..., _INNER_ANGLES, None] / 2
    return np.concatenate([_INNER_AXES * np.sin(halves), np.cos(halves)], axis=-1)


def human_urdf(skeleton: Skeleton) -> str:
    """The URDF of `skeleton`, rooted at human/pelvis. Its joints are `ANGLE_NAMES`."""
    robot = Element("robot", name="human")
    SubElement(SubElement(robot, "material", name="skin"), "color", rgba="0.45 0.62 0.85 1")
    names = ["human/pelvis", *(hinge.child for hinge in HINGES)]
    links = {name: SubElement(robot, "link", name=name) for name in names}
    for name, parent, child, joint, slot in HINGES:
        element = SubElement(robot, "joint", name=name, type="revolute" if AXES[joint] else "fixed")
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=child)
        SubElement(element, "origin", xyz=_text(skeleton.offsets[joint] * (slot == 0)))
        if AXES[joint]:
            SubElement(element, "axis", xyz=_text(DIRECTIONS[joint, slot]))
            limits = {"lower": str(LOWER[joint, slot]), "upper": str(UPPER[joint, slot])}
            SubElement(element, "limit", limits, effort="0", velocity="0")
    for joint, start, end, radius in flesh(skeleton):
        link, span = links[f"human/{JOINT_NAMES[joint]}"], end - start
        for centre in (start, end):
            _visual(link, "sphere", centre, np.zeros(3), radius=str(radius))
        if length := np.linalg.norm(span):
            rpy = np.array([0, np.arccos(span[2] / length), np.arctan2(span[1], span[0])])
            _visual(
                link, "cylinder", (start + end) / 2, rpy, radius=str(radius), length=str(length)
            )
    indent(robot)
    return tostring(robot, encoding="unicode")


def _visual(link: Element, shape: str, xyz: Floats, rpy: Floats, **size: str) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=_text(xyz), rpy=_text(rpy))
    SubElement(SubElement(visual, "geometry"), shape, size)
    SubElement(visual, "material", name="skin")


def _text(values: Floats) -> str:
    return " ".join(map(str, values.tolist()))
