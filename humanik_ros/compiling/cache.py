"""Cache files: each is named by a hash of what it was made from, and starts with a checksum."""

import hashlib
import logging
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from humanik_ros.files import write_atomically

_log = logging.getLogger(__name__)
_TRACED = ("body", "compiling", "editing", "geometry")


def lookup(name: str, variant: bytes) -> tuple[Path, bytes | None]:
    """The file for `name`, and its content if it has any. `variant` is whatever the content
    depends on, besides this package's source."""
    key = hashlib.sha256(variant + _source()).hexdigest()[:20]
    path = user_cache_path("humanik_ros") / f"{key}.{name}"
    if (content := read(path)) is None:
        _log.warning("Preparing %s. This takes some seconds, once.", name)
    return path, content


def read(path: Path) -> bytes | None:
    """What `write` put at `path`, or None if the file is missing or damaged."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        checksum, content = file.read(4), file.read()
        if checksum == _checksum(path, content):
            return content
        _log.warning("The cache file %s is damaged, and will be rebuilt.", path)
        path.unlink()
    return None


def write(path: Path, content: bytes) -> None:
    """Store `content`. A failure costs only time, so it is a warning."""
    try:
        write_atomically(path, _checksum(path, content) + content)
    except OSError as error:
        _log.warning("It could not be cached, so it will be prepared again: %s", error)


def _checksum(path: Path, content: bytes) -> bytes:
    # With the name in it, an intact copy of another cache file fails too.
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4, "little")


@cache
def _source() -> bytes:
    package = Path(__file__).parents[1]
    files = [path for folder in _TRACED for path in sorted((package / folder).rglob("*.py"))]
    return b"".join(path.read_bytes() for path in files)
