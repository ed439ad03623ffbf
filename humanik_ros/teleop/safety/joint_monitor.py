"""Where the robot is, from joint states of which any one may be wrong."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.geometry.poses import FARTHEST
from humanik_ros.robot.model import LIMIT_MARGIN, Group, Robot
from humanik_ros.robot.se3 import jit, wrapped
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.safety.watchdog import Watchdog
from humanik_ros.teleop.thresholds import Thresholds

_STILL, _STILL_SECONDS = 0.01, 0.1
"""A joint is at rest after three samples within these radians, over these seconds."""
_SILENCE = 1.0
"""Seconds after which a joint that is not driven counts as unknown."""

_JOINT = np.dtype(
    [
        # The last two samples, newest first, and when that one came.
        ("samples", np.float64, 2),
        ("arrived", np.float64),
        # Where and since when the joint has been still, and in how many samples.
        ("rest", np.float64),
        ("rest_since", np.float64),
        ("rest_count", np.int64),
        ("is_continuous", np.bool_),
        ("is_wrapped", np.bool_),
    ],
    align=True,
)


class JointMonitor:
    """The robot's joint states, which may come from several senders.

    Attributes:
        measured: (N,), the median of each joint's last three samples, so that one bad message
            changes nothing. NaN until there are three. A continuous joint may be off by whole
            turns.
        setpoints: (N,), where each joint's controller holds it or is bringing it, or NaN.
        measured_since: for each group, the earliest time at which it can have been at `measured`.
        is_continuous: (N,), the joints without limits.
        is_wrapped: (N,), those of them whose reports have been seen to leap by a whole turn.
    """

    def __init__(self, robot: Robot, thresholds: Thresholds) -> None:
        self._robot, description = robot, robot.description
        self.measured = np.full(len(robot.ready), np.nan)
        self.setpoints = self.measured.copy()
        self.is_continuous: Flags = np.isinf(description.limits).all(axis=0)
        self._joints = np.zeros(len(robot.ready), _JOINT)
        self._joints["samples"], self._joints["arrived"] = np.nan, -np.inf
        self._joints["is_continuous"] = self.is_continuous
        self.is_wrapped: Flags = self._joints["is_wrapped"]
        self._arrivals = self._joints["arrived"]
        self._watchdogs = {
            group: Watchdog(f"joint_states for {group.controller}", thresholds)
            for group in robot.groups.values()
        }
        self.measured_since = dict.fromkeys(self._watchdogs, -math.inf)
        self._sent = dict.fromkeys(self._watchdogs, (-math.inf, -math.inf))
        self._layout = lru_cache(16)(self._find_layout)
        self._is_own = np.zeros(len(robot.ready) + 1, bool)
        self._is_heard = self._has_velocities = False
        self._assumed = {description.joint(n): q for n, q in robot.config.unreported.items()}
        self._mimics = [
            (index, description.joint(mimic.joint), mimic.multiplier or 1.0, mimic.offset or 0.0)
            for index, joint in enumerate(description.joints)
            if (mimic := joint.mimic) and mimic.joint in description.joint_names
        ]
        # Fingers may go unreported. They count as open, when they take the most room.
        grippers = [arm.gripper for arm in robot.config.driven_arms.values() if arm.gripper]
        self._assumed |= {description.joint(gripper.joint): gripper.open for gripper in grippers}
        optional = [*self._assumed, *(index for index, *_ in self._mimics)]
        self._needed = np.setdiff1d(np.arange(len(robot.ready)), optional)
        self._known_until = -math.inf

    def note(
        self,
        now: float,
        stamp: float,
        names: Sequence[str],
        positions: Sequence[float] | Floats,
        has_velocities: bool = True,
        is_own: bool = False,
    ) -> None:
        """Take the positions of any joints. A group counts only if the message has all of it.

        Once a joint has come in a message that `is_own`, straight from its driver, others no longer
        count for it: joint_state_publisher repeats a dead driver's last values with new stamps.
        """
        if len(names) != len(positions):
            raise HumanikError(
                f"joint_states has {len(names)} names and {len(positions)} positions"
            )
        self._is_heard = True
        joints, groups = self._layout(tuple(names), is_own)
        values = np.array(positions, float)
        is_valid = _are_valid(values)
        for group, slots in groups:
            is_whole = len(slots) == len(group.joints) and (is_valid or _are_valid(values[slots]))
            if is_whole and self._watchdogs[group].note(now, stamp):
                self._has_velocities, (older, old) = has_velocities, self._sent[group]
                self.measured_since[group] = older
                self._sent[group] = old, self._watchdogs[group].sent
            else:
                values[slots] = np.nan
        _record(self._joints, self.measured, joints, values, now)

    def positions(self) -> Floats:
        """(N,): `measured`, with what is known of the joints that are not reported."""
        positions = self.measured.copy()
        for joint, position in self._assumed.items():
            if math.isnan(positions[joint]):
                positions[joint] = position
        for joint, leader, multiplier, offset in self._mimics:
            if math.isnan(positions[joint]):
                positions[joint] = multiplier * positions[leader] + offset
        return positions

    def fault(self, now: float) -> Fault | None:
        """Why the robot's posture is not known now, if it is not."""
        found = None
        for group, watchdog in self._watchdogs.items():
            if stale := watchdog.fault(now):
                if self._is_heard and watchdog.stamp == -math.inf:
                    names = ", ".join(group.joint_names)
                    return Fault(f"{stale.reason}: no message has all of {names}")
                found = worst(found, stale)
        return found or (None if now < self._known_until else self._unknown_joints(now))

    def refusal(self, now: float, groups: Sequence[Group]) -> Fault | None:
        """Why a motion of `groups` must not start from `measured`, if it must not."""
        lower, upper = self._robot.description.limits
        for group in groups:
            for joint, name in zip(group.joints, group.joint_names, strict=True):
                position, record = self.measured[joint], self._joints[joint]
                if record["rest_count"] < 3 or now - record["rest_since"] < _STILL_SECONDS:
                    return Fault(f"{name} is moving, or its reports disagree", latches=False)
                if not lower[joint] - LIMIT_MARGIN <= position <= upper[joint] + LIMIT_MARGIN:
                    return Fault(f"{name} is at {position:.2f}, outside the URDF's limits")
            if group.name in self._robot.arms and self._is_placeholder(group):
                return Fault(
                    f"joint_states has only joint_state_publisher's defaults for {group.controller}"
                    "; is the robot's driver running?"
                )
        return None

    def _is_placeholder(self, group: Group) -> bool:
        """joint_state_publisher sends zero or mid-range, and no velocity, until it has a source."""
        lower, upper = self._robot.description.limits[:, group.joints].clip(-FARTHEST, FARTHEST)
        defaults = np.where((lower > 0) | (upper < 0), (lower + upper) / 2, 0.0)
        return not self._has_velocities and np.allclose(
            self.measured[group.joints], defaults, rtol=0, atol=1e-9
        )

    def _unknown_joints(self, now: float) -> Fault | None:
        heard = np.where(np.isnan(self.measured), -np.inf, self._arrivals)[self._needed]
        self._known_until = heard.min() + _SILENCE
        if now < self._known_until:
            return None
        silent = self._needed[heard + _SILENCE <= now]
        names = [self._robot.description.joint_names[joint] for joint in silent]
        return Fault(
            f"joint_states does not report {', '.join(names)}; publish them, or if they never move,"
            " give their positions under `unreported` in the robot's YAML"
        )

    def _find_layout(
        self, names: tuple[str, ...], is_own: bool
    ) -> tuple[Indices, list[tuple[Group, Indices]]]:
        """Each name's joint or -1, and where the joints of each group that is named are."""
        indices = {name: index for index, name in enumerate(self._robot.description.joint_names)}
        joints = np.array([indices.pop(name, -1) for name in names], np.intp)
        if not is_own:
            joints[self._is_own[joints]] = -1
        elif not self._is_own[joints].all():
            self._is_own[joints] = True
            self._layout.cache_clear()
        slots = [
            (group, np.flatnonzero(np.isin(joints, group.joints))) for group in self._watchdogs
        ]
        return joints, [(group, found) for group, found in slots if len(found)]


@jit
def joint_distance(a: float, b: float, is_continuous: bool) -> float:
    """How far apart two positions of a joint are. Some drivers wrap a continuous one."""
    return abs(wrapped(a - b) if is_continuous else a - b)


@jit
def _are_valid(values: Floats) -> bool:
    size = 0.0
    for value in values:
        size += abs(value)
    return size < FARTHEST


@jit
def _record(records: Any, measured: Floats, joints: Indices, values: Floats, now: float) -> None:
    for slot in range(len(joints)):
        if joints[slot] < 0 or not abs(values[slot]) < FARTHEST:
            continue
        joint, new = records[joints[slot]], values[slot]
        samples = joint.samples
        if now - joint.arrived > _SILENCE:
            samples[0] = samples[1] = math.nan
            joint.rest_count = 0
        old, older = samples[0], samples[1]
        joint.is_wrapped |= joint.is_continuous and abs(abs(new - old) - 2 * math.pi) < 0.5
        samples[0], samples[1], joint.arrived = new, old, now
        median = max(min(new, old), min(max(new, old), older))
        measured[joints[slot]] = math.nan if math.isnan(older) else median
        if not joint.rest_count or joint_distance(new, joint.rest, joint.is_continuous) > _STILL:
            joint.rest, joint.rest_since, joint.rest_count = new, now, 0
        joint.rest_count += 1
