"""The guard, on a made-up clock. Many of these are faults that users of other stacks report."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import moved, script, solve
from physics import Meshes
from robots import PERIOD, PRESETS, Bench, scripted_targets

from humanik_ros import HumanikError
from humanik_ros.body.targets import arm_targets
from humanik_ros.robot.thresholds import Thresholds

LIMITS = Thresholds()


def assert_within_limits(bench, path):
    lower, upper = bench.robot.description.limits
    assert np.isfinite(path).all() and (path >= lower).all() and (path <= upper).all()
    speeds = bench.robot.description.speeds.clip(max=LIMITS.max_velocity)
    for order, most in enumerate((speeds, LIMITS.max_acceleration, LIMITS.max_jerk), start=1):
        assert (np.abs(np.diff(path, order, axis=0)) / PERIOD**order <= most * 1.001).all()


def moving(name="g1"):
    bench = Bench(name).press()
    bench.run(2.7)
    assert bench.phases() == {"engaged"}
    return bench


def altered(bench, change):
    operator = bench.operator
    bench.operator = lambda frame: [change(target) for target in operator(frame)]


def recentred(target, yaw=0.0, shift=(0, 0, 0)):
    return target._replace(
        **{n: moved(getattr(target, n), yaw, shift) for n in ("hand", "shoulder", "head", "pelvis")}
    )


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_follows_the_script_within_its_limits(name):
    bench = Bench(name).press()
    path = np.vstack([[bench.robot.ready] * 3, bench.q.copy(), bench.run(30)])
    assert bench.phases() == {"engaged"}
    assert_within_limits(bench, path)
    for group in bench.robot.groups.values():
        assert np.ptp(path[:, group.joints], axis=0).max() > 0.1


@pytest.mark.parametrize("rate", [60, 90, 144, 400])
def test_ticks_that_answer_each_target_at_once_keep_the_limits_and_the_path(rate):
    expected, bench = Bench("g1").press().run(6), Bench("g1").press()
    start, teleop = bench.now, bench.teleop
    # The timer fills any gap of more than a period between two targets.
    targets = np.arange(1, 6 * rate) / rate
    times = np.unique(np.r_[targets, targets[:-1] + PERIOD * (rate < 100)])
    motion, path = solve(*script(7, rate)), []
    for time in times:
        now = start + time
        teleop.joints.note(now, now + 9000, bench.robot.description.joint_names, bench.q.tolist())
        body = motion[int((time + bench.frame * PERIOD) * rate + 1e-6)]
        for side, target in zip(bench.robot.arms, arm_targets(body), strict=True):
            teleop.on_target(side, now, now + 9000, target)
            teleop.on_joy(side, now, now + 9000, [0, 1], [])
        for command in teleop.tick(now)[0]:
            bench.q[command.group.joints] = command.positions
        path.append(bench.q.copy())
    assert bench.phases() == {"engaged"}
    slopes = np.array(path)
    for order, most in enumerate(
        (LIMITS.max_velocity, LIMITS.max_acceleration, LIMITS.max_jerk), 1
    ):
        slopes = order * np.diff(slopes, axis=0) / (times[order:] - times[:-order])[:, None]
        assert np.abs(slopes[10:]).max() <= most * 1.001
    apart = np.abs(path - expected[(times / PERIOD).round().astype(int).clip(1, 600) - 1])
    assert np.percentile(apart.max(axis=1), 90) < 0.05


def test_a_late_tick_never_takes_a_longer_step():
    bench = moving()
    for late in (0.004, 0.009, 0.03):
        bench.now += late
        bench.tick()
        assert bench.teleop.seconds <= PERIOD and bench.phases() == {"engaged"}


def test_the_advice_names_all_that_is_missing_at_once():
    bench = Bench("g1")
    bench.silent = {"target", "joy", "joints"}
    bench.tick()
    bench.teleop.joints.note(bench.now, 0.0, ["joint_1"], [0.0])
    joints, *others = bench.teleop.advice(bench.now, "no poses on head_pose")
    assert "no message has all of left_shoulder_pitch_joint, " in joints
    assert others == [
        "no poses on head_pose",
        *(f"no deadman: {side}_joy is not arriving" for side in ("left", "right")),
    ]
    bench.silent = set()
    assert bench.press().teleop.advice(bench.now, "old news") == []


def test_nothing_is_sent_without_a_press_that_was_seen():
    bench = Bench("g1")
    bench.deadman = True
    assert not any(bench.tick() for _ in range(100))
    bench.silent = {"joy"}
    bench.deadman = False
    bench.run(0.3)
    bench.silent, bench.deadman = set(), True
    assert not any(bench.tick() for _ in range(100))
    assert bench.press().phases() == {"engaged"}


def test_a_press_before_joint_states_is_refused_and_does_not_wait():
    bench = Bench("g1")
    bench.silent = {"joints"}
    assert bench.press().phases() == {"idle"}
    assert "joint_states" in bench.teleop.guards["left"].reason
    bench.silent = set()
    assert not any(bench.tick() for _ in range(100))


def test_a_robot_outside_its_urdf_is_refused():
    bench = Bench("g1")
    bench.q *= 180 / np.pi
    assert bench.press().phases() == {"idle"}
    assert "outside the URDF's limits" in bench.teleop.guards["left"].reason


def test_a_wrong_deadman_index_is_named():
    teleop = Bench("g1").teleop
    teleop.on_joy("left", 1.0, 1.0, [1], [])
    assert "no button 1" in teleop._hands["left"].controls.fault(1.0)


def test_engaging_blends_gently_from_the_measured_pose():
    bench = Bench("g1")
    bench.hold(scripted_targets()[500])
    bench.q[bench.robot.arms["left"].joints] = start = [0.4, 0.5, 0.2, 1.0, 0.3, 0.2, -0.2]
    path = bench.press().run(8)[:, bench.robot.arms["left"].joints]
    np.testing.assert_allclose(path[0], start, atol=1e-3)
    assert np.abs(path[-1] - start).max() > 1.5
    assert np.abs(np.diff(path, axis=0)).max() / PERIOD < 1.25 * LIMITS.engage_velocity


def stop_stamps(bench):
    operator = bench.operator

    def late(frame):
        bench.delays["target"] = bench.delays.get("target", 0) + PERIOD * 1.001
        return operator(frame)

    bench.operator = late


def build_backlog(bench):
    """Messages keep coming, each a little later than the last, until the delay is just too long."""
    for delay in np.arange(0, 0.151, 0.005):
        bench.delays["target"] = delay
        bench.tick()
    bench.delays["target"] = 0.155


def freeze(bench):
    targets = bench.operator(bench.frame)
    bench.operator = lambda frame: targets


FAULTS = {
    "released": lambda bench: setattr(bench, "deadman", False),
    "hand or the head is lost": lambda bench: altered(bench, lambda t: t._replace(measured=False)),
    "hand jumped": lambda bench: altered(
        bench, lambda t: t._replace(hand=moved(t.hand, shift=(0, 0, 0.2)))
    ),
    "recentred": lambda bench: altered(bench, lambda t: recentred(t, yaw=0.4)),
    "head jumped": lambda bench: altered(bench, lambda t: recentred(t, shift=(0.1, 0, 0))),
    "arm_target is not arriving": lambda bench: bench.silent.add("target"),
    "joy is not arriving": lambda bench: bench.silent.add("joy"),
    "controller is not arriving": lambda bench: bench.silent.add("joints"),
    "have stopped": stop_stamps,
    "has grown": build_backlog,
    "frozen": freeze,
    "somebody else": lambda bench: setattr(bench.teleop, "rival", "somebody else"),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_brakes_within_100_ms_and_only_a_new_press_resumes(reason):
    bench = moving()
    operator, before = bench.operator, bench.run(0.03)
    assert np.abs(before[-1] - before[-2]).max() > 0.002
    FAULTS[reason](bench)
    path = bench.run(0.1)
    assert "engaged" not in bench.phases() and reason in bench.teleop.guards["right"].reason

    bench.operator, bench.silent, bench.delays, bench.teleop.rival = operator, set(), {}, ""
    path = np.vstack([path, bench.run(0.3)])
    assert_within_limits(bench, path)
    assert np.abs(path[-1] - path[0]).max() < 0.4
    assert not any(bench.tick() for _ in range(200))
    assert bench.press().phases() == {"engaged"}


def test_a_press_during_the_brake_engages_once_that_has_ended():
    bench = moving().press()
    assert bench.teleop.guards["right"].phase.value == "braking"
    assert_within_limits(bench, bench.run(1))
    assert bench.phases() == {"engaged"}


def test_a_link_that_comes_back_seconds_behind_is_refused():
    bench = moving()
    bench.silent = {"target"}
    bench.run(2)
    bench.silent, bench.delays = set(), {"target": 1.9}
    assert bench.press().phases() == {"idle"} and "delay" in bench.teleop.guards["left"].reason


def test_one_hands_fault_leaves_the_other_arm_engaged():
    bench = moving()
    bench.operator = lambda frame: [
        scripted_targets()[frame][0]._replace(measured=False),
        scripted_targets()[frame][1],
    ]
    bench.run(0.5)
    assert [guard.phase.value for guard in bench.teleop.guards.values()] == ["idle", "engaged"]


def test_a_brake_is_announced_once_and_every_command_ends_at_rest():
    bench = moving()
    commands = bench.tick()
    assert all(
        c.is_news and c.brake.remaining < 0.35 and not any(c.brake.after(0.35)[1]) for c in commands
    )
    bench.deadman = False
    news = [c.is_news for _ in range(50) for c in bench.tick() if c.group.name == "right"]
    assert news[0] and len(news) > 2 and not any(news[1:])


def test_after_lag_the_brake_ends_at_the_measured_pose():
    bench = moving()
    bench.obeys, joints = False, bench.robot.arms["right"].joints
    sent = [c for _ in range(200) for c in bench.tick() if c.group.name == "right"]
    assert "lags its command" in bench.teleop.guards["right"].reason and len(sent) < 150
    np.testing.assert_allclose(sent[-1].positions, bench.q[joints], atol=1e-9)


def test_a_bad_target_stops_the_arm_and_is_named():
    bench = moving()
    with pytest.raises(HumanikError, match="NaN"):
        bench.teleop.on_target(
            "left", bench.now, 0.0, scripted_targets()[0][0]._replace(swivel=np.nan)
        )
    assert np.isfinite(bench.run(0.5)).all() and bench.teleop.guards["left"].phase.value == "idle"


def test_a_stalled_tick_stops_everything():
    bench = moving()
    bench.now += 0.5
    bench.tick()
    assert "engaged" not in bench.phases()


def test_a_fault_keeps_the_grip_and_a_loose_trigger_does_not_drop_it():
    bench = moving("panda")
    for bench.trigger in np.linspace(0, 1, 20):
        bench.tick()
    assert bench.grips[-1] == pytest.approx(0.0)
    bench.silent, bench.trigger, bench.grips = {"target"}, 1.0, []
    bench.run(0.2)
    bench.silent, bench.trigger = set(), 0.0
    bench.run(0.5)
    bench.press().run(0.5)
    assert bench.phases() == {"engaged"} and not bench.grips
    for bench.trigger in (0.5, 1.0, 0.5, 0.0):
        bench.tick()
    assert bench.grips == pytest.approx([0.02, 0.04])


EVENTS = [*FAULTS.values(), *[lambda bench: setattr(bench, "deadman", True)] * 6, *[None] * 5]


@settings(max_examples=40)
@given(
    st.sampled_from(["g1_waist", "panda"]),
    st.lists(st.tuples(st.sampled_from(EVENTS), st.integers(1, 60)), min_size=10, max_size=25),
)
def test_no_sequence_of_events_moves_the_robot_without_the_deadman(name, events):
    bench = Bench(name)
    operator, tick, path, held = bench.operator, bench.tick, [], []

    def watched():
        commands = tick()
        path.append(bench.q.copy())
        held.append(bench.deadman and "joy" not in bench.silent)
        assert any(held[-9:]) or "engaged" not in bench.phases()
        assert any(held[-45:]) or not commands
        return commands

    bench.tick = watched
    bench.press()
    for event, ticks in events:
        if event:
            event(bench)
        else:
            bench.operator, bench.silent, bench.delays, bench.teleop.rival = operator, set(), {}, ""
            bench.press()
        bench.run(ticks * PERIOD)
    assert_within_limits(bench, np.array(path))


def test_the_arms_keep_off_the_torso_the_head_and_each_other():
    bench, still = Bench("g1"), scripted_targets()[0]
    middle = (still[0].shoulder[:3] + still[1].shoulder[:3]) / 2
    meshes, stops = (
        Meshes(bench.robot),
        [(0, 0, -0.2), (0.35, 0, -0.1), (0.02, 0, 0.2), (0.3, 0, -0.3), (-0.1, 0, -0.4)],
    )

    def operator(frame):
        """Both hands go to each of the stops and back."""
        share, place = np.sin(np.pi * frame / 400) ** 2, middle + stops[frame // 400 % len(stops)]
        return [
            t._replace(
                hand=np.r_[
                    t.hand[:3] + share * (place - t.hand[:3]), t.hand[3:] + 1e-9 * (frame % 2)
                ]
            )
            for t in still
        ]

    bench.operator = operator
    path = bench.press().run(19.94)
    assert bench.phases() == {"engaged"} and not any(meshes.touching(q) for q in path[::2])
    bench.hold(still)
    free = Bench("g1")
    free.hold(still)
    np.testing.assert_allclose(bench.run(3)[-1], free.press().run(4)[-1], atol=0.01)


def test_an_arm_stops_above_its_table():
    bench, still = Bench("panda"), scripted_targets()[0]
    bench.operator = lambda frame: [
        t._replace(hand=moved(t.hand, shift=(0, 0, -0.002 * frame))) for t in still
    ]
    heights = [bench.tip("right", q)[0][2] for q in bench.press().run(4)]
    assert 0 < min(heights) < 0.03
