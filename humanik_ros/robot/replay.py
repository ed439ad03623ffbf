"""A recorded operator driving a robot that does as it is told, through the live guard."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from humanik_ros.body.anatomy import SIDES
from humanik_ros.devices.source import Buttons
from humanik_ros.geometry.target import Target
from humanik_ros.robot.guard import Phase
from humanik_ros.robot.model import Robot
from humanik_ros.robot.teleop import Teleop
from humanik_ros.robot.thresholds import Thresholds

_LEAD_IN = (0.6, 15.0)
"""The least and the most seconds that the arms get to reach the operator's first pose."""
_BUTTONS = Buttons().deadman + 1
_AT_REST = 1e-5


class Replay:
    """Holds each arm's deadman, and presses it again after each stop, as an operator would.

    Attributes:
        joint_names: the driven joints, group by group.
        stops: how often an arm was stopped, by the reason.
    """

    def __init__(self, robot: Robot, thresholds: Thresholds) -> None:
        self.joint_names = [name for group in robot.groups.values() for name in group.joint_names]
        self.stops: Counter[str] = Counter()
        self._robot, self._period = robot, 1 / thresholds.rate
        self._teleop = Teleop(robot, thresholds)
        self._driven = np.concatenate([group.joints for group in robot.groups.values()])
        self._q, self._ticks = robot.ready.copy(), 0

    def run(self, frames: Iterable[Sequence[Target]]) -> Iterator[list[float]]:
        """A row for each frame of the two arms' targets, and then more until all is at rest.

        Frames and rows are a tick apart. A row holds the joints' positions, and then for each arm
        one if it is following, else zero.
        """
        for index, targets in enumerate(frames):
            if not index:
                self._lead_in(targets)
            before = self._engaged()
            self._tick(targets)
            for side, was, is_now in zip(self._robot.arms, before, self._engaged(), strict=True):
                if was and not is_now:
                    self.stops[self._teleop.guards[side].reason] += 1
            yield self._row()
        while not self._teleop.is_idle:
            self._tick(targets, hold=False)
            yield self._row()

    def _lead_in(self, targets: Sequence[Target]) -> None:
        """Ease from the ready posture to the first pose, so that the first row already follows."""
        least, most = (round(seconds / self._period) for seconds in _LEAD_IN)
        for tick in range(most):
            before = self._q.copy()
            # The guard takes a hand that is perfectly still for a frozen one.
            self._tick([t._replace(hand=t.hand + 1e-9 * (1 + tick % 2)) for t in targets])
            if tick > least and np.abs(self._q - before).max() < _AT_REST:
                return

    def _tick(self, targets: Sequence[Target], hold: bool = True) -> None:
        self._ticks += 1
        teleop, now = self._teleop, self._ticks * self._period
        teleop.joints.note(now, now, self._robot.description.joint_names, self._q.tolist())
        for side in self._robot.arms:
            teleop.on_target(side, now, now, targets[SIDES.index(side)])
            is_down = teleop.guards[side].phase is Phase.ENGAGED or self._ticks % 2 == 0
            teleop.on_joy(side, now, now, [hold and is_down] * _BUTTONS, [])
        for command in teleop.tick(now)[0]:
            self._q[command.group.joints] = command.positions

    def _engaged(self) -> list[bool]:
        return [self._teleop.guards[side].phase is Phase.ENGAGED for side in self._robot.arms]

    def _row(self) -> list[float]:
        return [*self._q[self._driven].tolist(), *self._engaged()]
