"""The markers beside a body: its trackers and swivel circles, or that it is awaited."""

import numpy as np
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.body.anatomy import JOINT_NAMES, LIMB_BASES, TRACKED
from humanik_ros.body.skeleton.drawing import standing_figure, swivel_circles
from humanik_ros.body.state import Body
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY
from humanik_ros.nodes.publishing.markers import (
    END_WAITING,
    NOTICE_HEIGHT,
    WAITING,
    marker,
    notice,
    numbered,
)
from humanik_ros.nodes.runtime import messages

_GREEN, _ORANGE = ColorRGBA(r=0.2, g=0.8, b=0.4, a=0.7), ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.9)
_GREY = ColorRGBA(r=0.5, g=0.52, b=0.56, a=1.0)


class BodyMarkers:
    """Markers in the frames under `name`. Each is in its joint's frame, so it cannot lag."""

    def __init__(self, name: str) -> None:
        self._floor = f"{name}/floor"
        frames = [f"{name}/{joint}" for joint in JOINT_NAMES]
        self._balls = [
            marker("trackers", Marker.SPHERE, frames[joint], [0.09] * 3, _GREEN)
            for joint in TRACKED
        ]
        self._circles = [
            marker("swivel circles", Marker.LINE_STRIP, frames[joint], (0.006, 0, 0), _ORANGE)
            for joint in LIMB_BASES
        ]
        self._array = MarkerArray(markers=[END_WAITING, *numbered(self._balls + self._circles)])
        self._figure: list[Marker] = []
        for pose, radius, length in standing_figure():
            kind, size = Marker.CYLINDER if length else Marker.SPHERE, 2 * radius
            scale = size, size, length or size
            self._figure.append(marker(WAITING, kind, self._floor, scale, _GREY, pose))

    def of(self, body: Body, measured: Floats) -> MarkerArray:
        """A ball on each tracker, orange when estimated or missed, and the four swivel circles."""
        misses = np.where(body.estimated[:, None], 0.0, measured[:, :3] - body.positions[TRACKED])
        flags = body.estimated | body.missed
        for ball, joint, miss, flag in zip(self._balls, TRACKED, misses, flags, strict=True):
            pose = np.r_[miss @ body.rotations[joint], IDENTITY[3:]]
            messages.write_pose(ball.pose, pose.tolist())
            ball.color = _ORANGE if flag else _GREEN
        circles = swivel_circles(body.positions) - body.positions[LIMB_BASES][:, None]
        for line, circle in zip(self._circles, circles @ body.rotations[LIMB_BASES], strict=True):
            line.points = messages.points(circle)
        return self._array

    def waiting(self, has_body: bool) -> MarkerArray:
        """A notice that poses are missing, over a grey figure unless there is a body to draw."""
        text = notice("poses", self._floor, NOTICE_HEIGHT)
        return MarkerArray(markers=numbered([text, *([] if has_body else self._figure)]))
