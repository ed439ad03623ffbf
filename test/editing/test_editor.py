"""Posing by handles, checked with scipy on the bodies that come back."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from people import J, moved, script, scripted_motion, solve
from scipy.spatial.transform import Rotation

from humanik_ros import JOINT_NAMES, Handle, HumanikError, PoseEditor, Skeleton, read_motion
from humanik_ros.body.anatomy import IN_USE, LOWER, PARENTS, UPPER
from humanik_ros.learning.editor_metrics import sample_cases, scores

FEET = [J[f"{side}_{part}"] for side in ("left", "right") for part in ("ankle", "foot")]
ARM = ["left_shoulder", "left_elbow", "left_wrist"]


@pytest.fixture(scope="module", params=["tracked", "captured"])
def bodies(request):
    """Some of the tracker's bodies, or some of a capture, whose joints are not the model's."""
    if request.param == "tracked":
        return [scripted_motion()[frame] for frame in range(0, 1800, 150)]
    paths = sorted((request.getfixturevalue("corpus") / "test").iterdir())[::5]
    return [motion[len(motion) // 2] for motion in map(read_motion, paths)]


def local(body):
    rotations = Rotation.from_matrix(body.rotations)
    return rotations[PARENTS].inv() * rotations


def degrees(first, second):
    return np.degrees((first.inv() * second).magnitude())


def nudged(body, joint, shift):
    return Handle(joint, position=body.positions[J[joint]] + shift)


def assert_is_valid(body, base):
    assert (body.joint_angles == body.joint_angles.clip(LOWER[IN_USE], UPPER[IN_USE])).all()
    assert (body.positions[:, 2] > np.minimum(base.positions[:, 2], 0) - 1e-5).all()
    bones, before = (
        np.linalg.norm(b.positions - b.positions[PARENTS], axis=1) for b in (body, base)
    )
    np.testing.assert_allclose(bones, before, atol=1e-9)


def test_every_kind_of_handle_is_met_at_once(editor, bodies):
    for base in bodies:
        hand = Rotation.from_matrix(base.rotations[J["right_wrist"]]) * Rotation.from_rotvec(
            [0.3, 0, 0.2]
        )
        place = base.positions[J["head"]] + base.rotations[J["spine3"]] @ (0.3, 0.3, -0.1)
        sight = base.positions[J["head"]] + base.rotations[J["head"]] @ (2, 1, -0.5)
        handles = [
            Handle("left_wrist", position=place),
            Handle("right_wrist", orientation=hand.as_quat()),
            Handle("head", look_at=sight),
        ]
        body = editor.edit(base, handles)
        assert np.linalg.norm(body.positions[J["left_wrist"]] - place) < 1e-5
        assert degrees(Rotation.from_matrix(body.rotations[J["right_wrist"]]), hand) < 0.01
        seen = (sight - body.positions[J["head"]]) @ body.rotations[J["head"]]
        assert seen[0] > 1 and np.abs(seen[1:]).max() < 1e-4
        assert not body.problem and [miss.joint for miss in body.misses] == [
            h.joint for h in handles
        ]
        assert_is_valid(body, base)


@pytest.mark.parametrize("mode", ["global", "local"])
def test_no_handles_or_met_ones_return_the_base_and_tiny_ones_nearly_so(editor, bodies, mode):
    for base in bodies:
        met = [Handle(name, base.positions[J[name]], base.rotations[J[name]]) for name in ARM]
        for handles in ([], met):
            body = editor.edit(base, handles, mode)
            np.testing.assert_array_equal(body.positions, base.positions)
            np.testing.assert_array_equal(body.joint_angles, base.joint_angles)
        body = editor.edit(base, [nudged(base, "left_wrist", (0, 0, 0.001))], mode)
        assert np.abs(body.positions - base.positions).max() < 0.015


def test_moving_a_hand_leaves_the_feet_and_the_other_arms_pose(editor, bodies):
    for base in bodies:
        for shift in 0.1 * np.r_[np.eye(3), -np.eye(3)]:
            body = editor.edit(base, [nudged(base, "right_wrist", shift)], mode="local")
            assert np.abs(body.positions - base.positions)[FEET].max() < 1e-4 or body.problem
            assert not body.problem or base.positions[J["right_wrist"], 2] < 0.1
            assert degrees(local(body), local(base))[[J[name] for name in ARM]].max() < 1e-3


@pytest.mark.parametrize("far", [0.2, 5.0])
def test_frozen_joints_hold_even_against_a_handle_out_of_reach(editor, bodies, far):
    for base in bodies:
        handles, places = [nudged(base, "right_wrist", (far, 0, 0.1))], ["left_wrist", "left_ankle"]
        body = editor.edit(base, handles, "place_freeze", frozen=places)
        assert np.abs(body.positions - base.positions)[[J[name] for name in places]].max() < 1e-5
        assert bool(body.problem) == (far > 1)
        assert_is_valid(body, base)
        poses = ["right_elbow", "spine2", "left_knee"]
        body = editor.edit(base, handles, "pose_freeze", frozen=poses)
        assert degrees(local(body), local(base))[[J[name] for name in poses]].max() < 1e-3
        assert not body.problem


@pytest.mark.parametrize("far", [0.1, 5.0])
def test_any_frozen_places_and_the_floor_hold_against_any_handles(editor, bodies, far):
    random = np.random.default_rng(0)
    for count in range(1, 9):
        frozen, names = (list(random.permutation(JOINT_NAMES)[:n]) for n in (count, 2))
        handles = [[nudged(base, n, random.normal(0, far, 3)) for n in names] for base in bodies]
        for base, body in zip(
            bodies, editor.edit_many(bodies, handles, "place_freeze", frozen), strict=True
        ):
            assert (
                np.abs(body.positions - base.positions)[[J[name] for name in frozen]].max() < 1e-5
            )
            assert_is_valid(body, base)


def test_a_cut_leaves_everything_beyond_it_untouched(editor):
    base = scripted_motion()[0]
    body = editor.edit(
        base, [nudged(base, "left_wrist", (0, 0.05, 0.1))], "pose_freeze", ["left_collar"]
    )
    beyond = [joint for name, joint in J.items() if name not in ARM]
    np.testing.assert_allclose(body.positions[beyond], base.positions[beyond], atol=1e-9)
    assert not body.problem


def test_keeping_a_position_keeps_it_better(editor):
    base = scripted_motion()[0]
    handles = [nudged(base, "left_wrist", (0.15, 0.1, -0.05))]
    free, kept = (editor.edit(base, handles, "global", keep_position=k) for k in (0, {"head": 1}))
    free, kept = (np.linalg.norm((b.positions - base.positions)[J["head"]]) for b in (free, kept))
    assert kept < 0.001 and free > 0.005


@pytest.mark.parametrize(
    "handle",
    [
        Handle("left_ankle", (0.7, 0.1, 0.8)),
        Handle("right_wrist", (0.2, -0.2, 0.3)),
        Handle("pelvis", (-0.1, 0, 0.5)),
    ],
)
def test_a_kick_or_a_crouch_keeps_the_standing_foot_on_the_floor(editor, handle):
    body = editor.edit(scripted_motion()[0], [handle])
    assert not body.problem and body.positions[[J["right_ankle"], J["right_foot"]], 2].max() < 0.1


def test_crossed_hands_do_not_turn_the_body_round(editor):
    base = scripted_motion()[0]
    left, right = base.positions[20:]
    body = editor.edit(base, [Handle("left_wrist", right), Handle("right_wrist", left)])
    assert not body.problem and body.rotations[J["pelvis"], 0, 0] > 0.8


def test_a_base_that_faces_away_from_its_handles_turns_round(editor):
    times, poses = script(4)
    base, truth = scripted_motion()[0], solve(times, moved(poses, np.pi, (2, 1, 0)))[-1]
    names = ("left_wrist", "right_wrist", "head", "left_ankle", "right_ankle")
    body = editor.edit(base, [Handle(name, truth.positions[J[name]]) for name in names], "global")
    assert not body.problem and body.rotations[[J["pelvis"], J["spine3"]], 0, 0].max() < -0.8
    assert np.linalg.norm(body.positions - truth.positions, axis=1).mean() < 0.06


def test_handles_that_cannot_be_met_give_the_nearest_pose_and_say_so(editor, caplog):
    base = scripted_motion()[0]
    body = editor.edit(
        base, [Handle("left_wrist", (0, 2, 1.4)), Handle("right_wrist", (0, -2, 1.4))]
    )
    span = np.linalg.norm(np.subtract(*base.skeleton.rest_positions[20:]))
    assert sum(miss.metres for miss in body.misses) == pytest.approx(4 - span, abs=0.04)
    assert "out of reach" in caplog.text and "right_wrist by" in body.problem
    sunk = editor.edit(base, [Handle("left_foot", (0.2, 0.1, -0.3))])
    assert sunk.misses[0].metres == pytest.approx(0.3, abs=0.001)
    torn = editor.edit(base, [nudged(base, "left_wrist", (0, y, 0)) for y in (0.1, -0.1)])
    assert [miss.metres for miss in torn.misses] == pytest.approx([0.1, 0.1])
    for edited in (body, sunk, torn):
        assert_is_valid(edited, base)


needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_many_sizes_at_once_give_what_each_gives_alone(editor, device):
    times, poses = script(0.1)
    bases = [
        solve(times, poses * np.r_[[size / 1.75] * 3, 1, 1, 1, 1], Skeleton.from_height(size))[-1]
        for size in (1.1, 1.5, 2.1)
    ]
    handles = [
        [nudged(base, "pelvis", (0, 0, -0.1)), Handle("head", look_at=(2, 1, 0))] for base in bases
    ]
    for base, own, body in zip(
        bases, handles, PoseEditor(device).edit_many(bases, handles), strict=True
    ):
        assert not body.problem
        np.testing.assert_allclose(body.positions, editor.edit(base, own).positions, atol=1e-3)


def test_variations_differ_meet_the_handles_and_follow_their_seed(editor):
    handles = [Handle("left_wrist", (0.5, 0.3, 1.2))]
    poses, again, other = (editor.variations(handles, count=4, seed=seed) for seed in (1, 1, 2))
    positions = np.array([pose.positions for pose in poses])
    np.testing.assert_allclose(positions[:, J["left_wrist"]] - handles[0].position, 0, atol=1e-5)
    apart = np.linalg.norm(positions[:, None] - positions, axis=-1).mean(-1)
    assert apart[~np.eye(4, dtype=bool)].min() > 0.03
    np.testing.assert_array_equal([pose.positions for pose in again], positions)
    assert not np.allclose([pose.positions for pose in other], positions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda edit: Handle("hand", (0, 0, 1)), "no joint 'hand'.*" + ", ".join(JOINT_NAMES)),
        (lambda edit: Handle("head"), "needs a position, orientation or look_at"),
        (lambda edit: Handle("head", (0, np.nan, 1)), "position must be finite"),
        (lambda edit: Handle("head", "up"), "position must be"),
        (lambda edit: Handle("head", orientation=(0, 0, 0, 0)), "cannot be all zeros"),
        (lambda edit: Handle("head", orientation=np.ones((3, 3))), "not a rotation"),
        (lambda edit: edit([], mode="stiff"), "the modes are global, local"),
        (lambda edit: edit([], frozen=["head"]), "for place_freeze or pose_freeze"),
        (lambda edit: edit([], "pose_freeze", ["tail"]), "no joint 'tail'"),
        (lambda edit: edit([], keep_position={"head": 2}), "from 0 to 1"),
    ],
)
def test_bad_input_names_its_cause(editor, call, message):
    with pytest.raises(HumanikError, match=message):
        call(lambda *given, **named: editor.edit(scripted_motion()[0], *given, **named))


def test_a_body_that_is_not_finite_is_refused(editor):
    base = scripted_motion()[0]
    with pytest.raises(HumanikError, match="NaN or infinite"):
        editor.edit(replace(base, positions=base.positions * np.nan), [])


@pytest.mark.parametrize("mode", ["global", "local"])
def test_the_whole_body_can_be_turned_any_way(editor, bodies, mode):
    turns = Rotation.random(len(bodies), 0).as_quat()
    handles = [[Handle("pelvis", orientation=turn)] for turn in turns]
    for base, body in zip(bodies, editor.edit_many(bodies, handles, mode), strict=True):
        assert not body.problem
        assert_is_valid(body, base)


def test_the_shipped_weights_on_held_out_people(editor, corpus):
    cases = sample_cases(map(read_motion, sorted((corpus / "test").iterdir())))
    bases, handles, _ = zip(*cases, strict=True)
    figures = scores(cases, editor.edit_many(bases, handles, "global"))
    assert figures["met_pct"] >= 99 and figures["pose_cm"] < 6.5
    assert figures["penetration_pct"] == figures["limit_violation_pct"] == 0
