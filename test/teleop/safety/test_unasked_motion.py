"""Random mishaps of links, drivers and the retargeter, judged by what the joints are told."""

from collections import deque
from functools import cache

import numpy as np
import pytest
from physics import Meshes
from robots import KINDS, PERIOD, Bench, Controllers, robot

from humanik_ros.teleop.thresholds import Thresholds

LIMITS = Thresholds()
VELOCITY, ACCELERATION, JERK = LIMITS.max_velocity, LIMITS.max_acceleration, LIMITS.max_jerk
NOTICING = LIMITS.max_delay + 2 * PERIOD
"""Seconds for which a release can go unnoticed, when the deadman's messages are late."""
meshes = cache(lambda name: Meshes(robot(name)))


class UnkindWorld(Bench):
    """Links that stall and then deliver or drop their backlog, and a driver that lies."""

    def __init__(self, name, output, seed):
        super().__init__(name, output=output)
        self.random, self.meshes = np.random.default_rng(seed), meshes(name)
        self.queues = {kind: deque() for kind in KINDS}
        self.blocked_until, self.lateness = dict.fromkeys(KINDS, 0.0), dict.fromkeys(KINDS, 0)
        self.lies, self.last_down = [], dict.fromkeys(self.robot.groups, -np.inf)
        self.before, self.allowance = np.array([self.q, self.q]), {}
        self.report, self.engaged_ticks = self.reported, 0
        self.frame = self.random.integers(3000)

    def wrapped(self, q):
        return np.where(np.isinf(self.robot.description.limits[0]), np.angle(np.exp(1j * q)), q)

    def reported(self, q):
        return self.lies.pop()(self.wrapped(q)) if self.lies else self.wrapped(q)

    def deliver(self):
        for kind, send in self.messages().items():
            if kind not in self.silent:
                self.queues[kind].append(send)
            while (
                len(self.queues[kind]) > self.lateness[kind] and self.now > self.blocked_until[kind]
            ):
                self.queues[kind].popleft()(self.session, self.now)

    def tick(self):
        super().tick()
        # A driver that wraps a joint's reports takes its commands modulo a turn too.
        velocity = self.wrapped(self.q - self.before[1]) / PERIOD
        earlier = self.wrapped(self.before[1] - self.before[0]) / PERIOD
        self.before = np.array([self.before[1], self.q])
        self.engaged_ticks += "engaged" in self.phases()

        # No command is a step: a joint may stop dead when its commands do, but never start so.
        assert (np.abs(velocity) <= np.abs(earlier) + 1.01 * ACCELERATION * PERIOD).all()
        assert (np.abs(velocity) <= 1.001 * VELOCITY).all()
        assert self.frame % 3 or not velocity.any() or not self.meshes.touching(self.q)
        driven = np.zeros(len(self.q), bool)
        for name, group in self.robot.groups.items():
            driven[group.joints], speed = True, np.abs(velocity[group.joints])
            if any(map(self.is_down, [name] if name in self.robot.arms else self.robot.arms)):
                self.last_down[name] = self.now
            if self.now - self.last_down[name] <= NOTICING:
                # What a brake needs from here, if the joint is still speeding up at its limit.
                peak = speed + ACCELERATION * (ACCELERATION / JERK + PERIOD)
                self.allowance[name] = peak * (peak / ACCELERATION / 2 + ACCELERATION / JERK)
            elif speed.any():
                self.allowance[name] -= speed * PERIOD
                assert (self.allowance[name] >= 0).all(), f"{name} moved beyond one brake"
        assert not velocity[~driven].any()

    def mishap(self):
        random = self.random
        kind = random.choice(KINDS)
        match random.integers(11):
            case 0:
                self.blocked_until[kind] = self.now + random.choice([0.1, 0.25, 0.7, 3])
            case 1:
                self.silent.add(kind)
            case 2:
                self.lateness[kind] = random.choice([3, 10, 30, 100])
            case 3:
                self.lies += [np.zeros_like] * random.choice([1, 1, 2, 5])
            case 4:
                self.lies += [lambda q: q + random.normal(0, 1, len(q))] * random.choice([1, 3, 20])
            case 5:
                self.lies += [lambda q: np.where(random.random(len(q)) < 0.2, np.nan, q)] * 15
            case 6:
                self.pause(random.choice([0.05, 0.2, 3]))
            case 7:
                self.pause(0.5)
                self.restart()
            case 8:
                self.move_behind_its_back()
            case 9:
                self.inhibit_reason = "something else commands the robot"
            case 10:
                self.only = random.choice(["left", "right"])

    def pause(self, seconds):
        """The retargeter's process is stopped. The next tick may go on from where that left us."""
        self.stall(seconds - PERIOD)
        before = self.q.copy()
        self.stall(PERIOD)
        self.before = np.array([before, self.q])
        for queue in self.queues.values():
            queue.clear()

    def move_behind_its_back(self):
        """While nothing is commanded, the robot goes to a posture of its own, and is seen there."""
        self.deadman = False
        self.mend()
        self.run(0.6)
        for _ in range(20):
            q = self.robot.ready + self.random.normal(0, 0.25, len(self.q))
            q = q.clip(*self.robot.description.limits)
            if not self.meshes.touching(q) and (np.abs(q - self.q) > 0.03).all():
                self.q[:] = self.before[:] = q
                break
        self.run(PERIOD * self.random.integers(1, 30))

    def mend(self):
        self.silent, self.inhibit_reason, self.only = set(), "", None
        self.blocked_until, self.lateness = dict.fromkeys(KINDS, 0.0), dict.fromkeys(KINDS, 0)


def live_through(name, output, seed, events=60):
    world = UnkindWorld(name, output, seed)
    for _ in range(events):
        match world.random.integers(6):
            case 0 | 1:
                world.mishap()
            case 2:
                world.deadman = not world.deadman
            case _:
                world.mend()
                if not world.deadman or "engaged" not in world.phases():
                    world.press(after=world.random.choice([0.02, 0.3]))
        world.run(PERIOD * world.random.integers(1, 60))
    return world


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "output"),
    [
        *(("g1_waist", output) for output in Controllers.TRAITS),
        ("panda", "position"),
        ("endless_arm", "trajectory"),
    ],
)
def test_no_mishap_moves_the_robot_unasked(name, output, seed):
    assert live_through(name, output, seed).engaged_ticks > 200
