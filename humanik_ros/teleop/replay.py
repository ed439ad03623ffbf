"""A recorded operator driving a robot that does as it is told, through the live supervisor."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from humanik_ros.body.anatomy import SIDES
from humanik_ros.devices.source import Buttons
from humanik_ros.geometry.target import Target
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.automatic_deadman import AutomaticDeadman
from humanik_ros.teleop.safety.supervisor import Phase
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.thresholds import Thresholds

TimedTargets = tuple[float, Sequence[Target]]
"""Seconds, and the left and the right arm's targets."""

_LEAD_IN = (0.8, 15.0)
"""The least and the most seconds that the arms get to reach the operator's first pose."""
_UP, _DOWN = ([down] * (Buttons().deadman + 1) for down in (0, 1))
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
        self._period = 1 / thresholds.rate
        # The first pose is held while the arms ease in, as the editor would hold it.
        self.session = Session(robot, thresholds.model_copy(update={"posed": True}))
        self._arms = {side: self.session.groups[side] for side in robot.arms}
        self._driven = np.concatenate([group.joints for group in robot.groups.values()])
        self._names = tuple(robot.description.joint_names)
        self._q, self._ticks = robot.ready, 0
        self._was_held = dict.fromkeys(robot.arms, False)
        self._deadmen = {side: AutomaticDeadman(patience=0.0) for side in robot.arms}
        # As seldom as the watchdogs comfortably allow, which saves a tenth of the time.
        self._report_every = max(int(0.6 * thresholds.timeout * thresholds.rate), 1)

    def run(self, frames: Iterable[TimedTargets]) -> Iterator[list[float]]:
        """A row for each tick from the first frame's time to the last's, and on until all is at
        rest.

        A frame arrives at its own time, so a tick sees only the past, as it does live. A row holds
        the joints' positions, and then for each arm one if it is following, else zero.
        """
        offset = math.nan
        for time, targets in frames:
            if math.isnan(offset):
                self._lead_in(targets)
                offset = self._next_tick - time
            while self._next_tick < time + offset - 1e-6:
                yield self._row(hold=True)
            self._arrive(time + offset, targets)
        yield self._row(hold=True)
        while not self.session.is_idle:
            yield self._row(hold=False)

    @property
    def _next_tick(self) -> float:
        return (self._ticks + 1) * self._period

    def trouble(self) -> str:
        """Why the arms were last stopped or refused."""
        reasons = [*self.stops, *(state.reason for state in self._arms.values())]
        return "; ".join(dict.fromkeys(filter(None, reasons)))

    def _lead_in(self, targets: Sequence[Target]) -> None:
        """Ease from the ready posture to the first pose, so that the first row already follows."""
        least, most = (round(seconds / self._period) for seconds in _LEAD_IN)
        for tick in range(most):
            before = self._q
            self._arrive(self._next_tick, [target._replace(posed=True) for target in targets])
            self._tick(hold=True)
            if tick > least and np.abs(self._q - before).max() < _AT_REST:
                return

    def _arrive(self, now: float, targets: Sequence[Target]) -> None:
        for side, target in zip(SIDES, targets, strict=True):
            self.session.on_target(side, now, now, target)

    def _row(self, hold: bool) -> list[float]:
        self._tick(hold)
        row = self._q[self._driven].tolist()
        for side, state in self._arms.items():
            is_held = state.is_held
            if hold and self._was_held[side] and not is_held:
                self.stops[state.reason] += 1
            self._was_held[side] = is_held
            row.append(state.phase is Phase.ENGAGED)
        return row

    def _tick(self, hold: bool) -> None:
        self._ticks += 1
        now = self._ticks * self._period
        if not self._ticks % self._report_every or not hold:
            self._report(now, hold)
        result = self.session.tick(now)
        if result.commands:
            self._q = result.motion[0]

    def _report(self, now: float, hold: bool) -> None:
        """Send the joint states and the deadmen."""
        self.session.joints.note(now, now, self._names, self._q)
        for side, state in self._arms.items():
            if state.phase is Phase.IDLE and state.pressed_at is None:
                self._deadmen[side].on_idle(now)
            buttons = _DOWN if hold and self._deadmen[side].is_down else _UP
            self.session.on_joy(side, now, now, buttons, ())
