"""Differential IK: the joint velocities that take an arm's tip along with a moving goal.

Each tick solves the QP of `task` under the `barriers`. The tip's velocity is never asked
to differ by more than a fixed step from what the arm did last. That bounds how hard a goal out of
reach pulls, so it never wrenches the orientation or the elbow for the sake of a millimetre.
"""

import math
from typing import Any

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot import se3
from humanik_ros.robot.ik import kinematics
from humanik_ros.robot.ik.kinematics import MAX_JOINTS, SWIVEL_ROW, TASK_ROWS, Chain
from humanik_ros.robot.se3 import add_scaled, clamp_norm, column, dot, jit, minus, norm, scaled, vec
from humanik_ros.teleop.mapping import task_velocity
from humanik_ros.teleop.mapping.task import add_rates, solve_task, task_hessian, task_rates
from humanik_ros.teleop.mapping.task_velocity import ANGULAR, LINEAR, TASK_VELOCITY

_STEPS = (0.08, 0.6)
"""m/s and rad/s: the most that the tip's velocity is asked to change in a tick."""
_SWIVEL_GAIN, _SWIVEL_SHARE = 10.0, 0.6
"""Per second; and the share of the joints' speed that the swivel may ask for."""
_BUDGET, _LEAST_SHARE = 0.9, 0.3
"""The share of the joints' acceleration that is used, and of that what steering must leave."""
_NEGLIGIBLE, _SLOW = 0.002, 0.1
"""m/s: a residual of the tip that needs no second pass, and a speed at which it has no line."""
_SPEED_MARGIN = 0.88
"""The share of `speed` that is asked for, which leaves room for the joints' late answer."""
_RESPONSE = 0.022
"""Seconds after which the joints have taken on a new velocity."""

SERVO = np.dtype(
    [
        ("task_velocity", TASK_VELOCITY),
        # The tip's greatest m/s.
        ("speed", np.float64),
        # A posture, and the share of the way back to it that is weighed against the swivel.
        ("reference", np.float64, MAX_JOINTS),
        ("stiffness", np.float64),
        # The last answer, and whether it fell short.
        ("velocity", np.float64, MAX_JOINTS),
        ("misses_position", np.bool_),
        ("misses_orientation", np.bool_),
    ],
    align=True,
)


@jit
def servo_step(
    state: Any,
    chain: Chain,
    links: Floats,
    tip: Floats,
    twist: Floats,
    swivel: float,
    motion: Floats,
    limits: Floats,
    joints: Indices,
    constraints: Floats,
    seconds: float,
) -> bool:
    """Set `state.velocity`, and return whether a constraint holds the arm back.

    The arm's `links` are at the positions of `motion`. The goal is the frame `tip` (4, 4), moving
    with the linear and angular velocity `twist` (2, 3), and a `swivel`. If that is NaN, the elbow
    moves as little as it can.
    """
    count, jacobian, later = chain.count, np.zeros((TASK_ROWS, MAX_JOINTS)), np.empty_like(links)
    # By the time that the joints take on a velocity, they have moved on along a curve.
    q, budget = np.empty(MAX_JOINTS), np.ones(MAX_JOINTS)
    for slot, joint in enumerate(joints):
        q[slot] = motion[0, joint] + _RESPONSE * motion[1, joint]
        budget[slot] = _BUDGET * seconds * limits[1, joint]
    kinematics.forward_kinematics(chain, q, later)
    kinematics.fill_jacobian(chain, later, jacobian)
    last, hessian = state.velocity.copy(), task_hessian(jacobian)
    joint_speed = task_velocity.remember_speeds(state.task_velocity, twist, seconds)
    wrist_speed = min(limits[0, joints[-1]], limits[0, joints[-2]], limits[0, joints[-3]])
    top_speeds = _SPEED_MARGIN * state.speed, wrist_speed * min(state.speed, 1.0)

    desired = task_rates(jacobian, last)
    errors = minus(column(tip, 3), column(links[count], 3)), se3.rotation_error(links[count], tip)
    for kind in (LINEAR, ANGULAR):
        gap, rate = errors[kind], vec(twist[kind])
        wanted = task_velocity.desired_velocity(
            state.task_velocity, kind, gap, rate, hessian, jacobian, limits, joints
        )
        change = minus(clamp_norm(wanted, top_speeds[kind]), vec(desired, 3 * kind))
        add_rates(desired, 3 * kind, clamp_norm(change, _STEPS[kind]))
    posture, desired[SWIVEL_ROW] = np.zeros(MAX_JOINTS), 0.0
    if chain.has_swivel and not math.isnan(swivel):
        error = se3.wrapped(swivel - kinematics.swivel_of(chain, links))
        largest = abs(error) + 1e-12
        for slot, joint in enumerate(joints):
            posture[slot] = state.stiffness * (state.reference[slot] - motion[0, joint])
            largest = max(largest, abs(posture[slot]))
        gain = min(_SWIVEL_GAIN, _SWIVEL_SHARE * min(joint_speed, wrist_speed) / largest)
        desired[SWIVEL_ROW], posture = gain * error, gain * posture

    velocity, is_held_back = _position_first(
        state, hessian, jacobian, desired, posture, constraints
    )
    if _affordable(last, last, velocity, budget) < 1:
        velocity = _steering_first(last, velocity, budget, hessian, jacobian, desired, constraints)

    excess = max(norm(vec(task_rates(jacobian, velocity))) / top_speeds[LINEAR], 1.0)
    for slot, joint in enumerate(joints):
        excess = max(excess, abs(velocity[slot]) / min(limits[0, joint], joint_speed))
    for slot in range(count):
        state.velocity[slot] = velocity[slot] / excess
    return is_held_back


@jit
def _position_first(
    state: Any,
    hessian: Floats,
    jacobian: Floats,
    desired: Floats,
    posture: Floats,
    constraints: Floats,
) -> tuple[Floats, bool]:
    """The task's velocities, and whether a constraint keeps them from meeting the `desired`."""
    velocity, is_constrained = solve_task(hessian, jacobian, desired, posture, constraints)
    met = task_rates(jacobian, velocity)
    residual = minus(vec(desired), vec(met))
    state.misses_position = norm(residual) > _STEPS[LINEAR] / 2
    state.misses_orientation = norm(minus(vec(desired, 3), vec(met, 3))) > _STEPS[ANGULAR] / 2
    if norm(residual) > _NEGLIGIBLE:
        # A lesser goal that cannot be met pulls at the position. Asking as much again undoes that.
        raised = desired.copy()
        add_rates(raised, 0, clamp_norm(residual, _STEPS[LINEAR] / 2))
        velocity = solve_task(hessian, jacobian, raised, posture, constraints)[0]
    return velocity, is_constrained and (state.misses_position or state.misses_orientation)


@jit
def _steering_first(
    last: Floats,
    velocity: Floats,
    budget: Floats,
    hessian: Floats,
    jacobian: Floats,
    desired: Floats,
    constraints: Floats,
) -> Floats:
    """When the joints cannot go from `last` to `velocity` in a tick: the part that keeps the tip on
    its line, and as much of the rest as their `budget` allows."""
    steering = task_rates(jacobian, last)
    heading = scaled(vec(steering), 1 / max(norm(vec(steering)), _SLOW))
    change = minus(vec(desired), vec(steering))
    add_rates(steering, 0, add_scaled(change, heading, -dot(change, heading)))
    first = solve_task(hessian, jacobian, steering, last, constraints)[0]
    least = _LEAST_SHARE * _affordable(first, first, velocity, budget)
    share = min(max(_affordable(last, first, velocity, budget), least), 1.0)
    return first + share * (velocity - first)


@jit
def _affordable(last: Floats, start: Floats, end: Floats, budget: Floats) -> float:
    """How far along from the velocities `start` to `end` one gets within `budget` of `last`."""
    share = math.inf
    for slot in range(len(last)):
        change = end[slot] - start[slot]
        room = budget[slot] - math.copysign(1.0, change) * (start[slot] - last[slot])
        share = min(share, room / (abs(change) + 1e-12))
    return share
