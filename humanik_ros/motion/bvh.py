"""The BVH file format: a rig and its channels, in the file's own names, axes and units.

pybvh refuses position channels below the root, which several exporters write, so we parse here.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats

MAX_BYTES = 2**31
MAX_JOINTS = 2000

_MOTION = re.compile(r"^\s*MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I | re.M)
_STATEMENT = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+(?P<name>[^\n{]+)|(?P<end>\bEnd\s+Site)|(?P<close>})"
    r"|\bOFFSET\s+(?P<offset>\S+\s+\S+\s+[^\s}]+)"
    r"|\bCHANNELS\s+(?P<count>\d+)(?P<channels>(?:\s+[XYZ](?:position|rotation))*)",
    re.I,
)


@dataclass
class Node:
    """A joint of the rig, or an End Site, whose name is empty. The root's parent is -1."""

    name: str
    parent: int
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    columns: dict[str, int] = field(default_factory=dict)
    """The column of each channel, such as "xrotation", in the file's order."""


@dataclass(frozen=True)
class Bvh:
    """A parsed file. Parents come before their children."""

    nodes: list[Node]
    frames: Floats
    frame_time: float

    def ancestry(self, node: int) -> list[int]:
        """The nodes from the root down to `node`, both included."""
        path = []
        while node >= 0:
            path.append(node)
            node = self.nodes[node].parent
        return path[::-1]

    def children(self, parent: int) -> list[int]:
        """The nodes that hang directly from `parent`."""
        return [index for index, node in enumerate(self.nodes) if node.parent == parent]

    def translations(self, index: int) -> Floats:
        """(T, 3): a node's place in its parent. Position channels replace the offset."""
        node = self.nodes[index]
        channels = {"xyz".index(name[0]): c for name, c in node.columns.items() if "pos" in name}
        values = self.frames[:, list(channels.values())]
        translations = np.tile(node.offset, (len(self.frames), 1))
        # Some exporters give every joint position channels and leave them at zero.
        if node.parent < 0 or values.any():
            translations[:, list(channels)] = values
        return translations

    def world(self, wanted: list[int]) -> tuple[Floats, Floats]:
        """Positions (T, N, 3) and rotations (T, N, 3, 3) of the `wanted` nodes."""
        frames = {-1: (np.zeros(3), np.tile(np.eye(3), (len(self.frames), 1, 1)))}
        for index in sorted({ancestor for node in wanted for ancestor in self.ancestry(node)}):
            node = self.nodes[index]
            position, rotation = frames[node.parent]
            position = position + np.einsum("tij,tj->ti", rotation, self.translations(index))
            if turns := {name[0].upper(): c for name, c in node.columns.items() if "rot" in name}:
                angles = self.frames[:, list(turns.values())]
                rotation = rotation @ Rotation.from_euler("".join(turns), angles, True).as_matrix()
            frames[index] = position, rotation
        positions, rotations = zip(*(frames[node] for node in wanted), strict=True)
        return np.stack(positions, axis=1), np.stack(rotations, axis=1)


def parse_bvh(path: Path) -> Bvh:
    """Read a BVH file, or say what is wrong with it."""
    if path.stat().st_size > MAX_BYTES:
        raise HumanikError(f"the file is over the limit of {MAX_BYTES >> 30} GiB; split it")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    start = re.search(r"^\s*HIERARCHY\b", text, re.I | re.M)
    if not start:
        raise HumanikError("there is no HIERARCHY line, so this is not a BVH file in UTF-8")
    motion = _MOTION.search(text)
    if not motion:
        raise HumanikError("the file is truncated: MOTION, Frames or Frame Time is missing")
    nodes = _parse_hierarchy(text[start.end() : motion.start()])
    frame_time = _numbers(motion[2], "Frame Time")[0]
    if not 1e-4 <= frame_time <= 1:
        raise HumanikError(f"Frame Time must be 0.0001 to 1 seconds, not {motion[2]}")
    # Exporters cut 1/30 to 0.033333, which would drift against a clock.
    if abs(round(1 / frame_time) * frame_time - 1) < 2e-4:
        frame_time = 1 / round(1 / frame_time)
    width = sum(len(node.columns) for node in nodes)
    return Bvh(nodes, _parse_frames(text[motion.end() :], int(motion[1]), width), frame_time)


def _parse_hierarchy(text: str) -> list[Node]:
    nodes: list[Node] = []
    current, width = -1, 0
    for statement in _STATEMENT.finditer(text):
        if statement["name"] or statement["end"]:
            if nodes and current < 0:
                raise HumanikError("the hierarchy has a second root, or a brace too many")
            if len(nodes) == MAX_JOINTS:
                raise HumanikError(f"the rig is over the limit of {MAX_JOINTS} joints")
            nodes.append(Node((statement["name"] or "").strip(), current))
            current = len(nodes) - 1
        elif current < 0:
            raise HumanikError(f"the hierarchy has {statement[0]!r} outside any joint")
        elif statement["close"]:
            current = nodes[current].parent
        elif statement["offset"]:
            nodes[current].offset = _numbers(statement["offset"], f"{nodes[current].name}'s OFFSET")
        else:
            names = statement["channels"].lower().split()
            if not len(set(names)) == len(names) == int(statement["count"]):
                raise HumanikError(
                    f"{nodes[current].name} declares {statement['count']} channels, but lists "
                    f"{len(set(names))} different position and rotation channels"
                )
            nodes[current].columns = {name: width + i for i, name in enumerate(names)}
            width += len(names)
    if not nodes or current >= 0:
        raise HumanikError("the hierarchy is truncated: it has no ROOT, or a brace is not closed")
    return nodes


def _parse_frames(text: str, count: int, width: int) -> Floats:
    rows = [row for row in text.splitlines() if row.strip()]
    if len(rows) != count or not rows:
        cause = "is truncated" if len(rows) < max(count, 1) else "has extra rows"
        raise HumanikError(f"the file {cause}: it declares {count} frames and holds {len(rows)}")
    frames = np.empty((count, width))
    for index, row in enumerate(rows):
        values = _numbers(row, f"frame {index}")
        if len(values) != width:
            cause = "is truncated" if len(values) < width else "is too long"
            raise HumanikError(f"frame {index} {cause}: {len(values)} values for {width} channels")
        frames[index] = values
    return frames


def _numbers(text: str, where: str) -> Floats:
    try:
        values = np.array(text.split(), float)
    except ValueError as error:
        raise HumanikError(f"{where}: {error}") from None
    if not np.abs(values).max() < 1e12:
        raise HumanikError(f"{where} has a NaN or infinite value")
    return values
