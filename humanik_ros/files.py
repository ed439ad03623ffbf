"""Writing files so that neither a crash nor another run leaves a partial one, or loses one."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from humanik_ros.errors import HumanikError

_being_built: set[Path] = set()


@contextmanager
def staged(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Where to build a file or a folder that then becomes `path`.

    Without `overwrite`, it raises if anything is at `path` by then. With it, a folder that is
    there keeps every entry that the new one has no namesake for. A path that this function gave
    is not staged again, so a writer may stage its output whether or not its caller has.
    """
    if path in _being_built:
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder can be a link or a mount, and then only its inside is on its own file system.
    with TemporaryDirectory(".partial", ".", path if path.is_dir() else path.parent) as folder:
        partial = Path(folder, "new", path.name)
        partial.parent.mkdir()
        _being_built.add(partial)
        try:
            yield partial
        finally:
            _being_built.remove(partial)
        (_replace if overwrite else _create)(partial, path)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, making its folder if needed."""
    with staged(path) as partial:
        partial.write_bytes(content)


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Keep other runs from reserving `path`, and raise if one has. A killed run holds nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The run before may have removed the file between our opening and our locking it.
            is_ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        except OSError:
            # Some cluster file systems have no locks, and training there must still be possible.
            is_ours = True
        if not is_ours:
            raise HumanikError(f"another run is writing {path}; choose another --output")
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    if not partial.is_dir():
        partial.replace(path)
    elif path.is_dir():
        for entry in [*partial.iterdir()]:
            entry.replace(path / entry.name)
    else:
        path.unlink(missing_ok=True)
        partial.rename(path)


def _create(partial: Path, path: Path) -> None:
    """Each call here fails if the name is taken, so of two runs exactly one succeeds."""
    try:
        if partial.is_dir():
            partial.rename(path)
            return
        with suppress(OSError):
            path.hardlink_to(partial)
            return
        # FAT and some network shares have no hard links.
        path.touch(exist_ok=False)
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
            raise
        raise HumanikError(f"{path} appeared during this run, and was not replaced") from None
