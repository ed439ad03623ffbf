import numpy as np
import pytest
from people import SKELETON, moved, script, solve, turned
from robots import PERIOD, Bench, scripted_targets

from humanik_ros.body.targets import arm_targets
from humanik_ros.geometry.poses import to_matrix

READY = script(1)[1][0]


def right_hand_travel(poses):
    """Metres that the G1's right hand strays while the tracker follows `poses`, after settling."""
    poses = np.vstack([np.tile(poses[0], (400, 1, 1)), poses])
    poses[..., :3] += np.random.default_rng(0).normal(0, 2e-4, (len(poses), 3, 3))
    targets, bench = (
        [arm_targets(body) for body in solve(np.arange(len(poses)) * PERIOD, poses)],
        Bench("g1"),
    )
    bench.operator = targets.__getitem__
    path = bench.press().run((len(poses) - 10) * PERIOD)[380:]
    assert bench.phases() == {"engaged"}
    places = np.array([bench.tip("right", q)[0][:3] for q in path])
    return np.linalg.norm(places - places[0], axis=1).max()


def there_and_back(frames=400):
    return np.sin(np.linspace(0, np.pi, frames)) ** 2


@pytest.mark.parametrize("degrees", [90, -90])
def test_turning_the_head_leaves_the_hand_alone(degrees):
    poses = np.array(
        [[turned(READY[0], "z", degrees * share), *READY[1:]] for share in there_and_back()]
    )
    assert right_hand_travel(poses) < 0.005


def test_the_other_hands_full_reach_leaves_the_hand_alone():
    poses = np.tile(READY, (400, 1, 1))
    poses[:, 1, :3] += there_and_back()[:, None] * [0.3, 0.1, 0.4]
    assert right_hand_travel(poses) < 0.005


def test_walking_with_steady_hands_leaves_the_hand_alone():
    times, poses = script(2.4, rate=100, start=22.2)
    assert poses[-1, 0, 0] - poses[0, 0, 0] > 0.9 and len(times) > 200
    assert right_hand_travel(poses) < 0.03


@pytest.mark.parametrize("name", ["g1", "talos"])
def test_a_humanoids_elbow_and_hand_follow_the_operators(name):
    bench = Bench(name)
    for frame, asked in ((350, 0.9), (1000, 1.4)):
        targets = [target._replace(swivel=asked) for target in scripted_targets()[frame]]
        target = targets[1]
        bench.hold(targets)
        bench.run(0.5)
        bench.press().run(7)
        pose, swivel = bench.tip("right")
        reach = (
            (target.hand[:3] - target.shoulder[:3])
            @ to_matrix(target.shoulder)[:3, :3]
            / target.length
        )
        arm = bench.robot.arms["right"]
        shoulder = arm.landmarks(bench.robot.ready[arm.joints])[0]
        np.testing.assert_allclose(
            pose[:3] - shoulder, 0.95 * reach * {"g1": 0.369, "talos": 0.539}[name], atol=0.002
        )
        assert swivel == pytest.approx(target.swivel, abs=0.01)


def test_a_change_of_the_operators_size_waits_for_the_next_press():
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
    bench.operator = lambda frame: at((frame - first) * PERIOD / seconds)
    bench.run(seconds)
    bench.hold(at(1.0))
    bench.run(1.5)
    return at(1.0)


def test_a_clutched_arm_adds_the_operators_changes_in_the_operators_own_directions():
    bench = Bench("panda")
    facing_left = [
        t._replace(
            **{n: moved(getattr(t, n), np.pi / 2) for n in ("hand", "head")},
            shoulder=moved(np.r_[t.shoulder[:3], 0, 0, 0, 1], np.pi / 2),
        )
        for t in scripted_targets()[0]
    ]
    bench.hold(facing_left)
    before, swivel = bench.tip("right")
    np.testing.assert_allclose(bench.press().run(1)[-1], bench.robot.ready, atol=1e-4)
    glide(bench, facing_left, (0, 0.1, 0.05), swivel=0.3)
    after, turned_swivel = bench.tip("right")
    np.testing.assert_allclose(after - before, [0.1, 0, 0.05, 0, 0, 0, 0], atol=1e-3)
    assert np.sin(turned_swivel - swivel) == pytest.approx(np.sin(0.3), abs=0.01)
    assert bench.robot.arms["right"].landmarks(bench.q[:7])[1, 1] < -0.03


@pytest.mark.parametrize("name", ["panda", "g1", "srs_arm"])
def test_out_of_reach_the_arm_settles_and_comes_back_without_wind_up(name):
    bench, start = Bench(name), scripted_targets()[0]
    side = next(iter(bench.robot.arms))
    bench.hold(start)
    bench.press().run(3)
    far = glide(bench, start, (1.2, 0, 0.3), seconds=3)
    assert np.abs(np.diff(bench.run(1), axis=0)).max() / PERIOD < 0.01
    stretched = bench.tip(side)[0]
    glide(bench, far, (-0.2, 0, -0.05) if name != "g1" else (-1.2, 0, -0.3))
    assert bench.phases() == {"engaged"} and bench.tip(side)[0][0] < stretched[0] - 0.1


def test_the_head_follows_the_operators():
    bench = Bench("talos")
    bench.hold(
        [
            t._replace(head=turned(turned(t.shoulder, "y", 20), "z", -30))
            for t in scripted_targets()[0]
        ]
    )
    bench.press().run(3)
    np.testing.assert_allclose(
        np.degrees(bench.q[bench.robot.groups["head"].joints]), [20, -30], atol=0.1
    )
