"""Telling files' formats apart, and finding them in folders."""

from collections.abc import Collection, Iterator
from pathlib import Path

from humanik_ros.errors import HumanikError
from humanik_ros.motion.amass import lacks_poses

CAPTURES = ("bvh", "npz")
"""Formats that hold a whole body."""
BAGS = ("bag", "mcap", "db3")
"""A rosbag2 folder, and the two kinds of file in one."""
FORMATS = (*CAPTURES, "csv", *BAGS)


def format_of(path: Path) -> str:
    """The ending of a file's name, or "bag" for a bag's folder."""
    if path.is_dir():
        return "bag" if (path / "metadata.yaml").is_file() else ""
    ending = path.suffix.lower()[1:]
    return "csv" if ending == "tsv" else ending


def find_files(path: Path, formats: Collection[str]) -> list[Path]:
    """`path` itself, or all that is under it in one of `formats`."""
    found = [path] if path.is_file() or format_of(path) in formats else [*_under(path, formats)]
    if not found:
        raise HumanikError(f"there are no {' or '.join(formats)} files at {path}")
    return found


def _under(folder: Path, formats: Collection[str]) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if format_of(path) in formats:
            # AMASS keeps each person's shape in a file beside their clips.
            if format_of(path) != "npz" or not lacks_poses(path):
                yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _under(path, formats)
