"""Telling files' formats apart, finding them in folders, and telling which files are a bag's."""

from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

from humanik_ros.errors import HumanikError
from humanik_ros.motion.amass import lacks_poses

CAPTURES = ("bvh", "npz")
"""Formats that hold a whole body."""
BAGS = ("bag", "mcap", "db3")
"""A rosbag2 folder, and the two kinds of file in one."""
FORMATS = (*CAPTURES, "csv", *BAGS)
_SQLITE_ENDINGS = ("", "-journal", "-shm", "-wal")
"""SQLite would apply an old journal to a new database of the same name."""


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


def bag_files(folder: Path) -> set[str]:
    """The names of the files that make up the bag in `folder`. It raises if there is no bag."""
    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        # Old bags put the folder's name before each file's.
        names = {Path(entry).name + ending for entry in listed for ending in _SQLITE_ENDINGS}
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        raise HumanikError(f"{folder} is a folder but not a bag, and is never replaced") from None
    return {name for name in names | {"metadata.yaml"} if (folder / name).is_file()}
