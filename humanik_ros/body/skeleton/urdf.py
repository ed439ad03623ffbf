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
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.drawing import Solid, body_capsules, solids
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, to_matrix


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


def inner_quaternions(joint_angles: Floats) -> Floats:
    """The quaternions (..., len(INNER), 4) of those hinges, at `joint_angles` (..., 47)."""
    halves = joint_angles[..., _INNER_ANGLES, None] / 2
    return np.concatenate([_INNER_AXES * np.sin(halves), np.cos(halves)], axis=-1)


def tf_tree(skeleton: Skeleton, name: str = "human") -> list[tuple[str, str, Floats]]:
    """Each TF frame's parent, its name and its pose (7,), with every frame under `name`.

    First come the 22 joints, whose poses in the floor frame are the caller's to fill in. Then come
    the links of `INNER`, which keep their positions and take the rotations of `inner_turns`.
    """
    tree = [(f"{name}/floor", f"{name}/{joint}", IDENTITY) for joint in JOINT_NAMES]
    for hinge in INNER:
        parent, child = (link.replace("human/", f"{name}/") for link in (hinge.parent, hinge.child))
        position = skeleton.offsets[hinge.joint] * (hinge.slot == 0)
        tree.append((parent, child, np.r_[position, IDENTITY[3:]]))
    return tree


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
    for joint, start, end, radius in body_capsules(skeleton):
        for solid in solids(start, end, radius):
            _visual(links[f"human/{JOINT_NAMES[joint]}"], solid)
    indent(robot)
    return tostring(robot, encoding="unicode")


def _visual(link: Element, solid: Solid) -> None:
    visual, (x, y, z) = SubElement(link, "visual"), to_matrix(solid.pose)[:3, 2]
    rpy = np.array([0, np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])
    SubElement(visual, "origin", xyz=_text(solid.pose[:3]), rpy=_text(rpy))
    size = {"radius": str(solid.radius)} | ({"length": str(solid.length)} if solid.length else {})
    SubElement(SubElement(visual, "geometry"), "cylinder" if solid.length else "sphere", size)
    SubElement(visual, "material", name="skin")


def _text(values: Floats) -> str:
    return " ".join(map(str, values.tolist()))
