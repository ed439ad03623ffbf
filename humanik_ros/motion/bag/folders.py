"""Telling a rosbag2 folder's own files from whatever else is kept in it."""

from pathlib import Path

import yaml

from humanik_ros.errors import HumanikError

_SQLITE_ENDINGS = ("", "-journal", "-shm", "-wal")
"""SQLite would apply an old journal to a new database of the same name."""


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
