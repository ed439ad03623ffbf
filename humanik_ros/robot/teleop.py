"""Guarded teleoperation of a whole robot. It reads no clock, so a recording replays exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY
from humanik_ros.geometry.target import Target
from humanik_ros.robot.config import Side
from humanik_ros.robot.controls import Controls, Grip
from humanik_ros.robot.goals import ArmGoals, FollowerGoals, Goals
from humanik_ros.robot.guard import Command, Guard, Phase
from humanik_ros.robot.model import Robot
from humanik_ros.robot.thresholds import Thresholds
from humanik_ros.robot.watching import JointWatch, TargetWatch


@dataclass
class _Hand:
    """All that comes from one of the operator's hands."""

    targets: TargetWatch
    controls: Controls
    grip: Grip | None
    alarm: str = ""
    """A fault that happened since the last tick, even if it has passed."""


class Teleop:
    """Takes the operator's and the robot's messages as they come, and gives commands on a tick.

    Times are seconds on the caller's clock, and stamps are seconds on the sender's.

    Args:
        robot: what is driven.
        thresholds: the guard's limits.
        source: where the deadman and the trigger are.
        runs_on: the controller follows the last command's brake by itself when a tick is late.

    Attributes:
        joints: takes the robot's joint states.
        seconds: how far the last tick advanced.
        rival: set by the caller while something else commands the robot or the retargeter.
        takeover: set by the caller: seconds for which a press must hold still before moving.
        held: set by the caller: positions (N,) that the robot is still being pulled to. A press
            resumes from these, or a sagging arm would sink further each time.
    """

    def __init__(
        self,
        robot: Robot,
        thresholds: Thresholds | None = None,
        source: Source | None = None,
        runs_on: bool = False,
    ) -> None:
        self.robot, self.thresholds = robot, (thresholds := thresholds or Thresholds())
        self.rival, self.takeover = "", 0.0
        self.held: Floats | None = None
        self.joints = JointWatch(robot, thresholds)
        self._runs_on, self._last_tick = runs_on, -math.inf
        self.seconds = self._owed = 0.0
        source = source or Source.load("anatomical")
        self._hands = {
            side: _Hand(
                TargetWatch(side, thresholds),
                Controls(source.topic(f"{side}_joy"), source.buttons, thresholds),
                Grip(arm.gripper, robot.description.joint(arm.gripper.joint))
                if arm.gripper
                else None,
            )
            for side, arm in robot.config.driven_arms.items()
        }
        goals: dict[str, Goals] = {
            side: ArmGoals(robot, side, thresholds.clearance) for side in robot.arms
        }
        goals |= {name: FollowerGoals(robot, robot.groups[name]) for name in robot.config.followers}
        self.guards = {name: Guard(robot, name, goals[name], thresholds) for name in robot.groups}
        self._compile()

    def on_target(self, side: Side, now: float, stamp: float, target: Target) -> None:
        """Take an arm's target. One that is not a person's stops the arm, and raises."""
        hand = self._hands[side]
        try:
            hand.alarm = hand.targets.note(now, stamp, target) or hand.alarm
        except HumanikError as error:
            hand.alarm = str(error)
            raise

    def on_joy(
        self, side: Side, now: float, stamp: float, buttons: Sequence[int], axes: Sequence[float]
    ) -> None:
        """Take a hand controller's state."""
        self._hands[side].controls.note(now, stamp, buttons, axes)

    def fault(self, side: Side, now: float) -> str:
        """Why an arm could not be engaged now, or an empty string."""
        hand = self._hands[side]
        return (
            self.joints.fault(now)
            or self.rival
            or hand.targets.fault(now)
            or hand.controls.fault(now)
        )

    def advice(self, now: float, tracking: str = "") -> list[str]:
        """Everything that keeps an arm from moving. The tracker's trouble explains a bad target."""
        lines = [self.joints.fault(now), self.rival]
        for side, hand in self._hands.items():
            guard, stale = self.guards[side], hand.targets.fault(now)
            lines += [stale and (tracking or stale), hand.controls.fault(now)]
            if guard.phase is Phase.IDLE and not self.fault(side, now):
                lines.append(self.joints.misplaced() or hand.controls.prompt())
            elif guard.blocked:
                lines.append(f"the {side} arm would touch something, or pass a limit")
        return [line for line in dict.fromkeys(lines) if line]

    def halt(self, reason: str) -> None:
        """Brake everything that is engaged."""
        for guard in self.guards.values():
            if guard.phase is Phase.ENGAGED:
                guard.stop(reason)

    @property
    def is_idle(self) -> bool:
        """Whether every brake has ended."""
        return all(guard.phase is Phase.IDLE for guard in self.guards.values())

    def tick(self, now: float) -> tuple[list[Command], dict[Side, float]]:
        """Advance to `now`. Return the groups' commands, and new gripper positions.

        It is due once a period, and may come sooner, to answer a new target at once.
        """
        self.seconds = self._catch_up(now)
        for side in self._hands:
            self._switch(side, now)
        self._switch_followers()
        if self.is_idle:
            return [], {}

        present = np.where(np.isnan(self.joints.measured), self.robot.ready, self.joints.measured)
        moving = [guard for guard in self.guards.values() if guard.phase is not Phase.IDLE]
        for guard in moving:
            present[guard.group.joints] = guard.drive.state[0]
            guard.drive.coast(self.seconds)
        frames = self.robot.frames(present)
        for guard in moving:
            if guard.phase is Phase.ENGAGED:
                others = [other for other in moving if other is not guard]
                guard.follow(self._target_for(guard), frames, present, others, self.seconds)
        return [guard.command() for guard in moving], self._grips()

    def _catch_up(self, now: float) -> float:
        """The seconds that this tick advances by: those that have passed, but at most a period."""
        period, elapsed, self._last_tick = 1 / self.thresholds.rate, now - self._last_tick, now
        if not 0 <= elapsed <= self.thresholds.timeout:
            self.halt("the retargeter's clock stalled or jumped")
        if 0 <= elapsed <= 2 * period:
            # A timer that is a little late is next a little early, and that tick makes it up.
            due = self._owed + elapsed
            self._owed = min(max(due - period, 0.0), period / 2)
            return min(due, period)
        if self._runs_on and elapsed > 0 and not self.is_idle:
            # The controller has gone on along the last brake.
            for guard in self.guards.values():
                guard.drive.coast(elapsed - period)
        return period

    def _switch(self, side: Side, now: float) -> None:
        """The only place where an arm is engaged."""
        hand, guard = self._hands[side], self.guards[side]
        fault, hand.alarm = hand.alarm or self.fault(side, now), ""
        if guard.phase is Phase.BRAKING and not fault:
            return  # A quick new press is kept until the brake has ended.
        released, pressed = hand.controls.take_edges()
        if guard.phase is Phase.ENGAGED:
            if not self._stop_if_lagging(guard) and (fault or released):
                guard.stop(fault or "the deadman was released")
        elif pressed and guard.phase is Phase.IDLE:
            guard.reason = fault or self.joints.misplaced()
            if not guard.reason:
                self._engage(guard)
                if hand.grip:
                    hand.grip.engage(self.joints.measured)

    def _switch_followers(self) -> None:
        """A waist or a head moves while any arm does, and its lag stops them all."""
        engaged = any(self.guards[side].phase is Phase.ENGAGED for side in self._hands)
        for name in self.robot.config.followers:
            guard = self.guards[name]
            if guard.phase is Phase.IDLE and engaged:
                self._engage(guard)
            elif guard.phase is Phase.ENGAGED and self._stop_if_lagging(guard):
                self.halt(guard.reason)
                engaged = False
            elif guard.phase is Phase.ENGAGED and not engaged:
                guard.stop("no arm is engaged")

    def _engage(self, guard: Guard) -> None:
        start = self.joints.measured[guard.group.joints]
        if self.held is not None:
            held = self.held[guard.group.joints]
            start = held if np.abs(held - start).max() < self.thresholds.max_lag else start
        guard.engage(self._target_for(guard), start, self.takeover)

    def _stop_if_lagging(self, guard: Guard) -> bool:
        if joint := guard.lagging_joint(self.joints.measured):
            guard.stop(f"{joint} lags its command", self.joints.measured[guard.group.joints])
        return bool(joint)

    def _target_for(self, guard: Guard) -> Target:
        for side, hand in self._hands.items():
            leads = guard.group.name not in self._hands and self.guards[side].phase is Phase.ENGAGED
            if (side == guard.group.name or leads) and hand.targets.latest:
                return hand.targets.latest
        raise AssertionError("a group is engaged only while an arm has a target")

    def _grips(self) -> dict[Side, float]:
        positions = {}
        for side, hand in self._hands.items():
            if hand.grip and self.guards[side].phase is Phase.ENGAGED:
                position = hand.grip.follow(hand.controls.trigger)
                if position is not None:
                    positions[side] = position
        return positions

    def _compile(self) -> None:
        """Run every kernel once now, so that none is compiled while the robot moves."""
        target = Target(IDENTITY, IDENTITY, IDENTITY, IDENTITY, 0.5, 0.0, True)
        TargetWatch("left", self.thresholds).note(1.0, 1.0, target)
        ready = self.robot.ready
        for guard in self.guards.values():
            guard.engage(target, ready[guard.group.joints], 0.0)
            guard.lagging_joint(ready)
            guard.follow(target, self.robot.frames(ready), ready, [], 0.0)
            guard.phase = Phase.IDLE
