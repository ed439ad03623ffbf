"""Keeping what was exported, under a hash of everything that it was made from."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from humanik_ros.files import write_atomically

_log = logging.getLogger(__name__)
_TRACED = ("body", "compiling", "editing", "geometry")


def cached(name: str, variant: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gives. `variant` is whatever that depends on, besides this package's source."""
    key = hashlib.sha256(variant + _source()).hexdigest()[:20]
    path = user_cache_path("humanik_ros") / f"{key}.{name}"
    if path.is_file():
        return path.read_bytes()
    _log.warning("Preparing %s. This takes some seconds, once.", name)
    content = make()
    try:
        write_atomically(path, content)
    except OSError as error:
        _log.warning("It could not be cached, so it will be prepared again: %s", error)
    return content


@cache
def _source() -> bytes:
    package = Path(__file__).parents[1]
    files = [path for folder in _TRACED for path in sorted((package / folder).rglob("*.py"))]
    return b"".join(path.read_bytes() for path in files)
