"""What holds for any input, whatever the network has learnt."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from people import SKELETON, J, misses, moved, script, scripted_motion, solve, turned
from scipy.spatial.transform import Rotation

from humanik_ros import BodyTracker, HumanikError
from humanik_ros.body.anatomy import IN_USE, LOWER, PARENTS, UPPER

STANDING = script(1)[1][0]
BELOW = [J[f"{side}_{name}"] for side in ("left", "right") for name in ("knee", "ankle", "foot")]


def assert_is_a_body(body):
    assert np.isfinite(body.positions).all() and np.isfinite(body.swivels).all()
    assert (body.joint_angles >= LOWER[IN_USE]).all() and (body.joint_angles <= UPPER[IN_USE]).all()
    bones = np.linalg.norm(body.positions - body.positions[..., PARENTS, :], axis=-1)
    assert np.abs(bones - np.linalg.norm(body.skeleton.offsets, axis=1)).max() < 1e-8


def first_body(head, left, right):
    return BodyTracker(SKELETON).step(0.0, head, left, right)


def test_the_scripted_operator_is_met_exactly():
    motion, poses = scripted_motion(), script()[1]
    millimetres, degrees = misses(motion, poses)
    assert millimetres.max() < 0.01 and degrees.max() < 0.001
    assert not motion.missed.any() and not motion.estimated.any()
    assert motion.positions[..., 2].min() >= 0
    assert_is_a_body(motion)


@settings(max_examples=150)
@given(
    arrays(
        float,
        (3, 3, 7),
        elements=st.floats(allow_nan=False, allow_infinity=False) | st.floats(-2, 2),
        fill=st.nothing(),
    ),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3),
    st.sampled_from([SKELETON, None]),
)
def test_any_finite_input_gives_a_body_within_its_limits(poses, times, skeleton):
    tracker = BodyTracker(skeleton)
    for time, frame in zip(sorted(times), poses, strict=True):
        assert_is_a_body(tracker.step(time, *frame))


def test_whatever_is_not_met_is_flagged():
    random = np.random.default_rng(0)
    poses = STANDING + random.normal(size=(1500, 3, 7)) * [0.2, 0.2, 0.2, 0.5, 0.5, 0.5, 0.5]
    motion = solve(np.arange(1500) / 60, poses)
    millimetres, degrees = misses(motion, poses)
    assert 0.1 < motion.missed[:, 1:].mean() < 0.9
    assert motion.missed[(millimetres > 0.1) | (degrees > 0.01)].all()
    assert not motion.missed[(millimetres < 0.09) & (degrees < 0.009)].any()
    assert_is_a_body(motion)


@pytest.mark.parametrize(
    ("yaw", "shift"), [(0.7, (3, -2, 0)), (-3.0, (0, 0, 0)), (2.0, (5000, 800, 0))]
)
def test_moving_the_input_moves_the_output_and_nothing_else(yaw, shift):
    times, poses = script(8, start=14)
    here, there = solve(times, poses), solve(times, moved(poses, yaw, shift))
    turn = Rotation.from_euler("z", yaw).as_matrix()
    np.testing.assert_allclose(there.positions, here.positions @ turn.T + shift, atol=2e-5)
    np.testing.assert_allclose(there.joint_angles, here.joint_angles, atol=2e-4)


@pytest.mark.parametrize("skeleton", [SKELETON, None])
def test_step_and_solve_agree_through_gaps_repeats_and_losses(skeleton):
    random = np.random.default_rng(1)
    times = np.cumsum(
        random.choice([0, 1 / 144, 1 / 60, 1 / 30, 0.3], 1200, p=[0.1, 0.2, 0.4, 0.29, 0.01])
    )
    poses = script(20)[1]
    poses[:5, 1], poses[200:290, 2], poses[400:410, 0], poses[1020:1030, 1] = 0, np.nan, np.nan, 0
    poses[600:660, 1, 0] += np.linspace(0, 0.6, 60)
    poses[800:, :, 1] += 2
    tracker, solved = BodyTracker(skeleton), solve(times, poses, skeleton)
    bodies = [tracker.step(time, *frame) for time, frame in zip(times, poses, strict=True)]
    np.testing.assert_allclose([body.positions for body in bodies], solved.positions, atol=2e-4)
    np.testing.assert_array_equal([body.estimated for body in bodies], solved.estimated)


def test_a_recording_in_pieces_gives_what_it_gives_whole():
    times, poses = script(10)
    times[[1, 200, 201, 430]] = times[[0, 199, 199, 429]]
    tracker, cuts = BodyTracker(), [0, 1, 2, 200, 201, 431, 600]
    pieces = [tracker.steps(times[a:b], *poses[a:b].swapaxes(0, 1)) for a, b in pairwise(cuts)]
    np.testing.assert_allclose(
        np.concatenate([piece.positions for piece in pieces]),
        solve(times, poses, skeleton=None).positions,
        atol=1e-5,
    )


def test_later_input_never_changes_earlier_output():
    times, poses = script(4)
    changed = poses.copy()
    changed[100:, :, :3] += 0.1
    np.testing.assert_allclose(
        solve(times, changed).positions[:100], solve(times, poses).positions[:100], atol=1e-12
    )


def test_at_a_repeated_time_the_last_pose_wins():
    (times, poses), once, twice = script(0.5), BodyTracker(SKELETON), BodyTracker(SKELETON)
    for time, frame in zip(times, poses, strict=True):
        twice.step(time, *moved(frame, 1.0))
        np.testing.assert_array_equal(
            twice.step(time, *frame).positions, once.step(time, *frame).positions
        )


@pytest.mark.parametrize(
    "lost", [None, np.zeros(7), np.full(7, np.nan), [0.1, np.nan, 1, 0, 0, 0, 1]]
)
def test_a_lost_pose_is_flagged_and_the_rest_stay_exact(lost):
    body = first_body(STANDING[0], lost, STANDING[2])
    assert body.estimated.tolist() == [False, True, False] and not body.missed.any()
    assert misses(body, STANDING)[0][[0, 2]].max() < 0.01
    assert_is_a_body(body)


@pytest.mark.parametrize(
    ("time", "left", "message"),
    [
        (2.0, [np.inf, 0, 0, 0, 0, 0, 1], "left hand pose has an infinite value"),
        (2.0, [0, 0, 1], r"left hand pose must have the shape \(7,\)"),
        (0.5, STANDING[1], "time went backwards"),
        (np.nan, STANDING[1], "time is NaN"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_tracker_as_it_was(time, left, message):
    upset, calm = BodyTracker(SKELETON), BodyTracker(SKELETON)
    for tracker in (upset, calm):
        tracker.step(1.0, *STANDING)
    with pytest.raises(HumanikError, match=message):
        upset.step(time, STANDING[0], left, STANDING[2])
    np.testing.assert_array_equal(
        upset.step(1.1, *STANDING).positions, calm.step(1.1, *STANDING).positions
    )


def test_solve_names_the_bad_frame():
    with pytest.raises(HumanikError, match="frame 2: time went backwards"):
        solve([0, 2, 1], script(1)[1][:3])


def test_the_collar_and_the_spine_go_toward_a_hand_out_of_reach():
    def reaching(forward):
        poses = STANDING.copy()
        poses[1, :3] = forward, 0.17, 1.42
        return first_body(*poses), poses

    (near, _), (far, poses), (beyond, _) = reaching(0.4), reaching(0.64), reaching(1.5)
    assert (
        np.linalg.norm(poses[1, :3] - near.positions[J["left_shoulder"]])
        > SKELETON.limb_lengths[0] + 0.04
    )
    assert misses(far, poses)[0].max() < 0.1
    assert beyond.missed.tolist() == [False, True, False]
    assert beyond.positions[J["left_shoulder"], 0] > near.positions[J["left_shoulder"], 0] + 0.05


def test_the_swivel_moves_to_allow_a_twisted_hand_and_never_jumps():
    twists = np.arange(0, 361.0)
    poses = np.array(
        [[STANDING[0], turned(STANDING[1], "y", twist), STANDING[2]] for twist in twists]
    )
    motion = solve(twists / 60, poses)
    # The forearm alone allows 120 degrees.
    assert not motion.missed[:150].any() and motion.missed[:, 1].any()
    assert motion.swivels[149, 0] > motion.swivels[0, 0] + 0.5
    assert np.abs(np.diff(motion.swivels[:, 0])).max() < 0.2
    assert_is_a_body(motion)


@pytest.mark.parametrize("drop", [0.15, 0.4, 0.7, 1.0, 1.2])
def test_the_floor_holds_however_low_the_head_is(drop):
    times, poses = script(rate=30)
    poses[..., 2] = np.maximum(poses[..., 2] - drop, [0.35, 0.05, 0.05])
    motion = solve(times, poses)
    assert motion.positions[:, BELOW, 2].min() >= 0
    assert misses(motion, poses)[0][:, 0].max() < 1e-6


def test_the_floor_holds_for_wild_poses_too():
    random = np.random.default_rng(3)
    poses = STANDING + random.normal(size=(1000, 3, 7)) * [0.2, 0.2, 0.2, 0.5, 0.5, 0.5, 0.5]
    poses[..., 2] = np.abs(poses[..., 2] + random.uniform(0.4, 1.2, (1000, 1)) - poses[:, :1, 2])
    assert solve(np.arange(1000) / 2, poses).positions[:, BELOW, 2].min() >= 0


def test_a_missing_device_or_weights_file_is_named(tmp_path):
    with pytest.raises(HumanikError, match="cuda:99 was asked for"):
        BodyTracker(SKELETON, device="cuda:99")
    with pytest.raises(HumanikError, match="no weights file"):
        BodyTracker(SKELETON, weights=tmp_path / "none")
    (tmp_path / "junk").write_text("junk")
    with pytest.raises(HumanikError, match="not a readable safetensors file"):
        BodyTracker(SKELETON, weights=tmp_path / "junk").step(0, *STANDING)
