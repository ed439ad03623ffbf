"""Compiling every kernel before a robot moves, since compiling one stalls a tick for seconds."""

import numpy as np

from humanik_ros.geometry.target import Target
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.session import Session


def rehearse(robot: Robot) -> None:
    """Drive a make-believe copy of `robot` for half a second."""
    session, names = Session(robot), robot.description.joint_names
    for tick in range(1, 50):
        now = tick / 100
        head, left, right = np.array([[0, 0, 1.6], [0.3, 0.2, 1.2], [0.3, -0.2, 1.2]]) + now / 100
        head, left, right = (np.array([*p, 0, 0, now / 100, 1]) for p in (head, left, right))
        session.joints.note(now, now, names, robot.ready)
        session.on_target("left", now, now, Target(left, head, head, head, 0.5, 0.0, True))
        session.on_target("right", now, now, Target(right, head, head, head, 0.5, 0.0, True))
        for side in robot.arms:
            session.on_joy(side, now, now, [0, tick > 40], [])
        for command in session.tick(now).commands:
            command.brake(0.04)
    session.tune(1.0, 1.0)
    session.tick(1.0)
