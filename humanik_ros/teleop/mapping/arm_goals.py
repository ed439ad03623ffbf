"""One arm's joint goals: the hand is filtered, mapped onto the robot, and followed by the servo."""

import math
from typing import Any

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.target import Target
from humanik_ros.robot import se3
from humanik_ros.robot.collision.clearance import Clearance
from humanik_ros.robot.collision.distance import Obstacles
from humanik_ros.robot.ik.kinematics import CHAIN, MAX_JOINTS, forward_kinematics
from humanik_ros.robot.model import Robot
from humanik_ros.robot.se3 import column, jit, minus, norm, scaled
from humanik_ros.teleop.mapping import hand_filter, hand_mapping
from humanik_ros.teleop.mapping.arm_layout import ArmLayout
from humanik_ros.teleop.mapping.barriers import barriers
from humanik_ros.teleop.mapping.reconfiguration import RECONFIGURATION, free_posture, reconfigure
from humanik_ros.teleop.mapping.servo import SERVO, servo_step
from humanik_ros.teleop.mapping.swivel_filter import SWIVEL_FILTER, filtered_swivel
from humanik_ros.teleop.mapping.work_frame import WorkFrame
from humanik_ros.teleop.thresholds import Thresholds

_STIFFNESS = {"body": 0.02, "clutch": 3.5}
"""A humanoid's elbow can go where the operator's does. Another arm's soon turns its base."""
_LOOK_AHEAD = 0.03
"""Seconds over which the goal's velocity is taken, which rounds off the edge of the reach."""

_ARM = np.dtype(
    [
        ("chain", CHAIN),
        ("filter", hand_filter.HAND_FILTER),
        ("swivel_filter", SWIVEL_FILTER),
        ("mapping", hand_mapping.HAND_MAPPING),
        ("servo", SERVO),
        ("reconfiguration", RECONFIGURATION),
        ("is_clutched", np.bool_),
        ("swivel_shift", np.float64),
        ("tip_goal", np.float64, (4, 4)),
        # The body that the goals stand on, its inverse frame when ready, and the last base.
        ("ground", np.int64),
        ("from_ground", np.float64, (4, 4)),
        ("last_base", np.float64, (4, 4)),
    ],
    align=True,
)


class ArmGoals:
    """Is engaged at a press, and then asked on every tick.

    Attributes:
        tip_goal: (4, 4), where the tip should be, in the base link's frame.
    """

    def __init__(
        self, robot: Robot, side: Side, thresholds: Thresholds, limits: Floats, clearance: float
    ) -> None:
        self._robot, self._side, self._group = robot, side, (group := robot.groups[side])
        self._layout = layout = ArmLayout.of(robot, side)
        self._scale, self._size, config = robot.config.scale, 1.0, robot.config
        self._states, self._was_overruled, self._placing = np.zeros(1, _ARM), False, 0
        self._states["chain"] = robot.arms[side].chain
        self.tip_goal: Floats = self._states["tip_goal"][0]
        self._velocity = self._states["servo"]["velocity"][0, : len(group.joints)]

        self._state = state = self._states.view(np.recarray)[0]
        state.is_clutched = config.mapping == "clutch"
        state.servo.speed, state.servo.stiffness = config.speed, _STIFFNESS[config.mapping]
        state.servo.task_velocity.engage_velocity = thresholds.engage_velocity
        state.servo.task_velocity.anticipation = thresholds.anticipation
        state.mapping.axes, state.mapping.reach = layout.axes, layout.longest_span
        state.ground = layout.ground
        state.from_ground = se3.inverse(robot.frames(robot.ready)[layout.ground])

        obstacles, gaps = Clearance.of(robot, [side], clearance)
        # numba takes plain arrays faster than a tuple of them.
        joints = limits, group.joints, group.limits
        self._fixed: tuple[Any, ...] = (*joints, robot.carried(group), gaps, *obstacles)

    def engage(self, work: WorkFrame, target: Target, stamp: float, q: Floats) -> None:
        """Start from the operator at `target`, and the robot at `q` (N,)."""
        state, layout, arm = self._state, self._layout, self._robot.arms[self._side]
        mapping, angles = state.mapping, q[arm.joints]
        base = se3.product(self._robot.frames(q)[state.ground], state.from_ground)
        hand = se3.product(se3.inverse(work.frame), se3.pose_to_transform(target.hand))
        hand_filter.restart(state.filter, hand, stamp)
        state.swivel_filter.swivel, state.reconfiguration.is_on = target.swivel, False
        if state.is_clutched:
            state.servo.reference[: len(angles)], mapping.scale = angles, self._scale
            state.swivel_shift = arm.forward(angles)[1] - target.swivel
            tip = se3.product(se3.inverse(base), arm.frames(angles)[-1])
            hand_mapping.clutch(mapping, hand, tip)
            return
        state.servo.reference[: len(angles)] = self._robot.ready[arm.joints]
        self._size = layout.arm_length / work.arm_length
        # Another scale holds about a place where the hand has worked, and not about the shoulders.
        if self._scale == 1 or self._placing != work.placings:
            mapping.scale, mapping.tool, self._placing = self._size, layout.tool, work.placings
            mapping.hand_anchor, mapping.robot_anchor = 0.0, layout.origin
            hand_mapping.rescale(mapping, hand, self._scale * self._size)
        if self._was_overruled or state.servo.misses_position or state.servo.misses_orientation:
            tip = se3.product(base, hand_mapping.mapped(mapping, hand))
            self._plan_reconfiguration(q, tip, target.swivel)

    def resume(self, motion: Floats) -> None:
        """Ease in from `motion` (3, N), after a press or a pause."""
        task_velocity = self._state.servo.task_velocity
        task_velocity.recent_speeds = task_velocity.seconds = 0.0
        self.match(motion)
        self._was_overruled = False

    def match(self, motion: Floats) -> None:
        """Go on from the velocities in `motion` (3, N), where the supervisor has overruled ours."""
        self._velocity[:], self._was_overruled = motion[1, self._group.joints], True

    def tune(self, scale: float, speed: float) -> None:
        """Change the robot's `scale` and `speed`. The goal stays where it is."""
        self._scale, self._state.servo.speed = scale, speed
        hand_mapping.rescale(self._state.mapping, self._state.filter.pose, scale * self._size)

    def follow(
        self,
        work: WorkFrame,
        target: Target,
        stamp: float,
        age: float,
        frames: Floats,
        motion: Floats,
        seconds: float,
        goal: Floats,
    ) -> bool:
        """Write the arm's part of `goal` (2, N), and return whether the arm is held back.

        `target` was measured at `stamp` on its own clock, which is `age` seconds ago. The robot's
        bodies are at `frames`, and its joints in `motion` (3, N) are to advance by `seconds`.
        """
        given = work.frame, target.hand, target.swivel, target.posed, stamp, age, frames, motion
        return _follow(self._states, *given, seconds, goal, *self._fixed)

    def _plan_reconfiguration(self, q: Floats, tip: Floats, swivel: float) -> None:
        posture, servo = free_posture(self._robot, self._side, q, tip, swivel), self._state.servo
        if posture is not None:
            reconfiguration, longest = self._state.reconfiguration, 2 * self._layout.longest_span
            reconfiguration.posture[: len(posture)], reconfiguration.is_on = posture, True
            reconfiguration.speed = min(servo.task_velocity.engage_velocity, servo.speed / longest)


@jit
def _follow(
    states: Any,
    work_frame: Floats,
    measured: Floats,
    swivel: float,
    is_posed: bool,
    stamp: float,
    age: float,
    frames: Floats,
    motion: Floats,
    seconds: float,
    goal: Floats,
    limits: Floats,
    joints: Indices,
    ranges: Floats,
    carriers: Indices,
    gaps: Floats,
    parts: Floats,
    vertices: Floats,
    pairs: Indices,
    planes: Floats,
) -> bool:
    state, links = states[0], np.empty((MAX_JOINTS + 1, 4, 4))
    chain, mapping, servo = state.chain, state.mapping, state.servo
    if stamp != state.filter.stamp:
        seen = se3.product(se3.inverse(work_frame), se3.pose_to_transform(measured))
        hand_filter.update(state.filter, seen, stamp)
    forward_kinematics(chain, motion[0][joints], links)

    # The goals stand on the ground, so a base that turns moves them the other way.
    base = se3.product(frames[state.ground], state.from_ground)
    base_ahead = base
    if servo.task_velocity.seconds and seconds:
        base_ahead = base + (base - state.last_base) * (_LOOK_AHEAD / max(seconds, 0.002))
    state.last_base[:] = base

    hand = hand_filter.predicted(state.filter, servo.task_velocity.anticipation * age)
    free = se3.product(base, hand_mapping.mapped(mapping, hand))
    state.tip_goal[:] = tip = hand_mapping.within_reach(mapping, chain, links, free)
    horizon = servo.task_velocity.anticipation * age + _LOOK_AHEAD
    ahead = hand_filter.predicted(state.filter, horizon)
    ahead = se3.product(base_ahead, hand_mapping.mapped(mapping, ahead))
    ahead = hand_mapping.within_reach(mapping, chain, links, ahead)
    twist = np.empty((2, 3))
    twist[0] = scaled(minus(column(ahead, 3), column(tip, 3)), 1 / _LOOK_AHEAD)
    twist[1] = scaled(se3.rotation_error(tip, ahead), 1 / _LOOK_AHEAD)

    obstacles = Obstacles(parts, vertices, pairs, planes)
    rows = barriers(motion, limits, joints, ranges, frames, carriers, obstacles, gaps)
    if is_posed:
        state.swivel_filter.swivel = swivel
    swivel = filtered_swivel(state.swivel_filter, swivel, state.filter.velocity, seconds)
    swivel += state.swivel_shift
    if state.is_clutched and state.swivel_filter.is_at_rest and not is_posed:
        swivel = math.nan
    is_held_back = servo_step(
        servo, chain, links, tip, twist, swivel, motion, limits, joints, rows, seconds
    )
    if state.reconfiguration.is_on:
        servo.velocity[:] = reconfigure(state.reconfiguration, motion, joints, rows)
        is_held_back = False
    for slot, joint in enumerate(joints):
        goal[0, joint], goal[1, joint] = motion[0, joint], servo.velocity[slot]
    if state.is_clutched:
        is_held = servo.misses_position or norm(minus(column(free, 3), column(tip, 3))) > 1e-6
        here = se3.product(se3.inverse(base), links[chain.count])
        hand_mapping.slip(mapping, hand, here, is_held, servo.misses_orientation)
    return is_held_back
