"""Writing a file so that a crash leaves either the old one or the new one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Where to build a file or a folder that then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", path.parent) as folder:
        partial = Path(folder, "new", path.name)
        partial.parent.mkdir()
        yield partial
        if partial.is_dir() and path.exists():
            path.rename(Path(folder, "old"))
        partial.replace(path)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, making its folder if needed."""
    with staged(path) as partial:
        partial.write_bytes(content)
