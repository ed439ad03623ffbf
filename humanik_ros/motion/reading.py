"""Reading a captured body, from BVH or AMASS, into our joints, frames and units."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from rich.console import Console
from rich.progress import track

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.state import Motion
from humanik_ros.errors import HumanikError
from humanik_ros.motion.amass import amass_pieces, read_amass
from humanik_ros.motion.bvh.binding import Binding
from humanik_ros.motion.bvh.parser import bvh_pieces, parse_bvh
from humanik_ros.motion.formats import CAPTURES, find_files, format_of


def read_motion(path: str | PathLike[str]) -> Motion:
    """Read a BVH or an AMASS file, in metres with z up. A BVH keeps its own joints and bones.

    Rotations are measured from our T-pose, whatever the file's zero pose is.
    """
    path = Path(path)
    with naming(path):
        if format_of(path) == "npz":
            return read_amass(path)
        return Binding.fit(parse_bvh(path))[1]


def motion_pieces(path: Path) -> Iterator[Motion]:
    """As `read_motion`, a piece at a time. The unit and the axes are inferred from the first."""
    if format_of(path) == "npz":
        yield from amass_pieces(path)
        return
    pieces = bvh_pieces(path)
    binding, motion = Binding.fit(next(pieces))
    yield motion
    done = len(motion)
    for piece in pieces:
        yield binding.motion(piece, done)
        done += len(piece.frames)


def read_folder(folder: Path, label: str) -> Iterator[Motion]:
    """Each BVH or AMASS file in or under `folder` in turn, with a progress bar."""
    paths = find_files(folder, CAPTURES)
    for path in track(paths, label, console=Console(stderr=True), transient=True):
        motion = read_motion(path)
        if len(motion) < 4 or motion.times[-1] < 0.05:
            raise HumanikError(f"{path} is too short: it needs 4 frames and 0.05 s")
        yield motion


def given_skeleton(height: float, arm_span: float, file: str) -> Skeleton | None:
    """The skeleton that a user asks for, if any. Zeros and an empty name stand for not given."""
    if file and (height or arm_span):
        raise HumanikError("give either a skeleton file, or a height and an arm span")
    if file:
        return read_motion(file).skeleton
    if height or arm_span:
        return Skeleton.from_height(height or arm_span, arm_span or None)
    return None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Prefix `path` to the message of any error that is raised within."""
    try:
        yield
    except OSError as error:
        raise HumanikError(f"{path}: {error.strerror or error}") from None
    except HumanikError as error:
        raise HumanikError(f"{path}: {error}") from None
