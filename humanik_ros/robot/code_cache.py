"""Where numba keeps its machine code: in the user's cache, under a hash of the source.

numba's own cache is beside the source, which may be read-only, and it checks only the file that
defines a function. So it would run old code after an update to a function or a constant imported
from another file. Here the hash covers a module and all that it imports from this package.
numba also runs whatever it finds in a file, so here each file has a checksum.
"""

import ast
import hashlib
import logging
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from humanik_ros.compiling.cache import read, write

_log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]


def cache_folder(source: Path) -> Path | None:
    """The folder for the code compiled from the file `source`, or None if it cannot be cached."""
    root = _writable_root()
    return root / _digest(source) if root and source.is_relative_to(_PACKAGE) else None


class CheckedFile:
    """All of a function's machine code in one file. It replaces numba's `IndexDataCacheFile`."""

    def __init__(self, folder: Path, function: Any) -> None:
        name = f"{function.__module__}.{function.__name__}-{function.__code__.co_firstlineno}"
        self._path = folder / f"{name}.{sys.implementation.cache_tag}.numba-{numba.__version__}"

    def load(self, key: tuple) -> Any:
        """The code for `key`, which is a signature and a processor, or None."""
        entry = self._entries().get(key)
        return entry and pickle.loads(entry)

    def save(self, key: tuple, code: Any) -> None:
        """Add the code for `key`."""
        write(self._path, dumps(self._entries() | {key: dumps(code)}))

    def _entries(self) -> dict[tuple, bytes]:
        content = read(self._path)
        return pickle.loads(content) if content else {}


@cache
def _writable_root() -> Path | None:
    root = user_cache_path("humanik_ros") / "numba"
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    if os.access(root, os.W_OK):
        return root
    _log.warning("Cannot write to %s, so every start will compile. Set XDG_CACHE_HOME.", root)
    return None


@cache
def _digest(source: Path) -> str:
    # The decorator's options shape the code too, and a module may not import it by name.
    found = [source, Path(__file__).with_name("se3.py")]
    for path in found:
        found += [other for other in _imports(path) if other not in found]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in found)).hexdigest()[:20]


@cache
def _imports(source: Path) -> list[Path]:
    """The files of this package that `source` imports."""
    modules = []
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            modules += [_PACKAGE.parent.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = source.parents[node.level - 1] if node.level else _PACKAGE.parent
            parent = start.joinpath(*(node.module or "").split("."))
            for alias in node.names:
                # The name is a module of its own, or something that `parent` defines.
                modules.append(parent / alias.name if _file(parent / alias.name) else parent)
    files = (_file(module) for module in modules if module.is_relative_to(_PACKAGE))
    return list(dict.fromkeys(path for path in files if path))


def _file(module: Path) -> Path | None:
    candidates = module.with_name(f"{module.name}.py"), module / "__init__.py"
    return next((path for path in candidates if path.is_file()), None)
