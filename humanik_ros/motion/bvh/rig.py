"""Finding our 22 joints in somebody else's rig.

Only the hands, the feet and the head are found by name. Exporters disagree about the rest (one's
"shoulder" is another's collar), so those follow from the tree.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from humanik_ros.body.anatomy import JOINT_NAMES, SIDES
from humanik_ros.errors import HumanikError
from humanik_ros.motion.bvh.parser import MAX_JOINTS, Bvh

_HELPERS = {"twist", "roll", "ik", "pole", "target"}


@dataclass(frozen=True)
class Rig:
    """Where each of our joints is among a file's nodes."""

    nodes: list[int]
    """(22,): the node of each joint. Where the rig lacks a joint, its parent's node repeats."""
    tips: list[int]
    """A node beyond the head, the left wrist and the right wrist; or that joint's own."""


def find_rig(bvh: Bvh) -> Rig:
    """Map the file's nodes to `JOINT_NAMES`, or say which part of a person is missing."""
    arms = [_path_to(bvh, side, ("hand", "wrist"), "arms") for side in SIDES]
    legs = [_path_to(bvh, side, ("foot", "ankle"), "legs") for side in SIDES]
    head = _path_to(bvh, "", ("head",), "head")
    trunk, hips = _shared(*arms, head), _shared(*legs, head)
    if len(trunk) < len(hips) or len(head) == len(trunk):
        raise HumanikError("the rig's arms and head must branch from the spine, above the legs")

    # The chest is the last vertebra, and a rig with fewer than three gets bones of no length.
    spine = trunk[len(hips) :]
    spine = [hips[-1]] * (3 - len(spine)) + spine
    found = {"pelvis": hips[-1], "neck": head[min(len(trunk), len(head) - 2)], "head": head[-1]}
    found |= {"spine1": spine[0], "spine2": spine[len(spine) // 2], "spine3": spine[-1]}
    for side, arm, leg in zip(SIDES, arms, legs, strict=True):
        if len(arm) - len(trunk) < 3 or len(leg) - len(hips) < 3:
            raise HumanikError(f"the rig's {side} arm and leg need three joints each")
        toes = bvh.children(leg[-1]) or [leg[-1]]
        toe = max(toes, key=lambda node: float((bvh.nodes[node].offset ** 2).sum()))
        parts = ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot")
        nodes = (*arm[-4:-1], _palm(bvh, arm[-1]), *leg[-3:], toe)
        found |= {f"{side}_{part}": node for part, node in zip(parts, nodes, strict=True)}
    ends = [found[name] for name in ("head", "left_wrist", "right_wrist")]
    return Rig([found[name] for name in JOINT_NAMES], [_tip(bvh, end) for end in ends])


@lru_cache(maxsize=MAX_JOINTS)
def _words(name: str) -> list[str]:
    """Split "mixamorig:LeftHand" or "Bip01 L Hand" into lower-case words."""
    return [w.lower() for w in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.split(":")[-1])]


def _path_to(bvh: Bvh, side: str, parts: tuple[str, ...], missing: str) -> list[int]:
    """The nodes from the root to the first one named for `side` and a part, without helpers."""
    names = {
        name for part in parts for mark in (side, side[:1]) for name in (mark + part, part + mark)
    }
    words = [_words(node.name) for node in bvh.nodes]
    for index, own in enumerate(words):
        if names & {"".join(own[-1:]), "".join(own[-2:])} and not _HELPERS & set(own):
            return [node for node in bvh.ancestry(index) if not _HELPERS & set(words[node])]
    examples = " or ".join(f"{side.title()}{part.title()}" for part in parts)
    known = ", ".join(node.name for node in bvh.nodes if node.name)
    raise HumanikError(f"the rig has no {missing}: no joint is named like {examples} in {known}")


def _shared(*paths: list[int]) -> list[int]:
    return [nodes[0] for nodes in zip(*paths, strict=False) if len(set(nodes)) == 1]


def _palm(bvh: Bvh, wrist: int) -> int:
    """CMU's rigs keep the wrist's bend in a second joint at the same place as the first."""
    for child in bvh.children(wrist):
        node = bvh.nodes[child]
        if node.columns and not node.offset.any() and "thumb" not in node.name.lower():
            return child
    return wrist


def _tip(bvh: Bvh, end: int) -> int:
    """The middle finger or the top of the head, where the rig has several children to offer."""
    children = bvh.children(end) or [end]
    return max(children, key=lambda n: bool({"middle", "top"} & set(_words(bvh.nodes[n].name))))
