"""Compiling every kernel before a robot moves, since compiling one stalls a tick for seconds."""

import numpy as np

from humanik_ros.geometry.target import Target
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.thresholds import Thresholds


def rehearse(robot: Robot) -> None:
    """Drive a make-believe copy of `robot`. The hands soon go where it cannot follow, and the
    deadmen are pressed twice, since a press after that takes another path."""
    session, names = Session(robot, Thresholds(engage_velocity=3)), robot.description.joint_names
    q = robot.ready
    for tick in range(1, 250):
        now, drift = tick / 100, tick * 1e-4
        head, left, right = (
            np.array([0, y, z + drift, 0, 0, drift, 1]) for y, z in ((0, 1.6), (0, 1.3), (0, 1.3))
        )
        session.joints.note(now, now, names, q)
        session.on_target("left", now, now, Target(left, head, head, head, 0.5, 0.0, True))
        session.on_target("right", now, now, Target(right, head, head, head, 0.5, 0.0, True))
        for side in robot.arms:
            session.on_joy(side, now, now, [0, tick % 170 > 30], [])
        for command in session.tick(now).commands:
            q = command.motion[0]
            command.brake(0.04)
    session.tune(1.0, 1.0)
    session.tick(now + 1)
