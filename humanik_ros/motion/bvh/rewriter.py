"""Writing an edited motion back into the channels of the BVH file that it came from."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import PARENTS, PELVIS
from humanik_ros.body.state import Motion
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.bvh.binding import Binding
from humanik_ros.motion.bvh.parser import Bvh

_UNTOUCHED = 1e-7


def rigid_joints(bvh: Bvh, binding: Binding) -> list[int]:
    """Our joints that the rig cannot turn, as it has no such node, or not its three channels."""
    nodes = binding.rig.nodes
    return [
        joint
        for joint, node in enumerate(nodes)
        if len(_channels(bvh, node, "rot")) < 3 or (joint and node == nodes[PARENTS[joint]])
    ]


def rewritten(bvh: Bvh, binding: Binding, before: Motion, after: Motion) -> Bvh:
    """`bvh`, which holds `before`, with only those channels changed that `after` needs."""
    edited = np.flatnonzero((after.rotations != before.rotations).any(axis=(1, 2, 3)))
    part, nodes = replace(bvh, frames=bvh.frames[edited]), binding.rig.nodes
    frames = part.frames.copy()
    # How each joint has turned, in the file's world. Nodes between our joints are carried along.
    turns = after.rotations[edited] @ before.rotations[edited].swapaxes(-1, -2)
    turns = binding.world @ turns @ binding.world.T
    for joint in set(range(len(nodes))) - set(rigid_joints(bvh, binding)):
        own, parent = _world(part, nodes[joint]), _world(part, bvh.nodes[nodes[joint]].parent)
        carried = turns[:, PARENTS[joint]] if joint else np.eye(3)
        changed = np.abs(turns[:, joint] - carried).max(axis=(1, 2), initial=0) > _UNTOUCHED
        if changed.any():
            local = (carried @ parent).swapaxes(1, 2) @ turns[:, joint] @ own
            channels = _channels(bvh, nodes[joint], "rot")
            at = np.ix_(changed, list(channels.values()))
            frames[at] = _euler_near(local[changed], "".join(channels), frames[at])

    shift = (after.positions - before.positions)[edited, PELVIS] @ binding.world.T / binding.scale
    movers = [n for n in bvh.ancestry(nodes[PELVIS]) if len(_channels(bvh, n, "pos")) == 3]
    if not movers:
        raise HumanikError("the rig's root has no position channels, so the body cannot be moved")
    shift = np.einsum("ti,tij->tj", shift, _world(part, bvh.nodes[movers[0]].parent))
    for axis, column in _channels(bvh, movers[0], "pos").items():
        frames[:, column] += shift[:, "XYZ".index(axis)].round(7)
    whole = bvh.frames.copy()
    whole[edited] = frames
    return replace(bvh, frames=whole)


def _channels(bvh: Bvh, node: int, kind: str) -> dict[str, int]:
    return {name[0].upper(): at for name, at in bvh.nodes[node].columns.items() if kind in name}


def _world(bvh: Bvh, node: int) -> Floats:
    return bvh.world([node])[1][:, 0]


def _euler_near(rotations: Floats, order: str, near: Floats) -> Floats:
    """The Euler angles of `rotations` in degrees nearest to `near`, so curves stay continuous."""
    first = Rotation.from_matrix(rotations).as_euler(order, degrees=True)
    steps = (np.array([first, first * [1, -1, 1] + 180]) - near + 180) % 360 - 180
    return (near + steps[np.abs(steps).sum(axis=-1).argmin(axis=0), range(len(near))]).round(7)
