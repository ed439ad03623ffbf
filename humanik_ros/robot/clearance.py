"""The last check on a step: its way to rest passes no limit and touches nothing."""

from collections.abc import Sequence

import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.robot.contacts import Obstacles, contacts
from humanik_ros.robot.drive import Brake, Drive, State
from humanik_ros.robot.kernels import compiled, tree_frames
from humanik_ros.robot.model import Group, Robot

_STRIDE = 0.04
"""About the most radians between two checked postures."""


class Clearance:
    """Checks one group's motion against the rest of the robot and the table.

    It asks for only a third of the `clearance` that goals keep, which leaves room to reach them.
    """

    def __init__(self, robot: Robot, group: Group, clearance: float) -> None:
        tree, base = robot.description, robot.description.mount(robot.config.base)
        self._fixed = (
            *(group.limits, clearance / 3),
            *(tree.parents, tree.origins, tree.slides, base.body, base.transform),
            *robot.obstacles[group.name].afresh(),
        )

    def allows(
        self, step: State, brake: Brake, others: Sequence[Drive], joints: Indices, present: Floats
    ) -> bool:
        """Whether the group may go to `step`, and then `brake` while the `others` brake too.

        `joints` are the group's, then the others'. `present` (N,) is the robot before this tick.
        One that starts in contact or past a limit may move, as long as that gets no worse.
        """
        start, end, seconds = step[0], brake.end, brake.remaining
        for other in others:
            start, end = start + other.state[0], end + other.brake.end
            seconds = max(seconds, other.brake.remaining)
        count = int(max(abs(a - b) for a, b in zip(start, end, strict=True)) / _STRIDE) + 1
        way = [end, start]
        for sample in range(1, count):
            # A brake covers most of its way early on.
            time = seconds * (1 - (1 - sample / count) ** 0.5)
            way.append([q for b in (brake, *(o.brake for o in others)) for q in b.after(time)[0]])
        return _allows(np.array(way), joints, present, *self._fixed)


@compiled
def _allows(
    way: Floats,
    joints: Indices,
    present: Floats,
    limits: Floats,
    margin: float,
    parents: Indices,
    origins: Floats,
    slides: Flags,
    body: int,
    mount: Floats,
    parts: Floats,
    vertices: Floats,
    pairs: Indices,
    planes: Floats,
) -> bool:
    obstacles, q = Obstacles(parts, vertices, pairs, planes), present.copy()
    for posture in way:
        for index, joint in enumerate(joints):
            q[joint] = posture[index]
        for index in range(limits.shape[1]):
            now = present[joints[index]]
            if (
                not min(limits[0, index], now) - 1e-9
                <= posture[index]
                <= max(limits[1, index], now) + 1e-9
            ):
                return False
        found = contacts(obstacles, tree_frames(parents, origins, slides, q, body, mount), margin)
        if len(found):
            floors = np.full(len(pairs), margin)
            for row in contacts(
                obstacles, tree_frames(parents, origins, slides, present, body, mount), margin
            ):
                floors[int(row[0])] = row[1]
            for row in found:
                if row[1] < floors[int(row[0])]:
                    return False
    return True
