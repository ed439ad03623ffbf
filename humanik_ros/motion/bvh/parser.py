"""Reading and formatting BVH: a rig and its channels, in the file's own names, axes and units.

pybvh refuses position channels below the root, which several exporters write, so we parse here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.text import PIECE, formatted_rows, parsed_rows, read_piece

MAX_BYTES = 2**31
MAX_JOINTS = 2000
_LARGEST = 1e12

_HIERARCHY = re.compile(r"^[ \t]*HIERARCHY\b", re.I | re.M)
_MOTION = re.compile(r"^[ \t]*MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I | re.M)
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
    """A parsed file, or a run of its frames. Parents come before their children.

    Attributes:
        frames: (T, channels), in the file's units and in degrees.
        frame_time: seconds.
        hierarchy: the file's text before its MOTION line.
    """

    nodes: list[Node]
    frames: Floats
    frame_time: float
    hierarchy: str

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
        """(T, 3): a node's position in its parent. Position channels replace the offset."""
        node = self.nodes[index]
        channels = {"xyz".index(name[0]): c for name, c in node.columns.items() if "pos" in name}
        values = self.frames[:, list(channels.values())]
        translations = np.tile(node.offset, (len(self.frames), 1))
        # Some exporters give every joint position channels and leave them at zero.
        if node.parent < 0 or values.any():
            translations[:, list(channels)] = values
        return translations

    def zero_pose(self) -> Floats:
        """(nodes, 3): where each is with no rotations, and position channels at their medians."""
        places = np.zeros((len(self.nodes) + 1, 3))
        for index, node in enumerate(self.nodes):
            moves = any("pos" in name for name in node.columns)
            bone = np.median(self.translations(index), axis=0) if moves else node.offset
            places[index] = places[node.parent] + bone
        return places[:-1]

    def world(self, wanted: list[int]) -> tuple[Floats, Floats]:
        """Forward kinematics: positions (T, N, 3) and rotations (T, N, 3, 3) of `wanted` nodes."""
        # Time is the last axis here, and a rotation is its three columns: numpy is slow on many
        # small matrices, and quick on a few long rows.
        count = len(self.frames)
        frames = {-1: (np.zeros((3, count)), np.tile(np.eye(3)[..., None], count))}
        for index in sorted({ancestor for node in wanted for ancestor in self.ancestry(node)}):
            position, axes = frames[self.nodes[index].parent]
            position = position + np.einsum("jit,tj->it", axes, self.translations(index))
            axes = axes.copy()
            for name, column in self.nodes[index].columns.items():
                if "rot" in name:
                    _turn(axes, "xyz".index(name[0]), np.radians(self.frames[:, column]))
            frames[index] = position, axes
        positions, rotations = map(np.array, zip(*(frames[n] for n in wanted), strict=True))
        return positions.transpose(2, 0, 1), rotations.transpose(3, 0, 2, 1)


def parse_bvh(path: Path) -> Bvh:
    """Read a whole BVH file, or say what is wrong with it."""
    if path.stat().st_size > MAX_BYTES:
        raise HumanikError(f"the file is over the limit of {MAX_BYTES >> 30} GiB; split it")
    (whole,) = bvh_pieces(path, MAX_BYTES)
    return whole


def bvh_pieces(path: Path, size: int = PIECE) -> Iterator[Bvh]:
    """A BVH file of any length, about `size` characters at a time."""
    size = min(size, path.stat().st_size)
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        text = read_piece(file, size)
        start = _HIERARCHY.search(text)
        if not start:
            raise HumanikError("there is no HIERARCHY line, so this is not a BVH file in UTF-8")
        motion = _MOTION.search(text)
        if not motion:
            raise HumanikError("the file is truncated: MOTION, Frames or Frame Time is missing")
        hierarchy, text = text[: motion.start()], text[motion.end() :]
        nodes, frame_time = _parse_hierarchy(hierarchy[start.end() :]), _frame_time(motion[2])
        width, declared, held = sum(len(node.columns) for node in nodes), int(motion[1]), 0
        while True:
            rows = [row for row in text.splitlines() if row.strip()]
            first, held, text = held, held + len(rows), read_piece(file, size)
            if not text and (held != declared or not held):
                cause = "is truncated" if held < max(declared, 1) else "has extra rows"
                raise HumanikError(
                    f"the file {cause}: it declares {declared} frames and holds {held}"
                )
            if rows:
                yield Bvh(nodes, _parse_frames(rows, first, width), frame_time, hierarchy)
            if not text:
                return


def format_bvh(bvh: Bvh) -> bytes:
    """The file of `bvh`: its hierarchy's text as it was, and its frames without rounding."""
    if not np.isfinite(bvh.frames).all():
        raise HumanikError("a BVH file cannot hold a NaN or an infinite value")
    header = bvh.hierarchy + motion_header(len(bvh.frames), bvh.frame_time)
    return header.encode(errors="surrogateescape") + formatted_rows(bvh.frames, b" ")


def motion_header(count: int, frame_time: float) -> str:
    """The lines between a hierarchy and its `count` frames."""
    return f"MOTION\nFrames: {count}\nFrame Time: {frame_time:.12g}\n"


def _turn(axes: Floats, about: int, angles: Floats) -> None:
    """Turn frames, given as their `axes` (3, 3, T), about one of those axes, in place."""
    first, second = axes[(about + 1) % 3], axes[(about + 2) % 3]
    sine, cosine = np.sin(angles), np.cos(angles)
    first[:], second[:] = cosine * first + sine * second, cosine * second - sine * first


def _frame_time(text: str) -> float:
    seconds = float(_numbers(text, "Frame Time")[0])
    if not 1e-4 <= seconds <= 1:
        raise HumanikError(f"Frame Time must be 0.0001 to 1 seconds, not {text}")
    # Exporters cut 1/30 to 0.033333, which would drift against a clock.
    rate = round(1 / seconds)
    return 1 / rate if abs(rate * seconds - 1) < 2e-4 else seconds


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


def _parse_frames(rows: list[str], first: int, width: int) -> Floats:
    frames = parsed_rows(rows)
    if frames is not None and frames.shape[1] == width and np.abs(frames).max() < _LARGEST:
        return frames
    frames = np.empty((len(rows), width))
    for index, row in enumerate(rows):
        where = f"frame {first + index}"
        values = _numbers(row, where)
        if len(values) != width:
            cause = "is truncated" if len(values) < width else "is too long"
            raise HumanikError(f"{where} {cause}: {len(values)} values for {width} channels")
        frames[index] = values
    return frames


def _numbers(text: str, where: str) -> Floats:
    try:
        values = np.array(text.split(), float)
    except ValueError as error:
        raise HumanikError(f"{where}: {error}") from None
    if not np.abs(values).max() < _LARGEST:
        raise HumanikError(f"{where} has a NaN or infinite value")
    return values
