"""The preset robots, and a bench that runs `Teleop` on a made-up clock."""

import time
from functools import cache
from pathlib import Path

import numpy as np
from people import scripted_motion

from humanik_ros.body.targets import arm_targets
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.robot.teleop import Teleop

PRESETS = ["g1", "g1_waist", "talos", "baxter", "panda", "fr3", "xarm7", "srs_arm"]
PERIOD = 0.01


@cache
def robot(name):
    own = Path(__file__).parent / "robot" / f"{name}.yaml"
    return Robot(RobotConfig.load(str(own) if own.exists() else name))


@cache
def scripted_targets():
    return [arm_targets(body) for body in scripted_motion(100)]


def smooth_path(arm, seconds, seed=0):
    """Angles at 90 Hz that wander over most of the arm's range."""
    random, times = np.random.default_rng(seed), np.arange(0, seconds, 1 / 90)[:, None]
    lower, upper = arm.lower.clip(min=-np.pi), arm.upper.clip(max=np.pi)
    waves = np.sin(times * random.uniform(0.3, 1.2, len(lower)) + random.uniform(0, 6, len(lower)))
    return (lower + upper) / 2 + 0.42 * (upper - lower) * waves


class Bench:
    """An operator, whose clock is far from ours, and a robot that does exactly as it is told.

    Each tick sends every message that is not in `silent`, stamped `delays` seconds ago. The
    benchmarks read each tick's microseconds from `durations`.
    """

    def __init__(self, name, thresholds=None):
        self.robot = robot(name)
        self.teleop = Teleop(self.robot, thresholds)
        self.q, self.now, self.frame = self.robot.ready.copy(), 50.0, 0
        self.operator = lambda frame: scripted_targets()[frame % 3000]
        self.deadman, self.trigger, self.obeys = False, 0.0, True
        self.silent, self.delays, self.grips, self.durations = set(), {}, [], []

    def tick(self):
        self.now += PERIOD
        self.frame += 1
        teleop, now = self.teleop, self.now
        stamps = {
            kind: 9000 + now - self.delays.get(kind, 0) for kind in ("target", "joy", "joints")
        }
        if "joints" not in self.silent:
            teleop.joints.note(
                now, stamps["joints"], self.robot.description.joint_names, self.q.tolist()
            )
        targets = self.operator(self.frame)
        for side in self.robot.arms:
            if "target" not in self.silent:
                teleop.on_target(side, now, stamps["target"], targets[side == "right"])
            if "joy" not in self.silent:
                teleop.on_joy(
                    side, now, stamps["joy"], [0, int(self.deadman)], [0, 0, 0, 0, self.trigger]
                )
        began = time.perf_counter()
        commands, grips = teleop.tick(now)
        self.durations.append(1e6 * (time.perf_counter() - began))
        self.grips += grips.values()
        for command in commands if self.obeys else ():
            self.q[command.group.joints] = command.positions
        return commands

    def run(self, seconds):
        """The robot's joints after each tick."""
        path = []
        for _ in range(round(seconds / PERIOD)):
            self.tick()
            path.append(self.q.copy())
        return np.array(path)

    def press(self):
        self.deadman = False
        self.run(0.05)
        self.deadman = True
        self.tick()
        return self

    def hold(self, targets):
        """Keep the operator at `targets`, alive but for a micrometre."""
        self.operator = lambda frame: [
            t._replace(hand=t.hand + 1e-9 * (frame % 2)) for t in targets
        ]

    def phases(self):
        return {guard.phase.value for guard in self.teleop.guards.values()}

    def tip(self, side, q=None):
        arm = self.robot.arms[side]
        return arm.forward((self.q if q is None else q)[arm.joints])
