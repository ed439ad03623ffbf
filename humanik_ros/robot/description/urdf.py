"""A URDF as a tree of rigid bodies."""

import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.request import url2pathname
from xml.etree import ElementTree

import numpy as np
import yourdfpy
from scipy.spatial.transform import Rotation

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.robot.description.packages import package_folders
from humanik_ros.robot.se3 import tree_frames

_MAX_CHARACTERS = 1 << 24
_MOVABLE = ("revolute", "continuous", "prismatic")


@dataclass(frozen=True)
class Mount:
    """Where a link is: on which body, and at what transform (4, 4) in that body's frame."""

    body: int
    transform: Floats


class Description:
    """A robot's links, joined into bodies wherever a joint is fixed.

    Body 0 is the root link's. Joint i moves body i + 1 about, or along, that body's z axis.

    Attributes:
        joint_names: the N movable joints, parents first.
        parents: (N,), the body that carries each joint.
        origins: (N, 4, 4), each joint's frame at zero, in the body that carries it.
        slides: (N,), true for a prismatic joint.
        limits: (2, N), lower and upper; infinite for a continuous joint.
        speeds: (N,), the URDF's velocity limits.
        links: every link's `Mount`.
    """

    def __init__(self, xml: str, folder: Path | None = None) -> None:
        self.xml, self.folder = xml, folder
        self.urdf = _parse(xml)
        children = {joint.child for joint in self.urdf.joints}
        roots = [link.name for link in self.urdf.links if link.name not in children]
        if len(roots) != 1:
            raise HumanikError(f"a URDF must have one root link, but this one has {roots}")
        self.root = roots[0]
        self.links = {self.root: Mount(0, np.eye(4))}
        self.joints: list[yourdfpy.Joint] = []
        origins = []
        reached = [self.root]
        for parent in reached:
            for joint in (joint for joint in self.urdf.joints if joint.parent == parent):
                if joint.child in self.links:
                    raise HumanikError(f"the URDF's link {joint.child} has two parents")
                mount = self.links[parent]
                origin = mount.transform @ (np.eye(4) if joint.origin is None else joint.origin)
                self.links[joint.child] = Mount(mount.body, origin)
                if joint.type in _MOVABLE:
                    onto_axis = _z_along(joint)
                    self.joints.append(joint)
                    origins.append(origin @ onto_axis)
                    # Copied into C order, or numba would compile its callers a second time.
                    self.links[joint.child] = Mount(len(self.joints), onto_axis.T.copy())
                reached.append(joint.child)
        self.joint_names = [joint.name for joint in self.joints]
        self.parents = np.array([self.links[joint.parent].body for joint in self.joints], np.intp)
        self.origins = np.array(origins).reshape(-1, 4, 4)
        self.slides = np.array([joint.type == "prismatic" for joint in self.joints], bool)
        ranges = np.array([_limits(joint) for joint in self.joints]).reshape(-1, 3).T
        self.limits, self.speeds = ranges[:2].copy(), ranges[2]

    @classmethod
    def from_file(
        cls,
        address: str | os.PathLike[str],
        rename: Mapping[str, str] | None = None,
        locked: Collection[str] = (),
    ) -> "Description":
        """Read a URDF from a path, or from a file:// or package:// address.

        `rename` replaces the start of link and joint names. The joints that are then called one
        of `locked` are fixed at zero.
        """
        path = resolve(str(address), None)
        xml = path.read_text(encoding="utf-8-sig", errors="replace")
        for old, new in (rename or {}).items():
            xml = re.sub(rf'\b(name|link|joint)="{re.escape(old)}', rf'\1="{new}', xml)
        description = cls(xml, path.parent)
        return description._with_fixed(locked) if locked else description

    def mount(self, link: str) -> Mount:
        """Where `link` is, or an error that lists the links."""
        if link not in self.links:
            raise HumanikError(f"the URDF has no link {link!r}; it has {', '.join(self.links)}")
        return self.links[link]

    def joint(self, name: str) -> int:
        """The index of the movable joint `name`, or an error that lists them."""
        if name not in self.joint_names:
            known = ", ".join(self.joint_names)
            raise HumanikError(f"the URDF has no movable joint {name!r}; it has {known}")
        return self.joint_names.index(name)

    def link_of(self, body: int) -> str:
        """The name of `body`'s first link."""
        return str(self.joints[body - 1].child) if body else self.root

    def lineage(self, body: int) -> list[int]:
        """The joints between the root and `body`, root first."""
        return [*self.lineage(int(self.parents[body - 1])), body - 1] if body else []

    def joints_between(self, base: str, tip: str) -> list[int]:
        """The joints that move the link `tip` and not the link `base`, root first."""
        shared = self.lineage(self.mount(base).body)
        return [joint for joint in self.lineage(self.mount(tip).body) if joint not in shared]

    def frames(self, q: Floats, link: str) -> Floats:
        """Forward kinematics: every body (N + 1, 4, 4) in `link`, at joint positions `q` (N,)."""
        mount = self.mount(link)
        return tree_frames(self.parents, self.origins, self.slides, q, mount.body, mount.transform)

    def with_file_meshes(self) -> str:
        """The URDF with each mesh as a file:// address, which RViz opens without any package."""
        robot = ElementTree.fromstring(self.xml)
        for mesh in robot.iter("mesh"):
            mesh.set("filename", resolve(mesh.attrib["filename"], self.folder).as_uri())
        return ElementTree.tostring(robot, encoding="unicode")

    def with_limits(self, limits: Mapping[int, tuple[float, float, float]]) -> "Description":
        """The same robot, with these joints' lower, upper and velocity limits."""
        robot = ElementTree.fromstring(self.xml.strip())
        elements = {joint.get("name"): joint for joint in robot.findall("joint")}
        for joint, (lower, upper, velocity) in limits.items():
            for limit in elements[self.joint_names[joint]].findall("limit"):
                limit.attrib.update(lower=str(lower), upper=str(upper), velocity=str(velocity))
        return Description(ElementTree.tostring(robot, encoding="unicode"), self.folder)

    def _with_fixed(self, names: Collection[str]) -> "Description":
        robot = ElementTree.fromstring(self.xml.strip())
        elements = {joint.get("name"): joint for joint in robot.findall("joint")}
        for joint in map(self.joint, names):
            elements[self.joint_names[joint]].set("type", "fixed")
        return Description(ElementTree.tostring(robot, encoding="unicode"), self.folder)


def resolve(address: str, folder: Path | None) -> Path:
    """The file at an `address` in a URDF, which is in `folder` if it came from a file."""
    candidates: Iterable[Path]
    hint = ""
    if address.startswith("package://"):
        package, _, rest = address.removeprefix("package://").partition("/")
        candidates = (place / rest.lstrip("/") for place in package_folders(package, folder))
        hint = f"; source the workspace that has {package}, or add its folder to ROS_PACKAGE_PATH"
    elif address.startswith("file://"):
        candidates = [Path(url2pathname(address.removeprefix("file://")))]
    else:
        candidates = [(folder or Path()) / Path(address).expanduser()]
    for path in candidates:
        if path.is_file():
            return path.resolve()
    raise HumanikError(f"cannot find {address}{hint}")


def _parse(xml: str) -> yourdfpy.Robot:
    if len(xml) > _MAX_CHARACTERS:
        raise HumanikError("the URDF is over the limit of 16 MiB")
    try:
        # yourdfpy recovers from broken XML by dropping the rest, which would drop links.
        robot = ElementTree.fromstring(xml.strip())
        if any("xacro" in element.tag for element in robot.iter()):
            raise HumanikError("it is a xacro file; run xacro on it first")
        source = io.BytesIO(ElementTree.tostring(robot))
        return yourdfpy.URDF.load(source, build_scene_graph=False, load_meshes=False).robot
    except (ElementTree.ParseError, ValueError, KeyError, AttributeError) as error:
        raise HumanikError(f"the URDF cannot be read: {error}") from None


def _z_along(joint: yourdfpy.Joint) -> Floats:
    if not np.linalg.norm(joint.axis) > 0:
        raise HumanikError(f"the URDF's joint {joint.name} has no axis")
    transform = np.eye(4)
    transform[:3, :3] = Rotation.align_vectors([unit(joint.axis)], [[0, 0, 1]])[0].as_matrix()
    return transform


def _limits(joint: yourdfpy.Joint) -> tuple[float, float, float]:
    speed = (joint.limit and joint.limit.velocity) or np.inf
    if joint.type == "continuous":
        return -np.inf, np.inf, speed
    if joint.limit is None or not (joint.limit.lower or 0) <= (joint.limit.upper or 0):
        raise HumanikError(f"the URDF's joint {joint.name} needs a lower and an upper limit")
    return joint.limit.lower or 0.0, joint.limit.upper or 0.0, speed
