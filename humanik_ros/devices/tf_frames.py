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
        self._children: defaultdict[str, set[str]] = defaultdict(set)

    def pick(self, transforms: Sequence[Any]) -> list[tuple[int, Any]]:
        """The operator's of these TransformStamped, each with the index of its pose."""
        named = [entry for entry in transforms if entry.child_frame_id in self.indices]
        for entry in named:
            self._children[entry.header.frame_id].add(entry.child_frame_id)
        return [
            (self.indices[entry.child_frame_id], entry)
            for entry in named
            if len(self._children[entry.header.frame_id]) >= min(len(self.indices), 2)
        ]
