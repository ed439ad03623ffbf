"""The operator's frames among all those on /tf."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from humanik_ros.devices.source import POSE_TOPICS, Source


class TfFrames:
    """Picks a source's `tf_frames`, which have one parent.

    A robot may have links of the same names, as Baxter has a head and wrists. Each of those has a
    parent of its own, and so is left out.
    """

    def __init__(self, source: Source) -> None:
        self.indices = {frame: POSE_TOPICS.index(name) for name, frame in source.tf_frames.items()}
        # By parent and child: the newest transform, while that parent has no second child.
        self._waiting: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._parents: set[str] = set()

    def pick(self, transforms: Sequence[Any]) -> list[tuple[int, Any]]:
        """The operator's of these TransformStamped, each with the index of its pose."""
        picked = []
        for entry in transforms:
            if entry.child_frame_id in self.indices:
                siblings = self._waiting[parent := entry.header.frame_id]
                siblings[entry.child_frame_id] = entry
                if parent in self._parents or len(siblings) >= min(len(self.indices), 2):
                    self._parents.add(parent)
                    picked += [(self.indices[child], own) for child, own in siblings.items()]
                    siblings.clear()
        return picked
