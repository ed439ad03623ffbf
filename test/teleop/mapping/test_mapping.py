"""From the operator's own wrist to the robot's tip."""

import numpy as np
import pytest
from people import SKELETON, moved, script, turned
from robots import PERIOD, Bench, alive, following, scripted_targets
from scipy.spatial.transform import Rotation

READY = script(1)[1][0]


def eased(frames, rest=60):
    """Shares (frames + rest, 1) of a minimum-jerk move, and a rest after it."""
    share = (np.arange(frames + rest)[:, None] / frames).clip(max=1)
    return 10 * share**3 - 15 * share**4 + 6 * share**5


def reaching(shift, frames=100, hands=(2,)):
    poses = np.tile(READY, (len(eased(frames)), 1, 1))
    poses[:, hands, :3] += (eased(frames) * shift)[:, None]
    return poses


def tip_path(name, poses):
    bench = following(name, poses)
    path = bench.run((len(poses) - 1) * PERIOD)
    assert bench.phases() == {"engaged"}
    return bench, path, bench.tips(path)


def lean(poses):
    poses[:, 0, :3] += eased(100) * (0.2, 0.05, -0.04)


def glance(poses):
    poses[:, 0] = [turned(READY[0], "z", 85 * share) for (share,) in eased(100)]


def reach_with_the_other_hand(poses):
    poses[:, 1, :3] += eased(100) * (0.25, 0.1, 0.4)


@pytest.mark.parametrize("name", ["g1", "g1_waist", "panda"])
@pytest.mark.parametrize("move", [lean, glance, reach_with_the_other_hand])
def test_nothing_but_its_own_hand_moves_a_tip(name, move):
    poses = reaching(0)
    move(poses)
    bench = following(name, poses)
    arm, description = bench.robot.arms["right"], bench.robot.description
    last = arm.joints[-1] + 1
    places = np.array(
        [description.frames(q, description.root)[last, :3, 3] for q in bench.run(1.5)]
    )
    assert bench.phases() == {"engaged"}
    assert np.linalg.norm(places - places[0], axis=1).max() < 0.002


@pytest.mark.parametrize("name", ["g1", "talos", "g1_23", "panda", "xarm7", "ur5", "so101"])
def test_a_reach_is_straight_level_prompt_and_ends_at_rest(name):
    shift = np.array([0.1, -0.06, 0.07])
    bench, path, tips = tip_path(name, reaching(shift))
    moves = tips - tips[0]
    scale = moves[-1] @ shift / (shift @ shift) if bench.robot.config.mapping == "body" else 1.0
    assert 0.5 < scale <= 1
    assert np.linalg.norm(moves[-1] - scale * shift) < 0.002
    assert np.linalg.norm(moves - scale * eased(100)[:-1] * shift, axis=1).max() < 0.004
    assert np.degrees(np.ptp(path[-20:], axis=0)).max() < 1
    assert np.linalg.norm(tips[-30:].std(axis=0)) < 0.0004
    if len(bench.robot.arms["right"].joints) > 5:
        first, last = (Rotation.from_quat(bench.tip("right", q)[0][3:]) for q in path[[0, -1]])
        assert np.degrees((first.inv() * last).magnitude()) < 0.5


def test_the_tip_stays_while_a_wrist_rolls_faster_than_the_robots_can():
    poses = reaching(0, frames=40)
    poses = np.vstack([poses, poses[-60:]])
    rolls = Rotation.from_euler("x", -90 * eased(40, rest=120), degrees=True)
    poses[:, 2, 3:] = (rolls * Rotation.from_quat(READY[2, 3:])).as_quat()
    bench, path, tips = tip_path("panda", poses)
    first, last = (Rotation.from_quat(bench.tip("right", q)[0][3:]) for q in path[[0, -1]])
    assert np.linalg.norm(tips - tips[0], axis=1).max() < 0.005
    np.testing.assert_allclose((last * first.inv()).as_rotvec(degrees=True), (-90, 0, 0), atol=1)


@pytest.mark.parametrize("speed", [1.0, 0.2])
def test_a_tip_that_cannot_keep_up_slows_along_its_line(speed):
    shift = np.array([0.05, -0.4, 0.1])
    bench = following(
        "panda", np.vstack([reaching(shift, 50), reaching(shift, 50)[-1:].repeat(300, 0)])
    )
    bench.session.tune(1.0, speed)
    moves = bench.tips(bench.run(3))
    moves -= moves[0]
    assert 0.8 * speed < np.linalg.norm(np.diff(moves, axis=0), axis=1).max() / PERIOD <= speed
    assert np.linalg.norm(np.cross(moves, shift / np.linalg.norm(shift)), axis=1).max() < 0.005


def test_a_box_in_two_hands_stays_rigid():
    poses, middle = reaching(0), READY[1:, :3].mean(axis=0)
    for pose, (share,) in zip(poses, eased(100), strict=True):
        box = moved(READY[1:], shift=-middle)
        pose[1:] = moved(box, 0.3 * share, middle + share * np.array([0.1, 0.05, 0.12]))
    poses[:, 0, :3] += eased(100) * (0.08, 0, -0.01)
    bench, path, rights = tip_path("g1", poses)
    assert np.ptp(np.linalg.norm(rights - bench.tips(path, "left"), axis=1)) < 0.002


def test_the_same_place_gives_the_same_place_after_a_new_press_with_a_lean_and_a_glance():
    poses = np.vstack([reaching(0)] * 3)
    poses[:, 0] = [turned(READY[0], "z", 30 * share) for (share,) in eased(100, 380)]
    poses[:, 0, :3] += eased(100, 380) * (0.1, 0, -0.01)
    bench = following("g1", poses)
    before = bench.tip("right")[0]
    bench.run(1.5)
    bench.press().run(2)
    np.testing.assert_allclose(bench.tip("right")[0], before, atol=0.002)


def test_a_humanoids_hands_come_back_to_its_body_when_the_operator_walks_with_swinging_arms():
    shares = eased(300, rest=250)
    poses = np.array([moved(READY, shift=(2 * share, 0, 0)) for (share,) in shares])
    swing = 0.12 * np.sin(12 * np.pi * (np.arange(len(poses)) / 300).clip(max=1) / 2)
    poses[:, 1:, 0] += (swing * np.sin(np.pi * shares[:, 0]) ** 0.5)[:, None] * (1, -1)
    tips = tip_path("g1", poses)[2]
    assert np.linalg.norm(tips[-1] - tips[0]) < 0.03


@pytest.mark.parametrize("name", ["g1", "talos"])
def test_a_humanoids_elbow_follows_the_operators(name):
    bench = Bench(name)
    bench.hold(scripted_targets()[0])
    bench.press().run(3)
    before = bench.tip("right")[0]
    for asked in (0.9, 1.3):
        bench.hold([target._replace(swivel=asked) for target in scripted_targets()[0]])
        bench.run(4)
        assert bench.tip("right")[1] == pytest.approx(asked, abs=0.02)
        np.testing.assert_allclose(bench.tip("right")[0], before, atol=1e-3)


def test_a_change_of_the_operators_size_moves_nothing():
    bench = Bench("g1")
    bench.hold(scripted_targets()[0])
    before = bench.press().run(3)[-1]
    bench.hold([t._replace(length=1.2 * SKELETON.limb_lengths[0]) for t in scripted_targets()[0]])
    np.testing.assert_allclose(bench.run(1)[-1], before, atol=1e-4)


def glide(bench, start, shift, swivel=0.0, seconds=1.5):
    """Move the operator's hands from `start` by `shift`, then hold them. Return where they are."""

    def at(share):
        return [
            t._replace(
                hand=moved(t.hand, shift=share * np.array(shift)), swivel=t.swivel + share * swivel
            )
            for t in start
        ]

    first = bench.frame
    bench.operator = lambda frame: [alive(t, frame) for t in at((frame - first) * PERIOD / seconds)]
    bench.run(seconds)
    bench.hold(at(1.0))
    bench.run(1.5)
    return at(1.0)


def test_a_clutched_arm_adds_the_operators_changes_in_the_operators_own_directions():
    bench = Bench("panda")
    facing_left = [
        t._replace(**{n: moved(getattr(t, n), np.pi / 2) for n in ("hand", "head", "shoulder")})
        for t in scripted_targets()[0]
    ]
    bench.hold(facing_left)
    before = bench.tip("right")[0]
    np.testing.assert_allclose(bench.press().run(1)[-1], bench.robot.ready, atol=1e-4)
    glide(bench, facing_left, (0, 0.1, 0.05), swivel=0.3)
    np.testing.assert_allclose(
        bench.tip("right")[0] - before, [0.1, 0, 0.05, 0, 0, 0, 0], atol=1e-3
    )
    assert bench.robot.arms["right"].landmarks(bench.q[:7])[1, 1] < -0.01


@pytest.mark.parametrize("name", ["g1", "panda"])
def test_a_new_scale_moves_nothing_and_holds_from_then_on(name):
    bench, start = Bench(name), scripted_targets()[0]
    bench.hold(start)
    bench.press().run(3)
    places = [bench.tip("right")[0][:3]]
    for scale in (1.0, 0.25):
        bench.session.tune(scale, 1.0)
        assert np.ptp(bench.run(0.5), axis=0).max() < 1e-3
        start = glide(bench, start, (0.05, 0, 0.05))
        places.append(bench.tip("right")[0][:3])
    full, quarter = np.diff(places, axis=0)
    np.testing.assert_allclose(quarter, full / 4, atol=3e-4)


@pytest.mark.parametrize("name", ["panda", "g1", "srs_arm"])
def test_out_of_reach_the_arm_settles_level_and_comes_back_without_wind_up(name):
    bench, start = Bench(name), scripted_targets()[0]
    side = next(iter(bench.robot.arms))
    bench.hold(start)
    bench.press().run(3)
    level = Rotation.from_quat(bench.tip(side)[0][3:])
    far = glide(bench, start, (0.55, 0, 0.4), seconds=3)
    assert np.abs(np.diff(bench.run(2)[100:], axis=0)).max() / PERIOD < 0.01
    stretched = bench.tip(side)[0]
    assert np.degrees((Rotation.from_quat(stretched[3:]) * level.inv()).magnitude()) < 5
    glide(bench, far, (-0.2, 0, -0.05) if name != "g1" else (-0.55, 0, -0.4))
    assert bench.phases() == {"engaged"} and bench.tip(side)[0][0] < stretched[0] - 0.08


def test_the_head_follows_the_operators():
    bench = Bench("talos")
    bench.hold(
        [
            t._replace(head=np.r_[t.head[:3], turned(turned(t.shoulder, "y", 20), "z", -30)[3:]])
            for t in scripted_targets()[0]
        ]
    )
    bench.press().run(3)
    np.testing.assert_allclose(
        np.degrees(bench.q[bench.robot.groups["head"].joints]), [20, -30], atol=0.1
    )


def test_an_arm_that_is_stuck_behind_a_limit_waits_for_a_press_and_then_frees_itself_gently():
    free, bench = Bench("g1"), Bench("g1")
    free.hold(scripted_targets()[0])
    bench.hold(scripted_targets()[0])
    expected, arm = free.press().run(3)[-1], bench.robot.arms["right"]
    bench.q[arm.joints] = [-0.9, -0.7, 0.5, -1.0, 0.1, -1.2, -0.55]
    bench.press().run(8)
    assert np.abs(bench.q - expected).max() > 1 and np.ptp(bench.run(1), axis=0).max() < 0.01
    assert "if it is stuck, press again" in bench.session.advice(bench.now)[0]
    path = bench.press().run(10)
    assert np.abs(np.diff(path, axis=0)).max() / PERIOD < 0.75
    np.testing.assert_allclose(bench.tip("right")[0], free.tip("right")[0], atol=1e-3)


@pytest.mark.parametrize("name", ["g1", "panda"])
@pytest.mark.parametrize(("lean", "early"), [(0.1, 15), (0.12, 0), (0.12, -10)])
def test_reaching_with_both_hands_and_a_lean_is_followed_and_never_creeps(name, lean, early):
    cycle = np.vstack([eased(150, 40), 1 - eased(150, 40)])
    heads = np.vstack([cycle[:190], np.roll(cycle, -early, axis=0)[190:]])
    poses = np.tile(READY, (len(cycle), 1, 1))
    poses[:, 1:, 0] += 0.12 * cycle
    poses[:, 0] = [turned(READY[0], "y", 9 * share) for (share,) in heads]
    poses[:, 0, :1] += lean * heads
    tips = tip_path(name, np.vstack([poses] * 3))[2]
    assert np.ptp(tips[:380, 0]) > 0.12 * (0.55 if name == "g1" else 0.98)
    assert np.linalg.norm(tips[-1] - tips[0]) < 0.002


def test_a_humanoids_fine_work_at_a_small_scale_goes_on_after_a_new_press():
    bench, start = Bench("g1"), scripted_targets()[0]
    bench.hold(start)
    bench.press().run(3)
    bench.session.tune(0.3, 1.0)
    glide(bench, start, (0.1, 0, 0))
    tips = bench.tips(np.vstack([bench.q.copy(), bench.press().run(2)]))
    assert bench.phases() == {"engaged"} and np.ptp(tips, axis=0).max() < 1e-3
