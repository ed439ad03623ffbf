"""What the hardware is told, behind a trajectory controller that runs in cycles of its own."""

import heapq
from itertools import count

import numpy as np
import pytest
from controllers import TrajectoryController, rates
from robots import Bench, scripted_targets

from humanik_ros.teleop.trajectory_stream import SPACING, TrajectoryStream

LIMITS = {"g1": (4.0, 20.0), "panda": ([2.175] * 4 + [2.61] * 3, [15, 7.5, 10, 12.5, 15, 20, 20])}


class Loop(Bench):
    """The right arm's controller, on a clock of its own, beyond a link that takes up to 2 ms. Its
    joints lag by 30 ms, and hang `sag` under their command. The headset runs at 90 Hz."""

    def __init__(self, name, rate=100, drift=0.0, sag=0.0, **options):
        super().__init__(name, output="trajectory")
        self.group, self.only, self.cycle = self.robot.groups["right"], "right", 1 / rate
        self.controller = TrajectoryController(self.q[self.group.joints], self.cycle, **options)
        self.stream = TrajectoryStream(self.group, self.session.thresholds)
        self.clock, self.sag = lambda now: 1.8e9 + now * (1 + drift), sag
        self.operator = lambda frame: scripted_targets()[455 - round(225 * np.cos(frame / 70))]
        self.random, self.events, self.order = np.random.default_rng(0), [], count()
        self.told, self.velocity, self.down_until, self.stalled_until = [], 0.0, {}, 0.0
        self.compose, self.in_flight = self.stream.extend, None
        self.q[self.group.joints] -= sag
        self.at(self.now, self.run_cycle)
        self.at(self.now, self.track)

    def at(self, time, action, *arguments):
        heapq.heappush(self.events, (time, next(self.order), action, arguments))

    def run(self, seconds):
        end = self.now + seconds
        while self.events[0][0] < end:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)

    def run_cycle(self):
        self.at(self.now + self.cycle + self.random.normal(0, 5e-5), self.run_cycle)
        joints, stamp = self.group.joints, self.clock(self.now)
        if self.in_flight and self.now >= max(self.in_flight[0], self.down_until.get("out", 0)):
            self.controller.receive(stamp, *self.in_flight[1:])
            self.in_flight = None
        command = self.controller.update(stamp, (self.q[joints], self.velocity + 0 * joints))
        self.told.append((stamp - 1.8e9, *command))
        self.velocity = (command - self.sag - self.q[joints]) / 0.03
        self.q[joints] += self.velocity * self.cycle
        if self.controller.is_active and self.now >= self.down_until.get("back", 0):
            self.at(self.now + self.transit(), self.hear, stamp, self.controller.reference)

    def transit(self):
        return self.random.uniform(0.0002, 0.002)

    def hear(self, stamp, reference):
        self.stream.count_report(self.now)
        self.stream.note(self.now, stamp, reference)
        self.session.joints.setpoints[self.group.joints] = self.stream.setpoint

    def track(self):
        self.at(self.now + 1 / 90 + self.random.normal(0, 3e-4), self.track)
        self.at(self.now + 0.01, self.tick)
        self.frame += 1
        self.deliver()
        self.tick()

    def tick(self):
        if self.now < self.stalled_until:
            return
        fault = self.stream.take_fault(self.now)
        result = self.session.tick(self.now, fault)
        if fault and self.now < self.down_until.get("out", 0):
            self.in_flight = None
        for command in result.commands:
            if command.is_news and not fault:
                stamp, times, points = self.compose(self.now, result, command)
                due = self.in_flight[0] if self.in_flight else self.now + self.transit()
                self.in_flight = due, stamp / 1e9, times, points

    def engage(self, seconds):
        self.deadman = False
        self.run(0.4)
        self.deadman = True
        self.run(seconds)
        return self

    def phase(self):
        return self.session.groups["right"].phase.value

    def shares(self):
        """For each cycle, the greatest share of the velocity limit and of the acceleration's."""
        told, limits = np.array(self.told), LIMITS[self.name]
        found = rates(told[:, 0], told[:, 1:])
        return [(values / limit).max(axis=1) for values, limit in zip(found, limits, strict=True)]


@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize("rate", [100, 500])
@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_the_hardware_is_told_nothing_past_the_limits(name, rate, release):
    loop = Loop(name, rate, release=release, from_desired=name == "g1", sag=0.02)
    for seconds in (3, 1.3, 0.9):
        assert loop.engage(seconds).phase() == "engaged"
    loop.engage(0)
    velocity, acceleration = loop.shares()
    assert 0.6 < velocity.max() < 1.002 and acceleration.max() > 0.9
    assert np.mean(acceleration > 1) < 0.002


@pytest.mark.parametrize(("release", "rate"), [("humble", 100), ("jazzy", 100), ("jazzy", 500)])
def test_the_stand_in_breaks_the_limits_when_a_message_starts_in_the_future(release, rate):
    def unstamped(now, result, command):
        times, points = command.brake(SPACING)
        return 0, 0.01 + times, points

    loop = Loop("g1", rate, release=release, from_desired=True)
    loop.compose, loop.stream.take_fault = unstamped, lambda now: None
    loop.hear = lambda *_: None
    loop.engage(3)
    loop.engage(0)
    assert np.mean(loop.shares()[1] > 1) > 0.02


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_the_delay_stays_the_same_while_the_clocks_drift_apart(drift):
    loop = Loop("panda", drift=drift).engage(25)
    assert loop.phase() == "engaged" and np.mean(loop.shares()[1][-1000:] > 1) < 0.005
    while not loop.in_flight:
        loop.run(0.001)
    _, stamp, times, _ = loop.in_flight
    assert -0.02 < stamp + times[0] - loop.clock(loop.now) < 0


@pytest.mark.parametrize("seconds", [0.02, 0.05, 0.25])
def test_a_stalled_retargeter_takes_up_the_brake_that_was_played(seconds):
    loop = Loop("g1", 500).engage(2.2)
    loop.stalled_until = loop.now + seconds
    loop.run(1)
    velocity, acceleration = loop.shares()
    assert loop.phase() == "engaged" and velocity.max() < 1.02 and np.sum(acceleration > 1.15) < 6


@pytest.mark.parametrize("ways", [("out",), ("out", "back")])
@pytest.mark.parametrize("seconds", [0.15, 0.3, 2])
def test_commands_that_were_lost_stop_the_arm_and_are_never_made_up_for(ways, seconds):
    loop = Loop("g1").engage(2.2)
    loop.down_until = dict.fromkeys(ways, loop.now + seconds)
    loop.run(0.35)
    rest = loop.told[-1][1:]
    loop.run(seconds + 0.5)
    assert loop.phase() == "idle" and loop.told[-1][1:] == rest
    assert loop.engage(1).phase() == "engaged" and loop.shares()[1].max() < 1.15


def test_reports_that_were_lost_only_pause_the_arm():
    loop = Loop("g1").engage(2.2)
    loop.down_until["back"] = loop.now + 0.2
    loop.run(0.15)
    assert loop.phase() == "paused"
    loop.run(0.5)
    assert loop.phase() == "engaged" and loop.shares()[1].max() < 1.15


def test_an_inactive_controller_refuses_a_press_and_its_activation_moves_nothing():
    loop = Loop("g1").engage(1.5).engage(0)
    loop.controller.is_active = False
    assert loop.engage(1).phase() == "idle" and "is that controller active?" in loop.reason()
    loop.controller.activate(loop.q[loop.group.joints])
    loop.told.clear()
    loop.run(1)
    assert loop.phase() == "idle" and not loop.shares()[0].any()
    assert loop.engage(1).phase() == "engaged" and loop.shares()[1].max() < 1


@pytest.mark.parametrize("rate", [100, 500])
def test_a_controller_that_was_off_for_less_than_the_timeout_is_not_sent_onward(rate):
    loop = Loop("g1", rate).engage(2.2)
    loop.controller.is_active = False
    loop.run(0.06)
    loop.controller.activate(np.array(loop.told[-1][1:]))
    loop.told.clear()
    loop.run(1)
    assert loop.phase() == "idle" and not loop.shares()[0].any()


@pytest.mark.parametrize("step", [-3.0, 0.1, 3.0])
def test_a_step_of_the_controllers_clock_stops_the_arm(step):
    loop = Loop("g1").engage(2.2)
    clock = loop.clock
    loop.clock = lambda now: clock(now) + step
    # After a step back, the controller ends its last brake only when that is due again.
    loop.run(0.8 + max(-step, 0))
    loop.told.clear()
    loop.run(1.5)
    assert loop.phase() == "idle" and not loop.shares()[0].any()
    assert loop.engage(1).phase() == "engaged" and loop.shares()[1].max() < 1
