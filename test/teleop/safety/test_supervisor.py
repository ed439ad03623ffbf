"""The supervisor, on a made-up clock. Many of these are faults that other stacks have had."""

import re
from collections import deque
from functools import partial
from itertools import compress

import numpy as np
import pytest
from people import moved, script, solve
from physics import Meshes
from robots import PERIOD, PRESETS, Bench, alive, scripted_targets

from humanik_ros import HumanikError
from humanik_ros.body.targets import arm_targets, motion_targets
from humanik_ros.teleop.thresholds import Thresholds

LIMITS = Thresholds()


def assert_within_limits(bench, path):
    lower, upper = bench.robot.description.limits
    assert np.isfinite(path).all() and (path >= lower).all() and (path <= upper).all()
    speeds = bench.robot.description.speeds.clip(max=LIMITS.max_velocity)
    for order, most in enumerate((speeds, LIMITS.max_acceleration, LIMITS.max_jerk), start=1):
        assert (np.abs(np.diff(path, order, axis=0)) / PERIOD**order <= most * 1.001).all()


def moving(name="g1", **options):
    bench = Bench(name, **options).press()
    bench.run(2.45)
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
    # A clutched arm stops when the script goes on to turn round with that arm still.
    seconds = 30 if bench.robot.config.mapping == "body" else 12
    path = np.vstack([[bench.robot.ready] * 3, bench.q.copy(), bench.run(seconds)])
    assert bench.phases() == {"engaged"}
    assert_within_limits(bench, path)
    for group in bench.robot.groups.values():
        assert np.ptp(path[:, group.joints], axis=0).max() > 0.1


@pytest.mark.parametrize("rate", [60, 90, 144, 400])
def test_ticks_that_answer_each_target_at_once_keep_the_limits_and_the_path(rate):
    expected, bench = Bench("g1").press().run(6), Bench("g1").press()
    start, session = bench.now, bench.session
    # The timer fills any gap of more than a period between two targets.
    targets = np.arange(1, 6 * rate) / rate
    times = np.unique(np.r_[targets, targets[:-1] + PERIOD * (rate < 100)])
    motion, path = solve(*script(7, rate)), []
    for time in times:
        now = start + time
        session.joints.note(now, now + 9000, bench.robot.description.joint_names, bench.q.tolist())
        body = motion[int((time + bench.frame * PERIOD) * rate + 1e-6)]
        for side, target in zip(bench.robot.arms, arm_targets(body), strict=True):
            session.on_target(side, now, now + 9000, target)
            session.on_joy(side, now, now + 9000, [0, 1], [])
        for command in session.tick(now).commands:
            bench.q[command.group.joints] = command.positions
        path.append(bench.q.copy())
    assert bench.phases() == {"engaged"}
    jacobian = np.array(path)
    for order, most in enumerate(
        (LIMITS.max_velocity, LIMITS.max_acceleration, LIMITS.max_jerk), 1
    ):
        jacobian = order * np.diff(jacobian, axis=0) / (times[order:] - times[:-order])[:, None]
        assert np.abs(jacobian[10:]).max() <= most * 1.001
    apart = np.abs(path - expected[(times / PERIOD).round().astype(int).clip(1, 600) - 1])
    assert np.percentile(apart.max(axis=1), 90) < 0.05


def test_a_late_tick_never_takes_a_longer_step():
    bench = moving()
    for late in (0.004, 0.009, 0.03):
        bench.now += late
        bench.tick()
        assert bench.result.seconds <= PERIOD and bench.phases() == {"engaged"}


def test_the_advice_names_all_that_is_missing_at_once():
    bench = Bench("g1")
    bench.silent = {"target", "joy", "joints"}
    bench.session.joints.note(bench.now, 0.0, ["joint_1"], [0.0])
    bench.tick()
    joints, *others = bench.session.advice(bench.now, "no poses on head_pose")
    assert "no message has all of left_shoulder_pitch_joint, " in joints
    assert others == [
        "no poses on head_pose",
        *(f"no deadman: {side}_joy is not arriving" for side in ("left", "right")),
    ]
    bench.silent = set()
    assert bench.press().session.advice(bench.now, "old news") == []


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
    assert "joint_states" in bench.reason("left")
    bench.silent = set()
    assert not any(bench.tick() for _ in range(100))


def test_a_robot_outside_its_urdf_is_refused():
    bench = Bench("g1")
    bench.q *= 180 / np.pi
    assert bench.press().phases() == {"idle"}
    assert "outside the URDF's limits" in bench.reason("left")


def test_a_wrong_deadman_index_is_named():
    session = Bench("g1").session
    session.on_joy("left", 1.0, 1.0, [1], [])
    assert "left_joy has no button 1 for the deadman" in session.advice(1.0)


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
    "a calibration": lambda bench: altered(
        bench, lambda t: t._replace(inhibit_reason="a calibration")
    ),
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
    "somebody else": lambda bench: setattr(bench, "inhibit_reason", "somebody else"),
}


STALE = [reason for reason in FAULTS if re.search("arriving|have stopped|grown|frozen", reason)]


def mend(bench, operator):
    bench.operator, bench.silent, bench.delays, bench.inhibit_reason = operator, set(), {}, ""


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_brakes_within_100_ms_and_only_a_new_press_resumes(reason):
    bench = moving()
    operator, before = bench.operator, bench.run(0.03)
    assert np.abs(before[-1] - before[-2]).max() > 0.002
    FAULTS[reason](bench)
    path = bench.run(0.1)
    assert "engaged" not in bench.phases() and reason in bench.reason()

    path = np.vstack([path, bench.run(0.55 if reason in STALE else PERIOD)])
    mend(bench, operator)
    path = np.vstack([path, bench.run(0.3)])
    assert_within_limits(bench, path)
    assert np.abs(path[-1] - path[0]).max() < 0.4
    assert not any(bench.tick() for _ in range(200))
    assert bench.press().phases() == {"engaged"}


@pytest.mark.parametrize("reason", STALE)
def test_stale_data_that_is_back_within_half_a_second_resumes_by_itself(reason):
    bench = moving()
    operator = bench.operator
    FAULTS[reason](bench)
    path = bench.run(0.45)
    assert bench.phases() == {"paused"} and not np.ptp(path[-5:], axis=0).any()
    mend(bench, operator)
    assert_within_limits(bench, np.vstack([path, bench.run(2)]))
    assert bench.phases() == {"engaged"}


def test_a_release_during_a_pause_is_final():
    bench = moving()
    bench.silent = {"target"}
    bench.run(0.3)
    bench.deadman = False
    bench.tick()
    bench.silent = set()
    assert not any(bench.tick() for _ in range(100)) and bench.phases() == {"idle"}


@pytest.mark.parametrize("stamping", ["at the source", "on arrival"])
@pytest.mark.parametrize("backlog", ["delivered", "dropped"])
@pytest.mark.parametrize(("rate", "jitter"), [(20, 0.02), (30, 0.015), (72, 0.003)])
def test_wifi_that_jitters_and_stalls_needs_no_new_press(rate, jitter, backlog, stamping):
    random, bench = np.random.default_rng(rate), Bench("g1")
    times, poses = script(17, rate)
    arrivals = np.maximum.accumulate(times + 0.03 + random.uniform(-jitter, jitter, len(times)))
    is_kept = np.ones(len(times), bool)
    for start in np.arange(2, 17, 1.3):
        end = start + random.uniform(0.08, 0.25)
        is_stalled = (start < arrivals) & (arrivals < end)
        arrivals[is_stalled], is_kept[is_stalled] = end, backlog == "delivered"
    arrivals += 1e-4 * np.arange(len(times)) / rate
    stamps = times if stamping == "at the source" else arrivals
    targets = motion_targets(solve(times, poses), poses)
    queue = deque(compress(zip(bench.now + arrivals, 9000 + stamps, targets, strict=True), is_kept))

    bench.silent, phases = {"target", "joy"}, []
    while queue:
        while queue and queue[0][0] <= bench.now:
            _, stamp, pair = queue.popleft()
            for side, target in zip(("left", "right"), pair, strict=True):
                bench.session.on_target(side, bench.now, stamp, target)
                bench.session.on_joy(side, bench.now, stamp, [0, stamp > 9000.6], [])
        bench.tick()
        phases.append(bench.phases())
        assert len(phases) < 100 or phases[-1] <= {"engaged", "paused"}, bench.reason()
    assert phases.count({"engaged"}) > 0.7 * len(phases)


def test_a_press_during_the_brake_engages_once_that_has_ended():
    bench = moving().press(after=0.03)
    assert bench.session.groups["right"].phase.value == "braking"
    assert_within_limits(bench, bench.run(1))
    assert bench.phases() == {"engaged"}


def test_a_link_that_comes_back_seconds_behind_is_refused():
    bench = moving()
    bench.silent = {"target"}
    bench.run(2)
    bench.silent, bench.delays = set(), {"target": 1.9}
    assert bench.press().phases() == {"idle"} and "delay" in bench.reason("left")


def test_one_hands_fault_leaves_the_other_arm_engaged():
    bench = moving()
    bench.operator = lambda frame: [
        scripted_targets()[frame][0]._replace(measured=False),
        scripted_targets()[frame][1],
    ]
    bench.run(0.5)
    assert [guard.phase.value for guard in bench.session.groups.values()] == ["idle", "engaged"]


def test_a_brake_is_announced_once_and_every_command_ends_at_rest():
    bench = moving()
    for command in bench.tick():
        assert command.is_news and len(command.brake(0.04)[0]) < 9
        assert not any(command.brake(spacing)[1][-1, 1].any() for spacing in (0.0, 0.04))
    bench.deadman = False
    news = [c.is_news for _ in range(50) for c in bench.tick() if c.group.name == "right"]
    assert news[0] and len(news) > 2 and not any(news[1:])


def test_a_blocked_arm_stops_and_its_next_press_starts_from_where_it_is():
    bench = moving()
    bench.obeys, joints = False, bench.robot.arms["right"].joints
    sent = [c for _ in range(200) for c in bench.tick() if c.group.name == "right"]
    assert "lags its command" in bench.reason() and len(sent) < 100
    first = next(c for c in bench.press().result.commands if c.group.name == "right")
    np.testing.assert_allclose(first.positions, bench.q[joints], atol=1e-3)


def publishers_defaults(bench):
    lower, upper = bench.robot.description.limits
    return np.where((lower > 0) | (upper < 0), (lower + upper) / 2, 0.0)


@pytest.mark.parametrize("messages", [1, 30])
def test_wrong_joint_states_never_lead_a_brake_anywhere(messages):
    clean, bench = moving("panda"), moving("panda")
    clean.deadman = bench.deadman = False
    bench.report = lambda q: publishers_defaults(bench)
    bench.run(messages * PERIOD)
    bench.report = lambda q: q
    np.testing.assert_array_equal(bench.run(1)[-1], clean.run(1)[-1])


def test_one_wrong_joint_state_neither_stops_an_arm_nor_is_started_from():
    bench = Bench("panda")
    bench.report = lambda q: publishers_defaults(bench) if bench.frame in (31, 200) else q
    path = np.vstack([[bench.robot.ready] * 3, bench.press().q.copy(), bench.run(3)])
    assert bench.phases() == {"engaged"}
    assert_within_limits(bench, path)


def test_joint_state_publishers_defaults_are_refused():
    bench = Bench("panda")
    bench.report, bench.has_velocities = lambda q: publishers_defaults(bench), False
    assert bench.press().phases() == {"idle"} and "joint_state_publisher" in bench.reason()


def test_a_robot_that_is_moving_by_itself_is_not_taken_over():
    bench = Bench("panda")
    bench.report = lambda q: (
        q + 0.2 * np.sin(bench.frame / 10) * np.eye(len(q))[0] * np.cos(bench.frame)
    )
    bench.press().run(1)
    assert bench.phases() == {"idle"} and "panda_joint1 is moving" in bench.reason()


def test_a_continuous_joint_that_is_reported_wrapped_goes_on_through_pi():
    paths = []
    for report in (lambda q: q, lambda q: np.angle(np.exp(1j * q))):
        bench = Bench("endless_arm")
        bench.report = report
        paths.append(np.vstack([bench.press().run(4), bench.press(after=0.6).run(6)]))
        assert bench.phases() == {"engaged"}
    assert paths[0][:, 6].min() < np.pi < paths[0][:, 6].max()
    np.testing.assert_allclose(*paths, atol=1e-9)


def test_a_joint_that_is_never_reported_is_not_taken_for_zero(tmp_path):
    (tmp_path / "g1.yaml").write_text("like: g1\nunreported: {waist_roll_joint: 0.4}")
    for name in ("g1", str(tmp_path / "g1.yaml")):
        bench = Bench(name)
        joint = bench.names.index("waist_roll_joint")
        bench.names, bench.report = np.delete(bench.names, joint), partial(np.delete, obj=joint)
        if name == "g1":
            assert bench.press().phases() == {"idle"}
            assert "does not report waist_roll_joint" in bench.reason()
    assert bench.press().phases() == {"engaged"} and bench.session.joints.positions()[joint] == 0.4


@pytest.mark.parametrize("output", ["position", "arm_sdk"])
def test_an_arm_that_sags_does_not_sink_further_at_each_press(output):
    bench = Bench("g1", output=output)
    bench.hold(scripted_targets()[0])
    bench.report, bench.only = lambda q: q + 0.04, "right"
    settled = bench.press().run(4)[-1]
    for _ in range(5):
        np.testing.assert_allclose(bench.press().q, settled, atol=1e-3)


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_press_that_waited_out_an_outage_does_not_engage(is_stamped):
    bench = Bench("g1")
    bench.run(0.5)
    backlog = [(9000 + bench.now + 0.01 * count, count >= 60) for count in range(1, 300)]
    bench.silent = {"joy"}
    bench.run(11)
    for count, (stamp, is_down) in enumerate(backlog):
        bench.session.on_joy("right", bench.now, stamp * is_stamped, [0, is_down], [])
        # Without stamps, only the burst shows that the messages are old.
        assert (count % 20 and not is_stamped) or not bench.tick()


def test_one_old_message_is_no_new_clock_but_a_source_that_starts_again_is():
    bench = Bench("g1")
    bench.run(0.5)
    bench.delays["joy"] = 11.0
    assert bench.press().phases() == {"idle"}
    assert bench.press(after=1.2).phases() == {"engaged"}


def test_a_bad_target_stops_the_arm_and_is_named():
    bench = moving()
    with pytest.raises(HumanikError, match="NaN"):
        bench.session.on_target(
            "left", bench.now, 0.0, scripted_targets()[0][0]._replace(swivel=np.nan)
        )
    assert np.isfinite(bench.run(0.5)).all() and bench.session.groups["left"].phase.value == "idle"


@pytest.mark.parametrize("output", ["position", "trajectory", "arm_sdk"])
def test_after_the_retargeter_was_paused_no_old_brake_is_played(output):
    bench = moving(output=output)
    bench.deadman = False
    bench.stall(3)
    assert not any(bench.tick() for _ in range(100)) and bench.phases() == {"idle"}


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
            t._replace(hand=np.r_[t.hand[:3] + share * (place - t.hand[:3]), t.hand[3:]])
            for t in (alive(t, frame) for t in still)
        ]

    bench.operator = operator
    path = bench.press().run(19.94)
    assert bench.phases() == {"engaged"} and not any(meshes.touching(q) for q in path[::2])
    bench.hold(still)
    free = Bench("g1")
    free.hold(still)
    np.testing.assert_allclose(bench.run(4)[-1], free.press().run(4)[-1], atol=0.1)


def test_an_arm_stops_above_its_table():
    bench, still = Bench("panda"), scripted_targets()[0]
    bench.operator = lambda frame: [
        t._replace(hand=moved(t.hand, shift=(0, 0, -0.0015 * frame)))
        for t in (alive(t, frame) for t in still)
    ]
    heights = [bench.tip("right", q)[0][2] for q in bench.press().run(4)]
    assert 0 < min(heights) < 0.03


@pytest.mark.parametrize("output", ["position", "arm_sdk"])
def test_an_arm_that_starts_against_its_hip_can_leave(output):
    free, bench = Bench("g1", output=output), Bench("g1", output=output)
    meshes, joints = Meshes(bench.robot), bench.robot.arms["right"].joints
    for roll in np.arange(-0.35, 0.3, 0.01):
        bench.q[joints] = [0.2, roll, 0, 1.15, 0, 0, 0]
        if meshes.touching(bench.q):
            break
    assert meshes.touching(bench.q)
    for each in (free, bench):
        each.hold(scripted_targets()[0])
        each.press().run(6)
    np.testing.assert_allclose(bench.tip("right")[0], free.tip("right")[0], atol=0.002)


def test_a_ticks_result_never_changes_afterwards():
    bench, results = moving(), []
    for tick in range(90):
        bench.deadman = tick >= 60
        bench.tick()
        bench.q += 1e-3
        results.append((bench.result.motion, bench.result.motion.copy()))
    np.testing.assert_array_equal(*zip(*results, strict=True))
