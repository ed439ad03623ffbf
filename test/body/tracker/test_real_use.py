"""What a stranger in a headset needs."""

import numpy as np
import pytest
from people import (
    SKELETON,
    J,
    calibration_take,
    headset_recording,
    misses,
    moved,
    script,
    scripted_motion,
    solve,
    turned,
)

from humanik_ros import BodyTracker, HumanikError
from humanik_ros.geometry.poses import to_poses
from humanik_ros.learning.metrics import swivel_errors

EXTRAS = ("left_elbow", "pelvis", "right_ankle")


def distance(first, second):
    return np.linalg.norm(first - second, axis=-1)


@pytest.mark.parametrize("rate", [30, 90, 144])
def test_the_frame_rate_hardly_matters(rate):
    step = rate // 6
    apart = distance(solve(*script(rate=rate)).positions[::step], scripted_motion().positions[::10])
    assert apart.mean() < 0.01


def hanging(slack):
    poses = calibration_take(np.zeros(1))[0]
    for hand, side in ((1, 1), (2, -1)):
        wrist = SKELETON.rest_positions[J["left_shoulder"]] * [1, side, 1] - [
            0,
            0,
            SKELETON.limb_lengths[0] - slack,
        ]
        poses[hand] = turned(np.r_[wrist, 0, 0, 0, 1], "x", -90 * side)
    return poses


@pytest.mark.parametrize(
    "pose",
    [script(1)[1][0], calibration_take(np.zeros(1))[0], *map(hanging, (0, 0.005, 0.015, 0.025))],
)
def test_ten_minutes_of_standing_still_neither_drift_nor_shake(pose):
    poses = np.tile(pose, (18000, 1, 1))
    poses[..., :3] += np.random.default_rng(0).normal(0, 2e-4, (18000, 3, 3))
    positions = solve(np.arange(18000) / 30, poses).positions[150:]
    assert np.linalg.norm(positions.std(axis=0), axis=1).max() < 1e-3
    assert distance(positions[:900].mean(axis=0), positions[-900:].mean(axis=0)).max() < 3e-4


@pytest.mark.parametrize("name", ["boxrr_beatsaber23", "liebers_hand22", "who_is_alyx"])
def test_real_headsets_give_an_upright_body_on_the_floor(mocap, name):
    times, poses = headset_recording(mocap / "vr" / f"{name}.csv")
    motion, settled = solve(times, poses, skeleton=None), times > 2
    positions, chest = motion.positions[settled], motion.rotations[settled, J["spine3"]]
    assert chest[:, 2, 2].mean() > 0.9 and positions[:, J["pelvis"], 2].min() > 0.6
    toes = positions[:, [J["left_foot"], J["right_foot"]], 2].min(axis=1)
    assert toes.min() >= 0 and np.median(toes) < 0.04
    elbows = (
        positions[:, [J["left_elbow"], J["right_elbow"]]] - positions[:, [J["spine3"]]]
    ) @ chest
    assert np.linalg.norm(elbows / [0.1, 0.14, 0.25], axis=-1).min() > 1
    unbroken = distance(poses[settled, :, :3][1:], poses[settled, :, :3][:-1]).max(axis=1) < 0.3
    assert np.abs(np.diff(motion.swivels[settled, :2], axis=0))[unbroken].max() < np.pi / 3


def test_a_lost_hand_goes_on_and_returns_without_a_jump():
    times, poses = script(8)
    given = poses.copy()
    given[150:240, 2] = np.nan
    motion = solve(times, given)
    flagged = np.flatnonzero(motion.estimated[:, 2])
    assert flagged[0] == 150 and 240 < flagged[-1] < 240 + 0.3 * 60
    assert distance(motion.positions[1:], motion.positions[:-1]).max() < 0.05
    assert misses(motion, poses)[0][flagged[-1] + 1 :].max() < 0.01


@pytest.mark.parametrize(
    ("yaw", "shift", "gap"), [(2.0, (0, 0, 0), 0), (0.3, (2, 1, 0), 0), (1.0, (0.1, 0, 0), 30)]
)
def test_a_recentre_or_a_pause_is_recovered_from_at_once(yaw, shift, gap):
    times, poses = script(6)
    times[120:] += gap
    poses[120:] = moved(poses[120:], yaw, shift)
    afresh = solve(times[120:], poses[120:])
    assert distance(solve(times, poses).positions[120:], afresh.positions).mean(axis=1).max() < 0.03


@pytest.mark.parametrize("height", [1.5, 1.75, 2.0])
def test_the_size_is_estimated_as_the_operator_moves(height):
    times, poses = script()
    poses[..., :3] *= height / 1.75
    motion = solve(times, poses, skeleton=None)
    assert motion.skeleton.height == pytest.approx(height, rel=0.03)
    assert not motion.missed[60:].any()


def test_a_seated_operator_is_not_taken_for_a_child():
    times, poses = script(12)
    poses[..., 2] -= 0.42
    motion = solve(times, poses, skeleton=None)
    assert motion.skeleton.height > 1.6 and not motion.missed.any()
    assert motion.positions[..., 2].min() >= 0 and motion.positions[-1, J["pelvis"], 2] < 0.75


@pytest.fixture(scope="module")
def stranger():
    """Head and hands as scripted, with the elbows, the hips and the feet somewhere else."""
    motion, (times, poses) = scripted_motion(), script(10)
    joints = {n: to_poses(motion.positions[:600, J[n]], motion.rotations[:600, J[n]]) for n in J}
    for name, shift in (
        ("left_elbow", (0, 0.08, 0.04)),
        ("pelvis", (-0.08, 0.03, 0.01)),
        ("right_ankle", (0.2, -0.1, 0.15)),
    ):
        joints[name][:, :3] += shift
    return times, poses, joints


def test_a_measured_elbow_sets_the_swivel(stranger):
    times, poses, joints = stranger
    motion = solve(times, poses, extras={"left_elbow": joints["left_elbow"]})
    wanted = motion.positions.copy()
    wanted[:, J["left_elbow"]] = joints["left_elbow"][:, :3]
    assert swivel_errors(motion.positions, wanted).max() < 0.01
    assert swivel_errors(scripted_motion().positions[:600], wanted).mean() > 5
    assert misses(motion, poses)[0].max() < 0.01


@pytest.mark.parametrize(("name", "within"), [("right_ankle", 1e-5), ("pelvis", 0.02)])
def test_a_measured_foot_or_waist_is_met(stranger, name, within):
    times, poses, joints = stranger
    motion = solve(times, poses, extras={name: joints[name]})
    assert distance(motion.positions[:, J[name]], joints[name][:, :3]).max() < within
    assert misses(motion, poses)[0].max() < 0.1


def test_live_steps_take_extra_trackers_too(stranger):
    times, poses, joints = stranger
    extras = {name: joints[name][:150].copy() for name in EXTRAS}
    for given in extras.values():
        given[[10, 20, 21, *range(40, 70), *range(80, 130)]] = np.nan
    tracker, solved = BodyTracker(SKELETON), solve(times[:150], poses[:150], extras=extras)
    for frame in range(150):
        # A step that is replaced must leave no dropout behind.
        tracker.step(times[frame], *poses[frame])
        body = tracker.step(times[frame], *poses[frame], {n: p[frame] for n, p in extras.items()})
        np.testing.assert_allclose(body.positions, solved.positions[frame], atol=1e-4)
    with pytest.raises(HumanikError, match="tail cannot be measured; left_elbow"):
        tracker.step(9.0, *poses[0], {"tail": None})


def with_dropout(stranger, name, frames):
    """The joints' positions when the tracker `name` is lost in `frames`."""
    times, poses, joints = stranger
    given = joints[name].copy()
    given[frames] = np.nan
    return solve(times, poses, extras={name: given}).positions


@pytest.mark.parametrize("name", EXTRAS)
@pytest.mark.parametrize("frames", [[200], slice(200, 203), slice(1, None, 2)])
def test_an_extra_tracker_that_flickers_goes_unnoticed(stranger, name, frames):
    steady = with_dropout(stranger, name, [])
    assert distance(with_dropout(stranger, name, frames), steady).max() < 0.005


@pytest.mark.parametrize("name", EXTRAS)
@pytest.mark.parametrize(("start", "stop"), [(200, 230), (200, 300), (0, 300), (200, 600)])
def test_an_extra_tracker_fades_out_and_back_in(stranger, name, start, stop):
    steady, without = with_dropout(stranger, name, []), scripted_motion().positions[:600]
    found = with_dropout(stranger, name, slice(start, stop))
    jumps = np.diff(distance(found, steady), axis=0)
    assert np.abs(jumps).max() < 0.12 * distance(steady, without).max()
    second = 60
    np.testing.assert_allclose(found[stop + second :], steady[stop + second :], atol=1e-5)
    gone = slice(start + second, stop)
    np.testing.assert_allclose(found[gone], without[gone], atol=1e-5)


def test_the_swivel_fades_evenly_for_an_elbow_near_the_arms_axis(stranger):
    times, poses, joints = stranger
    middle = (joints["left_shoulder"][:, :3] + joints["left_wrist"][:, :3]) / 2
    elbow = joints["left_elbow"].copy()
    elbow[:, :3] = middle + np.array([0, 0.02, 0])
    elbow[60:150] = np.nan
    swivels = np.degrees(solve(times, poses, extras={"left_elbow": elbow}).swivels[:200, 0])
    assert np.ptp(swivels) > 40 and np.abs(np.diff(swivels)).max() < 4
