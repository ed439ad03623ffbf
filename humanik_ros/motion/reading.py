"""Reading a motion file into our joints, frames and units."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from humanik_ros.body.anatomy import PARENTS, TRACKED
from humanik_ros.body.skeleton import Skeleton
from humanik_ros.body.state import Motion
from humanik_ros.errors import HumanikError
from humanik_ros.motion.bvh import Bvh, parse_bvh
from humanik_ros.motion.conventions import metres_per_unit, rest_frames, standing_axes, world_axes
from humanik_ros.motion.rig import find_rig


def read_motion(path: str | PathLike[str]) -> Motion:
    """Read a BVH file: its own joint positions and bones, in metres with z up.

    Rotations are measured from our T-pose, whatever the file's zero pose is.
    """
    try:
        return _to_motion(parse_bvh(Path(path)))
    except OSError as error:
        raise HumanikError(f"{path}: {error.strerror}") from None
    except HumanikError as error:
        raise HumanikError(f"{path}: {error}") from None


def read_folder(folder: Path, label: str) -> Iterator[Motion]:
    """Each BVH file in or under `folder` in turn, with a progress bar on standard error."""
    found = [folder] if folder.is_file() else sorted(folder.rglob("*"))
    paths = [path for path in found if path.suffix.lower() == ".bvh" and path.name[0] != "."]
    if not paths:
        raise HumanikError(f"there are no .bvh files at {folder}")
    for path in track(paths, label, console=Console(stderr=True), transient=True):
        motion = read_motion(path)
        if len(motion) < 4 or motion.times[-1] < 0.05:
            raise HumanikError(f"{path} is too short: it needs 4 frames and 0.05 s")
        yield motion


def _to_motion(bvh: Bvh) -> Motion:
    rig = find_rig(bvh)
    bones = {
        node: np.median(bvh.translations(node), axis=0)
        for node in {node for end in rig.nodes + rig.tips for node in bvh.ancestry(end)}
    }
    zero_pose, tips = (
        np.array([sum(bones[node] for node in bvh.ancestry(end)) for end in ends])
        for ends in (rig.nodes, rig.tips)
    )
    scale = metres_per_unit(zero_pose)
    positions, rotations = bvh.world(rig.nodes)
    positions *= scale

    standing = standing_axes(zero_pose)
    world = world_axes(standing, positions)
    frames = rest_frames(standing, zero_pose, tips - zero_pose[TRACKED], positions, rotations)
    offsets = scale * np.einsum("ji,jik->jk", zero_pose - zero_pose[PARENTS], frames[PARENTS])
    times = np.arange(len(positions)) * bvh.frame_time
    return Motion(Skeleton(offsets), times, positions @ world, world.T @ rotations @ frames)
