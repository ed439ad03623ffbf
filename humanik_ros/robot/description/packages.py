"""Finding a ROS package by its name, with or without ROS."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_IGNORE_MARKERS = {"AMENT_IGNORE", "CATKIN_IGNORE", "COLCON_IGNORE"}
_MAX_DEPTH = 6


def package_folders(name: str, near: Path | None) -> Iterator[Path]:
    """The folders that may be the package `name`, the likeliest first.

    Installed packages come first, as in ROS. Then come the folders around `near`, which is where
    the URDF is. A source folder is known by the name in its package.xml, whatever it is called.
    """
    for prefix in _paths("AMENT_PREFIX_PATH"):
        yield prefix / "share" / name
    for root in _paths("ROS_PACKAGE_PATH"):
        yield root / name
        yield from _crawl(root, name, _MAX_DEPTH)
    for entry in sys.path:
        yield Path(entry, "cmeel.prefix", "share", name)
    around = [near.absolute(), *near.absolute().parents] if near else []
    for folder in around:
        if package := _package_name(folder):
            # The URDF's own package, and those beside it in its workspace.
            yield from [folder] if package == name else _crawl(folder.parent, name, 1)
    for folder in around:
        yield folder / name


def _paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _crawl(folder: Path, name: str, depth: int) -> Iterator[Path]:
    """The packages called `name` at or under `folder`. Packages do not nest."""
    if package := _package_name(folder):
        if package == name:
            yield folder
        return
    try:
        entries = sorted(folder.iterdir()) if depth else []
    except OSError:
        return
    if not _IGNORE_MARKERS & {entry.name for entry in entries}:
        for entry in entries:
            if not entry.name.startswith("."):
                yield from _crawl(entry, name, depth - 1)


def _package_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").getroot().findtext("name", "").strip()
    except (OSError, ElementTree.ParseError):
        return ""
