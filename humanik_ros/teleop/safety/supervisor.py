"""The supervisor: the one way from joint goals to a robot.

It trusts neither the goals, the driver nor its own past, and knows no IK. It always holds a brake
that was found safe, and leaves it only for a step whose own brake is safe too.
"""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot.model import Group, Robot
from humanik_ros.teleop.safety.command_history import CommandHistory
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.safety.joint_monitor import JointMonitor
from humanik_ros.teleop.safety.stop_check import StopCheck
from humanik_ros.teleop.safety.trajectory_generator import brake, brake_duration, step_toward
from humanik_ros.teleop.thresholds import GRACE, Thresholds
from humanik_ros.teleop.tick_result import Command, OutputTraits

_MISSED_PERIODS = 4
"""After so many periods without a command, a controller that holds the last one is at rest."""
_LONG_AGO = 60.0
"""Seconds that outlast any brake."""


class Phase(Enum):
    """What a group is doing. A paused one brakes too, but may resume without a new press."""

    IDLE = "idle"
    ENGAGED = "engaged"
    PAUSED = "paused"
    BRAKING = "braking"


@dataclass(eq=False)
class GroupState:
    """One group under supervision.

    Attributes:
        reason: why it is paused, its last engagement ended, or its last press was refused.
        blocked: its last step was refused.
        paused_at: when its pause began.
        pressed_at: when a press that has not engaged yet began to wait.
        is_announced: its brake has been sent, and is merely being played out.
    """

    group: Group
    phase: Phase = Phase.IDLE
    reason: str = ""
    blocked: bool = False
    paused_at: float = -math.inf
    pressed_at: float | None = None
    is_announced: bool = False

    @property
    def is_held(self) -> bool:
        """Whether it is engaged or paused, and so needs no new press."""
        return self.phase is Phase.ENGAGED or self.phase is Phase.PAUSED


class Supervisor:
    """Each tick is `begin`, then `update` for each group, then `step`, which moves them.

    Attributes:
        joints: takes the robot's joint states.
        groups: by name.
        limits: (4, N), each joint's greatest velocity, acceleration and jerk, and the deceleration
            by which it must always be able to stop at the end of its range.
        clearance: metres that goals should keep from a collision.
        motion: (3, N), each joint's commanded position, velocity and acceleration. It is replaced
            and never changed, so that a tick's result stays as it was.
        seconds: how far this tick advances.
        time: the seconds of motion so far. For a controller that finishes its brakes, none is
            ever left out, so this keeps pace with the clock.
        robot_fault: why no group may move in this tick, if none may.
        is_robot_known: whether `joints` says where the robot is now.
    """

    def __init__(self, robot: Robot, thresholds: Thresholds, output: OutputTraits) -> None:
        self.joints = JointMonitor(robot, thresholds)
        self.groups = {name: GroupState(group) for name, group in robot.groups.items()}
        self.limits = _joint_limits(robot, thresholds, output)
        self.clearance = thresholds.clearance + output.tracking_error
        self.motion = np.zeros((3, len(robot.ready)))
        self.seconds = self.time = self._owed = 0.0
        self._thresholds, self._output, self._now = thresholds, output, -math.inf
        self._history = CommandHistory(robot, self.joints, thresholds)
        self._stop_check = StopCheck(
            robot, self.limits, thresholds.clearance, output.tracking_error
        )
        self._active: list[GroupState] = []
        self._active_joints: Indices = np.zeros(0, np.intp)
        self._every_joint = np.arange(len(robot.ready))
        self.robot_fault: Fault | None = None
        self.is_robot_known = False

    @property
    def is_idle(self) -> bool:
        """Whether every brake has ended, and nothing waits to resume."""
        return not self._active

    def begin(self, now: float, inhibit: Fault | None = None) -> None:
        """Start a tick. An `inhibit` says why nothing may be commanded."""
        stall = self._advance_clock(now)
        unknown = self.joints.fault(now)
        self.robot_fault = worst(unknown, stall, inhibit)
        self.is_robot_known = not (unknown or stall)
        if not self._active:
            self.motion = np.zeros_like(self.motion)
            self.motion[0] = self._history.rest_positions()

    def update(self, name: str, released: bool, pressed: bool, fault: Fault | None) -> bool:
        """Decide a group's phase. True if it starts or resumes to follow its goals in this tick.

        Args:
            name: the group's.
            released: its deadman was up since the last tick.
            pressed: it went down after that.
            fault: why the group's goals cannot be trusted, if they cannot.
        """
        state = self.groups[name]
        if self.robot_fault:
            fault = worst(self.robot_fault, fault)
        if released or pressed:
            state.pressed_at = self._now if pressed else None
        if state.is_held:
            return self._continue(state, fault, released)
        if state.pressed_at is None:
            return False
        if state.phase is Phase.BRAKING and not (fault and fault.latches):
            state.pressed_at = self._now
            return False
        return self._engage(state, worst(fault, self.refusal(state.group)))

    def refusal(self, group: Group) -> Fault | None:
        """Why the robot's state would refuse a press for `group` now, if it would."""
        takes_all = self._output.holds_every_joint and not self._active
        groups = [state.group for state in self.groups.values()] if takes_all else [group]
        return self.joints.refusal(self._now, groups)

    def stop(self, state: GroupState, reason: str) -> None:
        """Brake a group, which only a new press then moves."""
        state.phase, state.reason, state.blocked = Phase.BRAKING, reason, False

    def present(self) -> Floats:
        """(N,): the robot before this tick, as commanded where it is being driven."""
        present = self.joints.positions()
        present[self._active_joints] = self.motion[0, self._active_joints]
        return present

    def step(self, goal: Floats, present: Floats) -> list[Command]:
        """Move each engaged group toward the positions and velocities `goal` (2, N) if that is
        safe, and brake all the others. Return the commands of those that are not at rest."""
        engaged = [state for state in self._active if state.phase is Phase.ENGAGED]
        moving = [s for s in self._active if s in engaged or self._brake_duration(s)]
        before, self.motion = self.motion, self.motion.copy()
        if moving and self.seconds:
            brake(self.motion, self.limits, self._active_joints, self.seconds)
            # One check serves all groups, unless one of them is blocked.
            if engaged and not self._try(engaged, before, goal, present) and len(engaged) > 1:
                for state in engaged:
                    self._try([state], before, goal, present)
        if moving:
            sent = self._every_joint if self._output.holds_every_joint else self._active_joints
            self._history.record(self._now, sent, self.motion[0])
        commands = [
            Command(s.group, before, self.motion, self.limits, s not in engaged, not s.is_announced)
            for s in moving
        ]
        for state in self._active:
            state.is_announced = state.phase is not Phase.ENGAGED
            if state.phase is Phase.BRAKING and not self._brake_duration(state):
                self._set_phase(state, Phase.IDLE)
        return commands

    def _try(self, states: list[GroupState], before: Floats, goal: Floats, present: Floats) -> bool:
        """Replace the braking of `states` in this tick by a step, if the stop check allows it."""
        trial = self.motion.copy()
        for state in states:
            step_toward(before, trial, self.limits, state.group.joints, goal, self.seconds)
        is_safe = self._stop_check.allows(trial, self._active_joints, present)
        if is_safe:
            self.motion = trial
        for state in states:
            state.blocked = not is_safe
        return is_safe

    def _continue(self, state: GroupState, fault: Fault | None, released: bool) -> bool:
        if self.is_robot_known and (lag := self._history.lag(state.group)):
            fault = worst(fault, lag)
        is_paused = state.phase is Phase.PAUSED
        if fault and (fault.latches or (is_paused and self._now - state.paused_at > GRACE)):
            self.stop(state, fault.reason)
        elif released:
            self.stop(state, "the deadman was released")
        elif fault and not is_paused:
            state.phase, state.reason, state.blocked = Phase.PAUSED, fault.reason, False
            state.paused_at = self._now
        elif is_paused and not fault:
            state.phase, state.reason, state.is_announced = Phase.ENGAGED, "", False
            return True
        return False

    def _engage(self, state: GroupState, refusal: Fault | None) -> bool:
        """The only place where a group leaves idle."""
        assert state.pressed_at is not None
        if self._now - state.pressed_at > GRACE or (refusal and refusal.latches):
            state.reason, state.pressed_at = refusal.reason if refusal else state.reason, None
        if refusal or state.pressed_at is None:
            return False
        joints = state.group.joints
        self.motion = self.motion.copy()
        self.motion[0, joints] = self._history.rest_positions()[joints]
        self._history.start(joints, self.motion[0])
        state.reason, state.pressed_at, state.is_announced = "", None, False
        self._set_phase(state, Phase.ENGAGED)
        return True

    def _set_phase(self, state: GroupState, phase: Phase) -> None:
        state.phase = phase
        self._active = [other for other in self.groups.values() if other.phase is not Phase.IDLE]
        joints = [joint for other in self._active for joint in other.group.joints]
        self._active_joints = np.array(joints, np.intp)

    def _brake_duration(self, state: GroupState) -> float:
        return brake_duration(self.motion, self.limits, state.group.joints)

    def _advance_clock(self, now: float) -> Fault | None:
        """Set `seconds` to those that have passed, but at most a period, and notice a stall."""
        period, elapsed, self._now = 1 / self._thresholds.rate, now - self._now, now
        if 0 <= elapsed <= 2 * period:
            # A timer that is a little late is next a little early, and that tick makes it up.
            due = self._owed + elapsed
            self._owed, self.seconds = min(max(due - period, 0.0), period / 2), min(due, period)
            missed = max(due - 1.5 * period, 0.0)
        else:
            self.seconds, missed = period, elapsed - period if elapsed > 0 else math.inf
        self.time += self.seconds
        # Our state must become what the robot did meanwhile, or an old brake would be played.
        if missed and self._output.finishes_brakes:
            self.motion, self.time = self.motion.copy(), self.time + min(missed, _LONG_AGO)
            brake(self.motion, self.limits, self._active_joints, missed)
            self._history.record(now, self._active_joints, self.motion[0])
        elif not 0 <= elapsed <= min(_MISSED_PERIODS * period, self._thresholds.timeout):
            self.motion = self.motion * [[1], [0], [0]]
        if 0 <= elapsed <= self._thresholds.timeout:
            return None
        return Fault("the retargeter stalled, or its clock jumped", not 0 <= elapsed <= GRACE)


def _joint_limits(robot: Robot, thresholds: Thresholds, output: OutputTraits) -> Floats:
    limits = np.full((4, len(robot.ready)), np.inf)
    limits[0] = robot.description.speeds
    for side, arm in robot.config.driven_arms.items():
        group = robot.groups[side]
        for row, key in ((1, "accelerations"), (3, "limit_decelerations")):
            if len(values := getattr(arm, key)) not in (0, len(group.joints)):
                raise HumanikError(
                    f"the {side} arm has {len(values)} {key}, but its joints are "
                    f"{', '.join(group.joint_names)}"
                )
            limits[row, group.joints] = values or np.inf
    most = thresholds.max_velocity, thresholds.max_acceleration, thresholds.max_jerk, np.inf
    limits = np.minimum(limits, np.array(most)[:, None])
    limits[1] *= 1 - output.headroom
    return limits
