"""Finding the time and the three poses among a CSV file's columns, by name."""

import csv
import re
from dataclasses import dataclass

from humanik_ros.errors import HumanikError

COMPONENTS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_PARTS = ("head", "left", "right")
_WANTED = ("time", *(f"{part}_{component}" for part in _PARTS for component in COMPONENTS))
_SEPARATORS = ",;\t| "
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

# Both match a name in lower case, with only its letters and digits.
_TIME = re.compile(rf"(?:t|(?:delta)?time|(?:time)?stamp)(?P<unit>{'|'.join(_SECONDS)})?")
_POSE = re.compile(
    r"(?:(?:head|hmd|headset)|(?P<side>left|right)(?:hand|wrist|controller)?)(?:pose)?"
    r"(?:p|pos|position|(?P<turn>q|quat|quaternion|rot|rotation|orientation))?(?P<axis>[xyzw])"
)


@dataclass(frozen=True)
class Header:
    """A file's header line.

    Attributes:
        names: every column's.
        columns: (22,), where the time is, then the head's, the left and the right hand's poses.
        seconds: in one unit of the time column.
    """

    separator: str
    names: list[str]
    columns: list[int]
    seconds: float


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise HumanikError(f"this is not a CSV file in UTF-8: {error}") from None
    return [cell.strip() for cell in cells]


def find_header(lines: list[str]) -> tuple[int, Header]:
    """The index of the line that names the columns, which may follow a title, and what it says."""
    tries = [(i, mark, split(line, mark)) for i, line in enumerate(lines) for mark in _SEPARATORS]
    index, separator, names = max(
        tries, key=lambda found: len({*map(_meaning, found[2])} - {""}), default=(0, "", [])
    )
    meanings = [*map(_meaning, names)]
    if not any(meanings):
        raise HumanikError(
            "no line names columns such as time, head_x and left_qw, "
            "so this is not a CSV file of poses in UTF-8"
        )
    if missing := [name for name in _WANTED if name not in meanings]:
        raise HumanikError(
            f"line {index + 1} has no column for {', '.join(missing)}; it has {', '.join(names)}"
        )
    for wanted in _WANTED:
        same = [name for name, meaning in zip(names, meanings, strict=True) if meaning == wanted]
        if len(same) > 1:
            raise HumanikError(f"the columns {' and '.join(same)} both mean {wanted}; rename one")
    columns = [*map(meanings.index, _WANTED)]
    unit = _TIME.findall(_squeezed(names[columns[0]]))[0]
    return index, Header(separator, names, columns, _SECONDS[unit or "s"])


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _meaning(name: str) -> str:
    """Which of `_WANTED` a column is, or an empty string."""
    if match := _POSE.fullmatch(_squeezed(name)):
        return f"{match['side'] or 'head'}_{'q' if match['turn'] else ''}{match['axis']}"
    return "time" if _TIME.fullmatch(_squeezed(name)) else ""
