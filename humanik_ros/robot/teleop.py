"""Guarded teleoperation of a whole robot. It reads no clock, so a recording replays exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humanik_ros.devices.source import Buttons
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import FARTHEST, IDENTITY
from humanik_ros.geometry.target import Target
from humanik_ros.robot.clearance import Clearance
from humanik_ros.robot.config import Side
from humanik_ros.robot.controls import Controls, Grip
from humanik_ros.robot.goals import ArmGoals, FollowerGoals, Goals
from humanik_ros.robot.guard import Command, Guard, Phase
from humanik_ros.robot.kernels import compiled
from humanik_ros.robot.model import LIMIT_MARGIN, Robot
from humanik_ros.robot.thresholds import Thresholds
from humanik_ros.robot.watching import Stream, TargetWatch

RELEASED = "the deadman was released"


@dataclass
class _Hand:
    """All that comes from one of the operator's hands."""

    targets: TargetWatch
    controls: Controls
    grip: Grip
    alarm: str = ""
    """A fault that happened since the last tick, even if it has passed."""


class Teleop:
    """Takes the operator's and the robot's messages as they come, and gives commands on a tick.

    Times are seconds on the caller's clock, and stamps are seconds on the sender's.

    Args:
        robot: what is driven.
        thresholds: the guard's limits.
        buttons: where the deadman and the trigger are.
        runs_on: the controller follows the last command's brake by itself when a tick is late.

    Attributes:
        rival: set by the caller while something else commands the robot or the retargeter.
        takeover: set by the caller: seconds for which a press must hold still before moving.
        held: set by the caller: positions (N,) that the robot is still being pulled to. A press
            resumes from these, or a sagging arm would sink further each time.
    """

    def __init__(
        self,
        robot: Robot,
        thresholds: Thresholds | None = None,
        buttons: Buttons | None = None,
        runs_on: bool = False,
    ) -> None:
        self.robot, self.thresholds = robot, (thresholds := thresholds or Thresholds())
        self.rival, self.takeover = "", 0.0
        self.held: Floats | None = None
        self.measured = np.full(len(robot.ready), np.nan)
        self._runs_on, self._last_tick = runs_on, -math.inf
        self._indices = {name: index for index, name in enumerate(robot.description.joint_names)}
        self._hands = {
            side: _Hand(
                TargetWatch(side, thresholds),
                Controls(side, buttons or Buttons(), thresholds),
                Grip(),
            )
            for side in robot.arms
        }
        self.guards: dict[str, Guard] = {}
        self._states: dict[str, Stream] = {}
        for name, obstacles in robot.obstacles.items():
            group = robot.groups[name]
            side = next((side for side in robot.arms if side == name), None)
            goals: Goals = (
                ArmGoals(robot, side, obstacles, thresholds)
                if side
                else FollowerGoals(robot, group)
            )
            speeds = robot.description.speeds[group.joints]
            self.guards[name] = Guard(
                group,
                goals,
                Clearance(robot, group, obstacles, thresholds.clearance),
                speeds,
                thresholds,
            )
            self._states[name] = Stream(f"joint_states for {group.controller}", thresholds)
        self._compile()

    def on_target(self, side: Side, now: float, stamp: float, target: Target) -> None:
        """Take an arm's target. One that is not a person's stops the arm, and raises."""
        hand = self._hands[side]
        if not _is_sound(
            target.hand, target.shoulder, target.head, target.pelvis, target.length, target.swivel
        ):
            hand.alarm = f"{side}_arm_target has a NaN, infinite or impossible value"
            raise HumanikError(hand.alarm)
        hand.alarm = hand.targets.note(now, stamp, target) or hand.alarm

    def on_joy(
        self, side: Side, now: float, stamp: float, buttons: Sequence[int], axes: Sequence[float]
    ) -> None:
        """Take a hand controller's state."""
        self._hands[side].controls.note(now, stamp, buttons, axes)

    def on_joints(
        self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        """Take the measured positions of any of the robot's joints."""
        if len(names) != len(positions):
            raise HumanikError(
                f"joint_states has {len(names)} names and {len(positions)} positions"
            )
        given = {
            name: value
            for name, value in zip(names, positions, strict=True)
            if abs(value) < FARTHEST
        }
        for name, guard in self.guards.items():
            own = guard.group.joint_names
            if not (all(joint in given for joint in own) and self._states[name].note(now, stamp)):
                given = {joint: value for joint, value in given.items() if joint not in own}
        for name, value in given.items():
            if name in self._indices:
                self.measured[self._indices[name]] = value

    def fault(self, side: Side, now: float) -> str:
        """Why an arm could not be engaged now, or an empty string."""
        for stream in self._states.values():
            if stale := stream.fault(now):
                return stale
        hand = self._hands[side]
        return self.rival or hand.targets.fault(now) or hand.controls.fault(now)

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
        """Advance by one period. Return the groups' commands, and new gripper positions."""
        self._catch_up(now)
        for side in self._hands:
            self._switch(side, now)
        self._switch_followers()
        if self.is_idle:
            return [], {}

        present = np.where(np.isnan(self.measured), self.robot.ready, self.measured)
        moving = [guard for guard in self.guards.values() if guard.phase is not Phase.IDLE]
        for guard in moving:
            present[guard.group.joints] = guard.drive.state[0]
            guard.drive.coast(1 / self.thresholds.rate)
        frames = self.robot.frames(present)
        for guard in moving:
            if guard.phase is Phase.ENGAGED:
                others = [other for other in moving if other is not guard]
                guard.follow(self._target_for(guard), frames, present, others)
        return [guard.command() for guard in moving], self._grips()

    def _catch_up(self, now: float) -> None:
        """Allow for a late tick: the controller may have gone on along the last brake."""
        elapsed, self._last_tick = now - self._last_tick, now
        late = elapsed - 1 / self.thresholds.rate
        if not 0 <= elapsed <= self.thresholds.timeout:
            self.halt("the retargeter's clock stalled or jumped")
        if self._runs_on and late > 1 / self.thresholds.rate and not self.is_idle:
            for guard in self.guards.values():
                guard.drive.coast(late)

    def _switch(self, side: Side, now: float) -> None:
        """The only place where an arm is engaged."""
        hand, guard = self._hands[side], self.guards[side]
        fault, hand.alarm = hand.alarm or self.fault(side, now), ""
        if guard.phase is Phase.BRAKING and not fault:
            return  # A quick new press is kept until the brake has ended.
        released, pressed = hand.controls.take_edges()
        if guard.phase is Phase.ENGAGED:
            if not self._stop_if_lagging(guard) and (fault or released):
                guard.stop(fault or RELEASED)
        elif pressed and guard.phase is Phase.IDLE:
            guard.reason = fault or self._misplaced()
            if not guard.reason:
                self._engage(guard)
                hand.grip.engage(self._closure(side))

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
        start = self.measured[guard.group.joints]
        if self.held is not None:
            held = self.held[guard.group.joints]
            start = held if np.abs(held - start).max() < self.thresholds.max_lag else start
        guard.engage(self._target_for(guard), start, self.takeover)

    def _stop_if_lagging(self, guard: Guard) -> bool:
        if joint := guard.lagging_joint(self.measured):
            guard.stop(f"{joint} lags its command", self.measured[guard.group.joints])
        return bool(joint)

    def _misplaced(self) -> str:
        """A joint well past its limits means another robot's URDF, or other units."""
        lower, upper = self.robot.description.limits
        for group in self.robot.groups.values():
            for joint, name in zip(group.joints, group.joint_names, strict=True):
                if (
                    not lower[joint] - LIMIT_MARGIN
                    <= self.measured[joint]
                    <= upper[joint] + LIMIT_MARGIN
                ):
                    return f"{name} is at {self.measured[joint]:.2f}, outside the URDF's limits"
        return ""

    def _target_for(self, guard: Guard) -> Target:
        for side, hand in self._hands.items():
            leads = guard.group.name not in self._hands and self.guards[side].phase is Phase.ENGAGED
            if (side == guard.group.name or leads) and hand.targets.latest:
                return hand.targets.latest
        raise AssertionError("a group is engaged only while an arm has a target")

    def _closure(self, side: Side) -> float | None:
        gripper = self.robot.config.driven_arms[side].gripper
        if not gripper or math.isnan(position := self.measured[self._indices[gripper.joint]]):
            return None
        return float(np.clip((position - gripper.open) / (gripper.closed - gripper.open), 0, 1))

    def _grips(self) -> dict[Side, float]:
        positions = {}
        for side, hand in self._hands.items():
            arm = self.robot.config.arms[side]
            if arm and arm.gripper and self.guards[side].phase is Phase.ENGAGED:
                closure = hand.grip.follow(hand.controls.trigger)
                if closure is not None:
                    positions[side] = arm.gripper.open + closure * (
                        arm.gripper.closed - arm.gripper.open
                    )
        return positions

    def _compile(self) -> None:
        """Run every kernel once now, so that none is compiled while the robot moves."""
        target = Target(IDENTITY, IDENTITY, IDENTITY, IDENTITY, 0.5, 0.0, True)
        _is_sound(*target[:6])
        TargetWatch("left", self.thresholds).note(1.0, 1.0, target)
        ready = self.robot.ready
        for guard in self.guards.values():
            guard.engage(target, ready[guard.group.joints], 0.0)
            guard.lagging_joint(ready)
            guard.follow(target, self.robot.frames(ready), ready, [])
            guard.phase = Phase.IDLE


@compiled
def _is_sound(
    hand: Floats, shoulder: Floats, head: Floats, pelvis: Floats, length: float, swivel: float
) -> bool:
    for pose in (hand, shoulder, head, pelvis):
        if not (np.abs(pose) <= FARTHEST).all() or not np.abs(pose[3:]).max() > 1e-6:
            return False
    return 0.1 < length < 2 and abs(swivel) < FARTHEST
