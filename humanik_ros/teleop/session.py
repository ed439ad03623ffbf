"""One operator driving one robot: messages in, a `TickResult` out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.devices.source import Source
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.target import Target
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.mapping.arm_goals import ArmGoals
from humanik_ros.teleop.mapping.followers import FollowerGoals
from humanik_ros.teleop.operator import Operator
from humanik_ros.teleop.safety.deadman import Deadman
from humanik_ros.teleop.safety.faults import Fault, worst
from humanik_ros.teleop.safety.gripper import GripperControl
from humanik_ros.teleop.safety.supervisor import GroupState, Phase, Supervisor
from humanik_ros.teleop.safety.target_monitor import TargetMonitor
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import OutputTraits, TickResult

_ARMS_PAUSED, _NO_ARM = Fault("the arms are paused", latches=False), Fault("no arm is engaged")


@dataclass(eq=False)
class _Arm:
    """All that belongs to one driven arm."""

    state: GroupState
    targets: TargetMonitor
    deadman: Deadman
    goals: ArmGoals
    gripper: GripperControl | None
    gripper_joint: int
    is_held_back: bool = False


class Session:
    """Takes the operator's and the robot's messages as they come, and gives commands on a tick.

    Times are seconds on the caller's clock, and stamps are seconds on the sender's. It reads no
    clock itself, so a recording replays exactly.

    Args:
        robot: what is driven.
        thresholds: the supervisor's limits.
        source: where the deadman and the trigger are.
        output: how the controllers behave.

    Attributes:
        joints: takes the robot's joint states.
        groups: each group's phase, by its name.
    """

    def __init__(
        self,
        robot: Robot,
        thresholds: Thresholds | None = None,
        source: Source | None = None,
        output: OutputTraits | None = None,
    ) -> None:
        self.robot, self.thresholds = robot, (thresholds := thresholds or Thresholds())
        self._supervisor = supervisor = Supervisor(robot, thresholds, output or OutputTraits())
        self.joints, self.groups = supervisor.joints, supervisor.groups
        self._operator = Operator(thresholds, is_absolute=robot.config.mapping == "body")
        source = source or Source.load("anatomical")
        self._arms = {
            side: _Arm(
                self.groups[side],
                self._operator.monitors[side],
                Deadman(source.topic(f"{side}_joy"), source.buttons, thresholds),
                ArmGoals(robot, side, thresholds, supervisor.limits, supervisor.clearance),
                GripperControl(arm.gripper) if arm.gripper else None,
                robot.description.joint(arm.gripper.joint) if arm.gripper else -1,
            )
            for side, arm in robot.config.driven_arms.items()
        }
        self._followers = {
            name: FollowerGoals(robot, name, thresholds.engage_velocity)
            for name in robot.config.followers
        }
        self._way_out = "; if it is stuck, press again" if robot.config.mapping == "body" else ""
        self._goal = np.zeros((2, len(robot.ready)))

    @property
    def is_idle(self) -> bool:
        """Whether every brake has ended, and nothing waits to resume."""
        return self._supervisor.is_idle

    def on_target(self, side: Side, now: float, stamp: float, target: Target) -> None:
        """Take an arm's target. One that is not a person's stops the arm, and raises."""
        self._operator.monitors[side].note(now, stamp, target)

    def on_joy(
        self, side: Side, now: float, stamp: float, buttons: Sequence[int], axes: Sequence[float]
    ) -> None:
        """Take a hand controller's state."""
        self._arms[side].deadman.note(now, stamp, buttons, axes)

    def on_gripper_done(self, side: Side) -> None:
        """Take the news that a gripper has ended its last goal, in whatever way."""
        if gripper := self._arms[side].gripper:
            gripper.finish()

    def tune(self, scale: float, speed: float) -> None:
        """Change the robot's `scale` and `speed`, which moves nothing."""
        for arm in self._arms.values():
            arm.goals.tune(scale, speed)

    def tick(self, now: float, inhibit: Fault | None = None) -> TickResult:
        """Advance to `now`. An `inhibit` brakes every group, and refuses every press.

        It is due once a period, and may come sooner, to answer a new target at once.
        """
        supervisor = self._supervisor
        supervisor.begin(now, inhibit)
        self._operator.update(now, not supervisor.is_idle)
        for side, arm in self._arms.items():
            self._update_arm(side, arm, now)
        if self._followers:
            self._update_followers()
        commands, grippers = [], {}
        if not supervisor.is_idle:
            present = supervisor.present()
            grippers = self._follow(now, present)
            commands = supervisor.step(self._goal, present)
        measured = self.joints.measured if supervisor.is_robot_known else None
        return TickResult(
            supervisor.time, supervisor.seconds, commands, grippers, supervisor.motion, measured
        )

    def tip_goals(self) -> dict[Side, Floats]:
        """For each engaged arm, where its tip should be: (4, 4), in the base link's frame."""
        arms = self._arms.items()
        return {side: arm.goals.tip_goal for side, arm in arms if arm.state.phase is Phase.ENGAGED}

    def is_blocked(self, name: str) -> bool:
        """Whether a joint limit or a collision holds a group back."""
        held_back = any(arm.is_held_back for side, arm in self._arms.items() if side == name)
        return self.groups[name].blocked or held_back

    def fault(self, side: Side, now: float) -> str:
        """Why an arm cannot follow, or a press would not engage it now. Or an empty string."""
        arm, supervisor = self._arms[side], self._supervisor
        fault = supervisor.robot_fault or arm.targets.fault(now) or arm.deadman.fault(now)
        if not fault and arm.state.phase is Phase.IDLE:
            refusal = supervisor.refusal(arm.state.group) or self._operator.refusal(side)
            fault = refusal or arm.deadman.refusal(now)
        return fault.reason if fault else ""

    def advice(self, now: float, tracking: str = "") -> list[str]:
        """Everything that keeps an arm from moving. The tracker's trouble explains a bad target."""
        robot_fault = self._supervisor.robot_fault
        lines = [robot_fault.reason if robot_fault else ""]
        for side, arm in self._arms.items():
            target, deadman = arm.targets.fault(now), arm.deadman.fault(now)
            lines.append((tracking or target.reason) if target else "")
            lines.append(deadman.reason if deadman else "")
            if arm.state.phase is Phase.IDLE and not (robot_fault or target or deadman):
                lines.append(self.fault(side, now) or arm.deadman.prompt())
            elif self.is_blocked(side):
                lines.append(
                    f"the {side} arm would touch something, or pass a limit{self._way_out}"
                )
        return [line for line in dict.fromkeys(lines) if line]

    def _update_arm(self, side: Side, arm: _Arm, now: float) -> None:
        operator, was_held = self._operator, arm.state.is_held
        fault = operator.fault(side) if was_held else operator.refusal(side)
        fault = worst(arm.targets.take_alarm(), fault, arm.deadman.fault(now))
        if self._supervisor.update(side, *arm.deadman.take_edges(), fault):
            if not was_held:
                self._engage(side, arm)
            arm.goals.resume(self._supervisor.motion)

    def _engage(self, side: Side, arm: _Arm) -> None:
        operator, present = self._operator, self._supervisor.present()
        is_first = sum(other.state.is_held for other in self._arms.values()) == 1
        operator.engage(side, is_first)
        arm.goals.engage(operator.work, operator.valid[side], arm.targets.watchdog.stamp, present)
        if arm.gripper:
            arm.gripper.release()

    def _update_followers(self) -> None:
        """A waist or a head moves while any arm does, and a fault of its own stops them all."""
        phases = {arm.state.phase for arm in self._arms.values()}
        is_led = Phase.ENGAGED in phases
        fault = None if is_led else _ARMS_PAUSED if Phase.PAUSED in phases else _NO_ARM
        for name, goals in self._followers.items():
            state = self.groups[name]
            was_engaged = state.phase is Phase.ENGAGED
            if self._supervisor.update(name, False, is_led, fault):
                goals.resume()
            if is_led and was_engaged and state.phase is Phase.BRAKING:
                for other in self.groups.values():
                    if other.is_held:
                        self._supervisor.stop(other, state.reason)
                return

    def _follow(self, now: float, present: Floats) -> dict[Side, float]:
        """Set the goals of the engaged groups, and return their grippers' new positions."""
        motion, seconds, goal = self._supervisor.motion, self._supervisor.seconds, self._goal
        frames, grippers, leader = self.robot.frames(present), {}, None
        for side, arm in self._arms.items():
            arm.is_held_back = False
            if arm.state.phase is not Phase.ENGAGED or not (target := arm.targets.latest):
                continue
            leader, watchdog = target, arm.targets.watchdog
            age = min(now - seconds - watchdog.sent, self.thresholds.timeout)
            if arm.state.blocked:
                arm.goals.match(motion)
            arm.is_held_back = arm.goals.follow(
                self._operator.work, target, watchdog.stamp, age, frames, motion, seconds, goal
            )
            if arm.gripper:
                measured = self.joints.measured[arm.gripper_joint]
                position = arm.gripper.command(now, arm.deadman.trigger, measured)
                if position is not None:
                    grippers[side] = position
        for name, goals in self._followers.items():
            if leader and self.groups[name].phase is Phase.ENGAGED:
                goals.follow(leader, motion, seconds, goal)
        return grippers
