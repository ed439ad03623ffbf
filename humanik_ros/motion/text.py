"""Tables of numbers as text, in both directions, a piece at a time."""

import warnings
from collections.abc import Sequence
from typing import TextIO

import numpy as np
import orjson

from humanik_ros.geometry.arrays import Floats

PIECE = 1 << 22
"""Characters read at once."""


def read_piece(file: TextIO, size: int = PIECE) -> str:
    """About `size` characters, to the end of a line. Empty at the end of the file."""
    return file.read(size) + file.readline(PIECE)


def parsed_rows(
    rows: list[str], separator: str | None = None, columns: Sequence[int] | None = None
) -> Floats | None:
    """`rows` as an array, or None if any is malformed."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "loadtxt: input contained no data")
            return np.loadtxt(rows, float, None, separator, usecols=columns, ndmin=2, quotechar='"')
    except ValueError:
        return None


def formatted_rows(values: Floats, separator: bytes) -> bytes:
    """Finite `values` (T, N) as T lines, each number in the fewest digits that read back as it."""
    # JSON's rows are ours but for the brackets, and orjson is five times faster than "%f".
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"],[", b"\n").replace(b",", separator) + b"\n"
