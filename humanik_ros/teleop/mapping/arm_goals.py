"""One arm's joint goals: the hand is filtered, mapped onto the robot, and followed by the servo."""

import math
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.geometry.target import Target
from humanik_ros.robot.chain import CHAIN, MAX_JOINTS, forward_kinematics
from humanik_ros.robot.clearance import Clearance
from humanik_ros.robot.config import Side
from humanik_ros.robot.contacts import Obstacles
from humanik_ros.robot.kernels import (
    column,
    compiled,
    frame_of,
    inverse,
    minus,
    norm,
    product,
    scaled,
    turn_between,
)
from humanik_ros.robot.model import Robot
from humanik_ros.settings import axes
from humanik_ros.teleop.mapping.barriers import barriers
from humanik_ros.teleop.mapping.hand_filter import (
    HAND_FILTER,
    predicted,
    restart_filter,
    update_filter,
)
from humanik_ros.teleop.mapping.hand_mapping import (
    HAND_MAPPING,
    clutch,
    mapped,
    rescale,
    slip,
    within_reach,
)
from humanik_ros.teleop.mapping.servo import SERVO, servo_step
from humanik_ros.teleop.mapping.swivel_filter import SWIVEL_FILTER, filtered_swivel
from humanik_ros.teleop.mapping.work_frame import WorkFrame
from humanik_ros.teleop.thresholds import Thresholds

REACH = 0.8
"""The share of the robot's arm that the operator's straight arm maps to. The rest is for what a
person gains by leaning and by reaching from the shoulder."""
_FORWARD = 0.12
"""The share of the robot's arm by which the hands work further out, clear of its deeper chest."""
_HALF_SHOULDERS = 0.33
"""From between an operator's shoulders to either one, in arm lengths."""
_STIFFNESS = {"body": 0.02, "clutch": 3.5}
"""A humanoid's elbow can go where the operator's does. Another arm's soon costs a turn of its
base."""
_LOOK_AHEAD = 0.03
"""Seconds over which the goal's velocity is taken, which rounds off the edge of the reach."""

_ARM = np.dtype(
    [
        ("chain", CHAIN),
        ("filter", HAND_FILTER),
        ("swivel_filter", SWIVEL_FILTER),
        ("mapping", HAND_MAPPING),
        ("servo", SERVO),
        ("is_clutched", np.bool_),
        ("swivel_shift", np.float64),
        ("tip_goal", np.float64, (4, 4)),
        # The body that the goals stand on, its frame when ready, and the base's last offset from
        # it.
        ("ground", np.int64),
        ("from_ground", np.float64, (4, 4)),
        ("base_offset", np.float64, (4, 4)),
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
        self._arm, self._group = arm, group = robot.arms[side], robot.groups[side]
        self._states = np.zeros(1, _ARM)
        self._state = state = self._states.view(np.recarray)[0]
        self.tip_goal: Floats = self._states["tip_goal"][0]
        self._velocity = self._states["servo"]["velocity"][0, : len(group.joints)]
        self._ready, self._scale, self._size = robot.ready[group.joints], robot.config.scale, 1.0
        self._states["chain"], state.is_clutched = arm.chain, robot.config.mapping == "clutch"
        state.servo.speed, state.servo.stiffness = (
            robot.config.speed,
            _STIFFNESS[robot.config.mapping],
        )
        state.servo.pursuit.engage_velocity = thresholds.engage_velocity
        state.servo.pursuit.anticipation = thresholds.anticipation
        state.mapping.axes = _frame(arm.torso, np.zeros(3))
        state.mapping.reach = _longest_span(robot, side)
        state.ground = _ground(robot)
        state.from_ground = inverse(robot.frames(robot.ready)[state.ground])

        config = robot.config.driven_arms[side]
        fingers = np.array(config.fingers) * (1 if side == "left" else -1)
        self._tool = inverse(_frame(axes(config.thumb, fingers), arm.wrist_point))
        self._between_shoulders = _between_shoulders(robot, side)
        obstacles, gaps = Clearance.of(robot, [side], clearance)
        # numba takes plain arrays faster than a tuple of them.
        self._fixed: tuple[Any, ...] = (
            limits,
            group.joints,
            group.limits,
            robot.carried(group),
            gaps,
            *obstacles,
        )

    def engage(
        self, work: WorkFrame, target: Target, stamp: float, frames: Floats, q: Floats
    ) -> None:
        """Start from the operator at `target`, and the robot's bodies at `frames` and joints at
        `q`."""
        state, q = self._state, q[self._group.joints]
        hand = product(inverse(work.frame), frame_of(target.hand))
        restart_filter(state.filter, hand, stamp)
        state.swivel_filter.swivel = target.swivel
        state.servo.reference[: len(q)] = q if state.is_clutched else self._ready
        if state.is_clutched:
            base = product(frames[state.ground], state.from_ground)
            state.mapping.scale, state.swivel_shift = (
                self._scale,
                self._arm.forward(q)[1] - target.swivel,
            )
            clutch(state.mapping, hand, product(inverse(base), self._arm.frames(q)[-1]))
        else:
            self._size = REACH * self._arm.reach / work.arm_length
            state.mapping.scale, state.mapping.tool = self._scale * self._size, self._tool
            state.mapping.hand_anchor, state.mapping.robot_anchor = 0.0, self._between_shoulders

    def resume(self, motion: Floats) -> None:
        """Ease in from `motion` (3, N), after a press or a pause."""
        self._state.servo.pursuit.recent_speeds, self._state.servo.pursuit.seconds = 0.0, 0.0
        self.match(motion)

    def match(self, motion: Floats) -> None:
        """Go on from the velocities in `motion` (3, N), where the supervisor has overruled ours."""
        self._velocity[:] = motion[1, self._group.joints]

    def tune(self, scale: float, speed: float) -> None:
        """Change the robot's `scale` and `speed`. The goal stays where it is."""
        self._scale, self._state.servo.speed = scale, speed
        rescale(self._state.mapping, self._state.filter.pose, scale * self._size)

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


def _frame(rotation: Floats, origin: Floats) -> Floats:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = rotation, origin
    return frame


def _ground(robot: Robot) -> int:
    """The body below a driven waist, so that turning the waist moves no hand. Or else the
    base's."""
    description = robot.description
    base = description.mount(robot.config.base).body
    driven = {joint for group in robot.groups.values() for joint in group.joints}
    return next(
        (int(description.parents[j]) for j in description.lineage(base) if j in driven), base
    )


def _between_shoulders(robot: Robot, side: Side) -> Floats:
    """(3,): the point in the base that stands for the one between the operator's shoulders."""
    shoulders = [arm.landmarks(robot.ready[arm.joints])[0] for arm in robot.arms.values()]
    arm, inward = robot.arms[side], 0 if len(shoulders) == 2 else -1 if side == "left" else 1
    offset = arm.torso @ (_FORWARD, inward * _HALF_SHOULDERS * REACH, 0.0)
    return np.mean(shoulders, axis=0) + arm.reach * offset


def _longest_span(robot: Robot, side: Side) -> float:
    """Metres from the shoulder to the wrist, with the elbow as straight as its limits allow."""
    arm, spans = robot.arms[side], []
    for angle in robot.groups[side].limits[:, arm.elbow_joint]:
        q = robot.ready[arm.joints]
        q[arm.elbow_joint] = angle
        shoulder, _, wrist = arm.landmarks(q)
        spans.append(float(np.linalg.norm(wrist - shoulder)))
    return 0.995 * max(spans)


@compiled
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
        update_filter(state.filter, product(inverse(work_frame), frame_of(measured)), stamp)
    forward_kinematics(chain, motion[0][joints], links)

    # The goals stand on the ground, so a base that turns moves them the other way.
    base = product(frames[state.ground], state.from_ground)
    base_ahead = base
    if servo.pursuit.seconds and seconds:
        base_ahead = base + (base - state.base_offset) * (_LOOK_AHEAD / max(seconds, 0.002))
    state.base_offset[:] = base

    hand = predicted(state.filter, servo.pursuit.anticipation * age)
    free = product(base, mapped(mapping, hand))
    state.tip_goal[:] = tip = within_reach(mapping, chain, links, free)
    ahead = predicted(state.filter, servo.pursuit.anticipation * age + _LOOK_AHEAD)
    ahead = within_reach(mapping, chain, links, product(base_ahead, mapped(mapping, ahead)))
    twist = np.empty((2, 3))
    twist[0] = scaled(minus(column(ahead, 3), column(tip, 3)), 1 / _LOOK_AHEAD)
    twist[1] = scaled(turn_between(tip, ahead), 1 / _LOOK_AHEAD)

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
    for slot, joint in enumerate(joints):
        goal[0, joint], goal[1, joint] = motion[0, joint], servo.velocity[slot]
    if state.is_clutched:
        is_far = norm(minus(column(free, 3), column(tip, 3))) > 1e-6
        here = product(inverse(base), links[chain.count])
        slip(mapping, hand, here, servo.misses_position or is_far, servo.misses_orientation)
    return is_held_back
