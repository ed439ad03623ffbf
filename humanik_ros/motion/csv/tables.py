"""CSV files: tracked poses in, and tables of numbers out."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from humanik_ros.body.anatomy import ANGLE_NAMES, JOINT_NAMES, SIDES
from humanik_ros.body.state import Motion
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses
from humanik_ros.motion.csv.columns import COMPONENTS, Header, find_header, split
from humanik_ros.motion.solved import SolvedMotion
from humanik_ros.motion.text import formatted_rows, parsed_rows, read_piece

_TITLE_LINES = 50
_DECIMALS = 6
_EMPTY = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_BODY_COLUMNS = (
    "time",
    *(f"{joint}_{component}" for joint in JOINT_NAMES for component in COMPONENTS),
    *ANGLE_NAMES,
    *(f"{side}_{limb}_swivel" for limb in ("arm", "leg") for side in SIDES),
    *(f"{part}_estimated" for part in ("head", "left_hand", "right_hand")),
)


def csv_pieces(path: Path) -> Iterator[tuple[Floats, Floats]]:
    """Seconds (T,) and poses (T, 3, 7) as the device gave them. An empty cell is NaN."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = read_piece(file).split("\n")
        index, header = find_header(lines[:_TITLE_LINES])
        table, lines, first = _Table(header), lines[index + 1 :], index + 2
        while True:
            values = table.values(lines, first)
            yield values[:, 0] * header.seconds, values[:, 1:].reshape(-1, 3, 7)
            if not (text := read_piece(file)):
                return
            lines, first = text.split("\n"), first + len(lines) - 1


def write_csv(path: Path, solved: SolvedMotion) -> None:
    """Write a row for each body."""
    write_table(path, _BODY_COLUMNS, map(_body_rows, solved.pieces))


def write_table(path: Path, names: Sequence[str], pieces: Iterable[Floats]) -> None:
    """Write `names`, and then the rows of each piece (T, len(names))."""
    header = io.StringIO()
    # A spreadsheet would run a name that starts like a formula.
    safe = (re.sub(r"^(?=\s*[-=+@])", "'", name) for name in names)
    csv.writer(header, lineterminator="\n").writerow(safe)
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for rows in pieces:
            file.write(formatted_rows(rows.round(_DECIMALS), b","))


def _body_rows(motion: Motion) -> Floats:
    poses = to_poses(motion.positions, motion.rotations).reshape(len(motion), -1)
    return np.column_stack(
        [motion.times, poses, motion.joint_angles, motion.swivels, motion.estimated]
    )


class _Table:
    """Reads the lines under a header. Clean ones go through numpy, and others cell by cell."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._mark = ""
        """The decimal mark, once one has been seen."""

    def values(self, lines: list[str], first: int) -> Floats:
        """(T, 22), from `lines` that begin at the file's line number `first`."""
        values = self._quickly(lines)
        if values is not None:
            return values
        if len(lines) > 1:
            # A few odd lines should not slow down the many around them.
            size = math.ceil(len(lines) / 16)
            starts = range(0, len(lines), size)
            return np.vstack([self.values(lines[s : s + size], first + s) for s in starts])
        return np.reshape([*self._rows(lines, first)], (-1, len(self._header.columns)))

    def _quickly(self, lines: list[str]) -> Floats | None:
        separator, text = self._header.separator, "\n".join(lines)
        if self._mark in ("", separator) or (self._mark == "," and "." in text):
            return None
        text = text.replace(self._mark, ".")
        if separator != " ":
            # Each pass fills every other cell of a run of empty ones.
            for empty in (2 * separator, 2 * separator, f"{separator}\n"):
                text = text.replace(empty, "nan".join(empty))
        values = parsed_rows(text.split("\n"), separator, self._header.columns)
        if values is None or np.isinf(values).any() or np.isnan(values[:, 0]).any():
            return None
        is_even = text.count(separator) == len(values) * (len(self._header.names) - 1)
        return values if is_even else None

    def _rows(self, lines: list[str], first: int) -> Iterator[list[float]]:
        names, columns = self._header.names, self._header.columns
        for number, line in enumerate(lines, start=first):
            cells = split(line, self._header.separator)
            if not any(cells) or cells == names or line.startswith("#"):
                continue
            if any(names[len(cells) :]) or any(cells[len(names) :]):
                raise HumanikError(
                    f"line {number} has {len(cells)} cells for {len(names)} columns"
                    + ("; is a comma also the decimal mark?" if len(cells) > len(names) else "")
                )
            row = [self._number(cells[c], f"line {number}, {names[c]}") for c in columns]
            if math.isnan(row[0]):
                raise HumanikError(f"line {number} has no time")
            yield row

    def _number(self, cell: str, where: str) -> float:
        if cell.lower() in _EMPTY:
            return math.nan
        if not _NUMBER.fullmatch(cell.lower()) or math.isinf(float(cell.replace(",", "."))):
            raise HumanikError(f"{where}: {cell!r} is not a finite number")
        for mark in {".", ","} & set(cell):
            if self._mark not in ("", mark):
                raise HumanikError(
                    f"{where}: {cell!r} has the mark {mark!r} and an earlier number has "
                    f"{self._mark!r}; use one decimal mark, and none between thousands"
                )
            self._mark = mark
        return float(cell.replace(",", "."))
