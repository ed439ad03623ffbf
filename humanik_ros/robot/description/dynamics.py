"""Inverse dynamics, from the inertias in a URDF whose root link is upright."""

import numpy as np

from humanik_ros.geometry.arrays import Floats, Indices
from humanik_ros.robot import se3
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.se3 import Vec, add_scaled, column, cross, dot, jit, minus, scaled, vec

GRAVITY = 9.81


def body_inertias(description: Description) -> Floats:
    """(N + 1, 4, 4): each body's pseudo-inertia in its own frame, the integral of [r 1]^T [r 1] dm.

    Torques are linear in it, so a load is simply added.
    """
    inertias = np.zeros((len(description.joint_names) + 1, 4, 4))
    for link in description.urdf.links:
        if (inertial := link.inertial) and inertial.mass:
            own = np.diag([0.0, 0.0, 0.0, inertial.mass])
            if inertial.inertia is not None:
                own[:3, :3] = np.trace(inertial.inertia) / 2 * np.eye(3) - inertial.inertia
            mount = description.mount(link.name)
            frame = mount.transform @ (np.eye(4) if inertial.origin is None else inertial.origin)
            inertias[mount.body] += frame @ own @ frame.T
    return inertias


def point_mass(description: Description, body: int, point: Floats) -> Floats:
    """As `body_inertias`, for one kilogram at a `point` (3,) of `body` and nothing else."""
    inertias = np.zeros((len(description.joint_names) + 1, 4, 4))
    inertias[body] = np.outer([*point, 1.0], [*point, 1.0])
    return inertias


@jit
def inverse_dynamics(parents: Indices, frames: Floats, motion: Floats, inertias: Floats) -> Floats:
    """(N,), N m: M(q) q'' + C(q, q') q' + g(q) for revolute joints, by recursive Newton-Euler.

    `motion` (3, N) is q, q' and q''. `frames` (N + 1, 4, 4) are the bodies in the root link.
    """
    count = len(parents)
    # For each body: its angular velocity and acceleration, and its origin's acceleration.
    omegas, alphas, accelerations = np.zeros((3, count + 1, 3))
    forces, moments = np.zeros((2, count + 1, 3))
    accelerations[0, 2] = GRAVITY
    for joint in range(count):
        body, parent, frame = joint + 1, parents[joint], frames[joint + 1]
        omega, alpha, axis = vec(omegas[parent]), vec(alphas[parent]), column(frame, 2)
        lever = minus(column(frame, 3), column(frames[parent], 3))
        relative = _relative_acceleration(omega, alpha, lever)
        acceleration = add_scaled(vec(accelerations[parent]), relative, 1.0)
        alpha = add_scaled(alpha, axis, motion[2, joint])
        alpha = add_scaled(alpha, cross(omega, axis), motion[1, joint])
        omega = add_scaled(omega, axis, motion[1, joint])
        omegas[body], alphas[body], accelerations[body] = omega, alpha, acceleration

        inertia = inertias[body]
        first_moment = se3.rotate(frame, column(inertia, 3))
        force = _relative_acceleration(omega, alpha, first_moment)
        forces[body] = add_scaled(force, acceleration, inertia[3, 3])
        moment = _inertia_times(frame, inertia, alpha)
        moment = add_scaled(moment, cross(first_moment, acceleration), 1.0)
        moments[body] = add_scaled(moment, cross(omega, _inertia_times(frame, inertia, omega)), 1.0)

    torques = np.empty(count)
    for joint in range(count - 1, -1, -1):
        body, parent = joint + 1, parents[joint]
        force, moment = vec(forces[body]), vec(moments[body])
        torques[joint] = dot(moment, column(frames[body], 2))
        lever = minus(column(frames[body], 3), column(frames[parent], 3))
        forces[parent] = add_scaled(vec(forces[parent]), force, 1.0)
        moment = add_scaled(vec(moments[parent]), moment, 1.0)
        moments[parent] = add_scaled(moment, cross(lever, force), 1.0)
    return torques


@jit
def _relative_acceleration(omega: Vec, alpha: Vec, lever: Vec) -> Vec:
    """alpha x r + omega x (omega x r): a point's acceleration relative to its body's origin."""
    return add_scaled(cross(alpha, lever), cross(omega, cross(omega, lever)), 1.0)


@jit
def _inertia_times(frame: Floats, inertia: Floats, omega: Vec) -> Vec:
    """A body's rotational inertia about its origin, times `omega`."""
    own, trace = se3.inverse_rotate(frame, omega), inertia[0, 0] + inertia[1, 1] + inertia[2, 2]
    return se3.rotate(frame, minus(scaled(own, trace), se3.rotate(inertia, own)))
