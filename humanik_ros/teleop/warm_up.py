"""Compiling every kernel before a robot moves, since compiling one stalls a tick for seconds."""

import numpy as np

from humanik_ros.body.anatomy import SIDES
from humanik_ros.geometry.target import Target
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.thresholds import Thresholds


def rehearse(robot: Robot) -> None:
    """Drive a make-believe copy of `robot`. The hands soon go where it cannot follow, and the
    deadmen are pressed twice, since a press after that takes another path."""
    session = Session(robot, Thresholds(engage_velocity=3, posed=True))
    head, hand = (np.array([0, 0, height, 0, 0, 0, 1.0]) for height in (1.6, 1.3))
    target, q = Target(hand, head, head, head, 0.5, 0.0, measured=True, posed=True), robot.ready
    for tick in range(1, 250):
        now = tick / 100
        session.joints.note(now, now, robot.description.joint_names, q)
        for side in SIDES:
            session.on_target(side, now, now, target)
        for side in robot.arms:
            session.on_joy(side, now, now, [0, tick % 170 > 30], [])
        for command in session.tick(now).commands:
            q = command.motion[0]
            command.brake(0.04)
    session.tune(1.0, 1.0)
    session.tick(now + 1)
