"""The self-collision margins: how far each pair of a robot's parts must stay apart."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.collision.distance import Obstacles, contacts
from humanik_ros.robot.model import Robot

_NARROWEST = 0.003


class Clearance(NamedTuple):
    """Pairs of parts, and for each the metres (P,) to keep between them."""

    obstacles: Obstacles
    gaps: Floats

    @classmethod
    def of(cls, robot: Robot, groups: Iterable[str], metres: float) -> "Clearance":
        """The pairs that any of `groups` can bring together, each once, kept `metres` apart.

        A pair that is built close, as a shoulder is to its torso, keeps only half of its gap in the
        ready posture. With more it could not move at all.
        """
        sets = [robot.obstacles[name] for name in groups]
        pairs = np.vstack([obstacles.pairs for obstacles in sets])
        planes = np.vstack([obstacles.planes for obstacles in sets])
        first = np.unique(np.sort(pairs, axis=1), axis=0, return_index=True)[1]
        obstacles = sets[0]._replace(pairs=pairs[first], planes=planes[first])
        gaps = np.full(len(first), metres)
        close = contacts(obstacles, robot.frames(robot.ready), 2 * metres)
        gaps[close[:, 0].astype(int)] = (close[:, 1] / 2).clip(min(_NARROWEST, metres), metres)
        return cls(obstacles, gaps)
