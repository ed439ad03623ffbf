"""One group of joints under guard: idle, engaged or braking."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.target import Target
from humanik_ros.robot.clearance import Clearance
from humanik_ros.robot.drive import Brake, Drive, State
from humanik_ros.robot.goals import ANOTHER_POSTURE, Goals
from humanik_ros.robot.kernels import compiled
from humanik_ros.robot.model import Group, Robot
from humanik_ros.robot.thresholds import Thresholds

_SHORTEST_BLEND = 0.5
_SMOOTHING = 0.02
"""Seconds over which a goal's velocity is averaged."""


class Phase(Enum):
    """What a group is doing. Nothing is sent while it is idle."""

    IDLE = "idle"
    ENGAGED = "engaged"
    BRAKING = "braking"


class Command(NamedTuple):
    """One tick's output for one group.

    Attributes:
        group: whose joints these are.
        positions: where they should be now.
        brake: how they come to rest from here if nothing else is sent.
        is_news: false once the brake has been announced, and is merely being played out.
    """

    group: Group
    positions: list[float]
    brake: Brake
    is_news: bool


class Guard:
    """Stands between one group's goals and its controller."""

    def __init__(self, robot: Robot, name: str, goals: Goals, thresholds: Thresholds) -> None:
        group = robot.groups[name]
        self._speeds = robot.description.speeds[group.joints].clip(max=thresholds.max_velocity)
        self._dynamics = (
            thresholds.rate,
            thresholds.max_acceleration,
            thresholds.max_jerk,
            thresholds.anticipation,
        )
        self.group, self.goals, self.drive = group, goals, Drive(self._speeds, thresholds)
        self.phase = Phase.IDLE
        self.reason = ""
        """Why the last engagement ended, or the last press was refused."""
        self.blocked = False
        self._clearance, self._thresholds = (
            Clearance(robot, group, thresholds.clearance),
            thresholds,
        )
        self._recent = np.empty(
            (round(thresholds.lag_window * thresholds.rate) + 1, len(group.joints))
        )

    def engage(self, target: Target, start: Floats, wait: float) -> None:
        """Start from rest at `start`, and hold there for `wait` seconds before moving."""
        self.phase, self.reason = Phase.ENGAGED, ""
        self.goals.engage(target, start)
        self.drive.rest_at(start.tolist())
        self._recent[:] = self._start = start
        self._pace, self._announced = np.array([start, 0 * start]), False
        self._span = (
            np.minimum(self.group.limits[0], start),
            np.maximum(self.group.limits[1], start),
        )
        self._time, self._wait, self._blend = 0.0, wait, 0.0

    def stop(self, reason: str, measured: Floats | None = None) -> None:
        """Start the brake, which ends at `measured` if that is given."""
        self.phase, self.reason, self.blocked = Phase.BRAKING, reason, False
        if measured is not None:
            self.drive.end_at(measured.clip(*self._span).tolist())

    def lagging_joint(self, measured: Floats) -> str:
        """The name of a joint that is too far from all its recent commands, or an empty string."""
        joint = _laggard(self._recent, measured, self.group.joints, self._thresholds.max_lag)
        return self.group.joint_names[joint] if joint >= 0 else ""

    def follow(
        self, target: Target, frames: Floats, present: Floats, others: list["Guard"], seconds: float
    ) -> None:
        """After `drive` has coasted for `seconds`, go for the goal instead if that is safe.

        `frames` are the robot's bodies, `present` (N,) its joints, and `others` the other groups
        in motion.
        """
        goal = self._blended(self.goals.next(target, frames, seconds), seconds)
        aim = _anticipated(goal, self._pace, seconds, self._speeds, *self._span, *self._dynamics)
        joints = np.concatenate([guard.group.joints for guard in (self, *others)])
        drives = [other.drive for other in others]

        def is_safe(step: State, brake: Brake) -> bool:
            return self._clearance.allows(step, brake, drives, joints, present)

        self.blocked = not self.drive.seek(aim.tolist(), is_safe)
        if self.blocked:
            rest = np.array(self.drive.brake.end)
            self.drive.seek(self._eased(self.goals.detour(rest, frames), rest).tolist(), is_safe)
        self._time += seconds
        slot = round(self._time * self._thresholds.rate) % len(self._recent)
        self._recent[slot] = self.drive.state[0]

    def command(self) -> Command:
        """This tick's output. After a brake's last, the group is idle."""
        is_news, self._announced = not self._announced, self.phase is Phase.BRAKING
        if self.phase is Phase.BRAKING and not self.drive.brake.remaining:
            self.phase = Phase.IDLE
        return Command(self.group, self.drive.state[0], self.drive.brake, is_news)

    def _eased(self, detour: Floats, rest: Floats) -> Floats:
        """A detour, kept short while the press is still blending in."""
        return rest + (detour - rest) * (1.0 if self._blend >= 1 else 0.1 * self._blend)

    def _blended(self, goal: Floats, seconds: float) -> Floats:
        """`goal`, eased in at the engage velocity after a press, or a leap to another posture."""
        if self._blend >= 1:
            if np.abs(goal - self._pace[0]).max() < ANOTHER_POSTURE:
                return goal
            self._start, self._blend = np.array(self.drive.brake.end), 0.0
            self._pace = np.array([self._start, 0 * self._start])
        if self._time >= self._wait:
            # A smoothstep's steepest slope is one and a half times its mean.
            duration = 1.5 * np.abs(goal - self._start).max() / self._thresholds.engage_velocity
            self._blend = min(self._blend + seconds / max(duration, _SHORTEST_BLEND), 1)
        return self._start + (goal - self._start) * self._blend**2 * (3 - 2 * self._blend)


@compiled
def _anticipated(
    goal: Floats,
    pace: Floats,
    seconds: float,
    speeds: Floats,
    lower: Floats,
    upper: Floats,
    rate: float,
    acceleration: float,
    jerk: float,
    share: float,
) -> Floats:
    """A point ahead of a moving `goal`. `pace` (2, K) keeps the last goal and its velocity.

    A joint that must be able to stop at its aim trails it by its braking distance. Aiming ahead
    by a `share` of that distance takes back as much of the lag.
    """
    aim = goal.copy()
    for joint in range(len(goal)):
        most = 2 * speeds[joint] / rate
        step = min(max(goal[joint] - pace[0, joint], -most), most)
        pace[1, joint] += (step - pace[1, joint] * seconds) / (seconds + _SMOOTHING)
        pace[0, joint] = goal[joint]
        speed = min(abs(pace[1, joint]), speeds[joint])
        ramp = min(acceleration / jerk, math.sqrt(speed / jerk)) + 1e-9
        distance = speed * (ramp + speed / (jerk * ramp)) / 2
        aim[joint] += share * math.copysign(distance, pace[1, joint])
        aim[joint] = min(max(aim[joint], lower[joint]), upper[joint])
    return aim


@compiled
def _laggard(recent: Floats, measured: Floats, joints: Indices, most: float) -> int:
    for index, joint in enumerate(joints):
        if not recent[:, index].min() - most <= measured[joint] <= recent[:, index].max() + most:
            return index
    return -1
