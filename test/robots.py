"""The preset robots, and a bench that runs a `Session` on a made-up clock."""

import time
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np
from people import scripted_motion, solve

from humanik_ros.body.targets import arm_targets, motion_targets
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.teleop import impedance, trajectory_stream
from humanik_ros.teleop.safety.faults import Fault
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.tick_result import OutputTraits

PRESETS = [
    "g1",
    "g1_waist",
    "talos",
    "baxter",
    "panda",
    "fr3",
    "xarm7",
    "srs_arm",
    "ur5",
    "so101",
    "g1_23",
]
PERIOD = 0.01
KINDS = ("joints", "target", "joy")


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


def alive(target, frame):
    """`target`, but for a nanometre that keeps it from being frozen."""
    flicker = 1e-9 * (frame % 2)
    return target._replace(hand=target.hand + flicker, head=target.head + flicker)


class Controllers:
    """What a robot's joints are told, by each kind of output. They go exactly there."""

    TRAITS = MappingProxyType(
        {
            "position": OutputTraits(),
            "trajectory": trajectory_stream.TRAITS,
            "arm_sdk": impedance.TRAITS,
        }
    )

    def __init__(self, robot, output):
        self.output, self.q, self._brakes = output, robot.ready.copy(), {}

    def receive(self, now, result):
        if result.commands and self.output == "arm_sdk":
            self.q[:] = result.motion[0]
        for command in result.commands:
            if self.output != "trajectory":
                self.q[command.group.joints] = command.positions
            elif command.is_news:
                points = command.brake(PERIOD)[1][:, 0]
                self._brakes[command.group] = now, [command.positions, *points]
        self.run_on(now)

    def run_on(self, now):
        for group, (start, points) in list(self._brakes.items()):
            index = round((now - start) / PERIOD)
            self.q[group.joints] = points[min(index, len(points) - 1)]
            if index >= len(points):
                del self._brakes[group]


class Bench:
    """An operator, whose clock is far from ours, and a robot that does exactly as it is told.

    Each tick sends every message that is not in `silent`, stamped `delays` seconds ago, and the
    joints as `report` gives them. The benchmarks read each tick's microseconds from `durations`.
    """

    def __init__(self, name, thresholds=None, output="position"):
        self.name, self.robot, self._thresholds = name, robot(name), thresholds
        self.controllers = Controllers(self.robot, output)
        self.q, self.now, self.frame = self.controllers.q, 50.0, 0
        self.operator = lambda frame: scripted_targets()[frame % 3000]
        self.names, self.report = self.robot.description.joint_names, lambda q: q
        self.deadman, self.trigger, self.obeys, self.inhibit_reason = False, 0.0, True, ""
        self.only, self.has_velocities = None, True
        self.silent, self.delays, self.grips, self.durations = set(), {}, [], []
        self.restart()

    def restart(self):
        traits = Controllers.TRAITS[self.controllers.output]
        self.session = Session(self.robot, self._thresholds, output=traits)

    def is_down(self, side):
        return self.deadman and self.only in (None, side)

    def messages(self):
        """This tick's, by kind: each is a function of the session and the time of arrival."""
        stamps = {kind: 9000 + self.now - self.delays.get(kind, 0) for kind in KINDS}
        self.targets = targets = self.operator(self.frame)
        axes = [0, 0, 0, 0, self.trigger]
        joints = self.names, self.report(self.q.copy()), self.has_velocities
        buttons = {side: [0, int(self.is_down(side))] for side in self.robot.arms}

        def send_targets(session, now):
            for side, target in zip(("left", "right"), targets, strict=True):
                session.on_target(side, now, stamps["target"], target)

        def send_joys(session, now):
            for side, down in buttons.items():
                session.on_joy(side, now, stamps["joy"], down, axes)

        def send_joints(session, now):
            session.joints.note(now, stamps["joints"], *joints)

        return {"joints": send_joints, "target": send_targets, "joy": send_joys}

    def deliver(self):
        for kind, send in self.messages().items():
            if kind not in self.silent:
                send(self.session, self.now)

    def tick(self):
        self.now += PERIOD
        self.frame += 1
        self.deliver()
        began = time.perf_counter()
        self.result = self.session.tick(
            self.now, Fault(self.inhibit_reason) if self.inhibit_reason else None
        )
        self.durations.append(1e6 * (time.perf_counter() - began))
        self.grips += self.result.grippers.values()
        if self.obeys:
            self.controllers.receive(self.now, self.result)
        return self.result.commands

    def stall(self, seconds):
        """The world goes on without the retargeter."""
        self.now, self.frame = self.now + seconds, self.frame + round(seconds / PERIOD)
        self.controllers.run_on(self.now)

    def run(self, seconds):
        """The robot's joints after each tick."""
        path = []
        for _ in range(round(seconds / PERIOD)):
            self.tick()
            path.append(self.q.copy())
        return np.array(path)

    def press(self, after=0.3):
        self.deadman = False
        self.run(after)
        self.deadman = True
        self.tick()
        return self

    def hold(self, targets):
        """Keep the operator at `targets`."""
        self.operator = lambda frame: [alive(target, frame) for target in targets]

    def phases(self):
        return {state.phase.value for state in self.session.groups.values()}

    def reason(self, side="right"):
        return self.session.groups[side].reason

    def tip(self, side, q=None):
        arm = self.robot.arms[side]
        return arm.forward((self.q if q is None else q)[arm.joints])

    def tips(self, path, side="right"):
        """(T, 3): the tip's positions along a `path` of the joints."""
        return np.array([self.tip(side, q)[0][:3] for q in path])


def following(name, poses, **options):
    """A bench, engaged and settled, whose operator next goes through the tracked `poses` (T, 3, 7)
    at 100 Hz, with a tracker's noise."""
    random, lead_in = np.random.default_rng(len(poses)), 400
    poses = np.vstack([np.tile(poses[0], (lead_in, 1, 1)), poses])
    poses += random.normal(0, [3e-4] * 3 + [8e-4] * 4, poses.shape)
    poses = options.pop("spoil", lambda poses, start: poses)(poses, lead_in)
    targets = [*motion_targets(solve(np.arange(len(poses)) * PERIOD, poses), poses)]
    bench = Bench(name, **options)
    bench.operator = lambda frame: targets[min(frame, len(targets) - 1)]
    bench.press().run((lead_in - 1 - bench.frame) * PERIOD)
    return bench
