from dataclasses import replace

import numpy as np
import pybvh
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import MIXAMO, SKELETON, Y_UP, J, bvh_text, scripted_motion
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from humanik_ros import JOINT_NAMES, HumanikError, Motion, read_motion
from humanik_ros.body.anatomy import LINEAGE, PARENTS
from humanik_ros.motion.bvh.parser import bvh_pieces, format_bvh, parse_bvh
from humanik_ros.motion.resampling import grounded, resampled

BIPED = (
    "Pelvis,L Thigh,R Thigh,Spine,L Calf,R Calf,Spine1,L Foot,R Foot,Spine2,L Toe0,R Toe0,Neck,"
    "L Clavicle,R Clavicle,Head,L UpperArm,R UpperArm,L Forearm,R Forearm,L Hand,R Hand"
)
NAMINGS = [
    MIXAMO,
    JOINT_NAMES,
    [f"mixamorig:{name}" for name in MIXAMO],
    [name.upper() for name in MIXAMO],
    [f"Bip01 {name}" for name in BIPED.split(",")],
    [".".join(name.split()[::-1]).lower() for name in BIPED.split(",")],
]
Z_UP = Rotation.from_euler("z", -90, degrees=True).as_matrix().round()


@pytest.fixture(scope="module")
def motion():
    whole = scripted_motion()
    return Motion(SKELETON, whole.times[:20], whole.positions[::90], whole.rotations[::90])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("bvh") / "clip.bvh"

    def read(text):
        path.write_bytes(text.encode())
        return read_motion(path)

    return read


def assert_same(found, motion):
    np.testing.assert_allclose(found.times, motion.times, atol=1e-9)
    np.testing.assert_allclose(found.positions, motion.positions, atol=1e-6)
    np.testing.assert_allclose(found.rotations, motion.rotations, atol=1e-6)
    np.testing.assert_allclose(found.skeleton.offsets, motion.skeleton.offsets, atol=1e-6)


@settings(max_examples=60)
@given(
    names=st.sampled_from(NAMINGS),
    scale=st.sampled_from([1, 100, 1000, 1 / 0.0254, 0.45 / 0.0254]),
    axes=st.sampled_from([Y_UP, np.eye(3), Z_UP]),
    order=st.sampled_from(["ZXY", "XYZ", "YXZ", "ZYX"]),
    six=st.booleans(),
)
def test_any_exporters_conventions_give_the_same_motion(
    read, motion, names, scale, axes, order, six
):
    assert_same(read(bvh_text(motion, names, scale, axes, order, six)), motion)


@pytest.mark.parametrize("droop", [45, 90])
def test_a_zero_pose_with_lowered_arms_gives_the_same_motion(read, motion, droop):
    zero = np.tile(Y_UP.T, (22, 1, 1))
    for side, sign in (("left", 1), ("right", -1)):
        arm = LINEAGE[:, J[f"{side}_shoulder"]] > 0
        zero[arm] = Rotation.from_euler("x", sign * droop, degrees=True).as_matrix() @ Y_UP.T
    assert_same(read(bvh_text(motion, zero=zero)), motion)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n").replace(" ", "\t"),
        lambda text: "Take 3, exported on Monday\n" + text.lower(),
        lambda text: text.replace("\n{", " {").replace("Frames: ", "Frames:"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(read, motion, change):
    assert_same(read(change(bvh_text(motion))), motion)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-3000], "truncated: it declares 20 frames and holds 16"),
        (lambda text: text[:-100], "frame 19 is truncated"),
        (lambda text: text[:900], "truncated"),
        (lambda text: "", "not a BVH file"),
        (lambda text: text.replace("Hand", "Flipper"), "no arms: no joint is named like LeftHand"),
        (lambda text: text.replace("Head", "Top"), "no head"),
        (lambda text: text.replace("Time: 0.0166667", "Time: 0"), "Frame Time"),
        (lambda text: text.replace("}\n", "", 1), "brace"),
        (lambda text: text.replace("Zrotation", "Zscale", 1), "Hips declares 6 channels"),
        (lambda text: text.rsplit(" ", 1)[0] + " nan", "frame 19 has a NaN"),
        (lambda text: text.rsplit(" ", 1)[0] + " 1,5", "frame 19: could not convert"),
    ],
)
def test_a_bad_file_names_its_fault(read, motion, change, message):
    with pytest.raises(HumanikError, match=f"clip.bvh: .*{message}"):
        read(change(bvh_text(motion)))


@settings(max_examples=150)
@given(
    st.integers(0, 4000),
    st.integers(0, 80),
    st.sampled_from(["", "}", "{", "0", " JOINT x ", "\n"]),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, motion, start, length, filler):
    text = bvh_text(motion)
    try:
        assert np.isfinite(read(text[:start] + filler + text[start + length :]).positions).all()
    except HumanikError as error:
        assert "clip.bvh" in str(error)


def test_changed_frames_are_written_under_the_same_hierarchy(tmp_path, motion):
    text = bvh_text(motion).replace("Spine1", "Wirbels\xe4ule")
    (tmp_path / "in.bvh").write_bytes(text.encode("latin-1"))
    bvh = parse_bvh(tmp_path / "in.bvh")
    written = format_bvh(replace(bvh, frames=bvh.frames[:7] / 3))
    assert written.startswith(text[: text.index("Frames")].encode("latin-1"))
    np.testing.assert_array_equal(np.loadtxt(written.splitlines()[-7:]), bvh.frames[:7] / 3)
    (tmp_path / "out.bvh").write_bytes(written)
    assert parse_bvh(tmp_path / "out.bvh").frame_time == 1 / 60


def test_pieces_hold_every_frame_once_and_a_fault_has_its_own_frames_number(tmp_path, motion):
    (path := tmp_path / "clip.bvh").write_text(text := bvh_text(motion))
    pieces = [piece.frames for piece in bvh_pieces(path, 5000)]
    assert len(pieces) > 2
    np.testing.assert_array_equal(np.vstack(pieces), np.loadtxt(text.splitlines()[-20:]))
    path.write_text(text[:-100])
    with pytest.raises(HumanikError, match="frame 19 is truncated"):
        list(bvh_pieces(path, 5000))


def test_a_missing_file_is_named():
    with pytest.raises(HumanikError, match=r"nowhere\.bvh: No such file"):
        read_motion("nowhere.bvh")


@pytest.mark.parametrize(
    ("name", "metres", "joints"),
    [
        (
            "mixamo",
            0.01,
            "mixamorig:Head mixamorig:LeftArm mixamorig:RightHand mixamorig:LeftToeBase",
        ),
        ("collar_names", 0.01, "Head LeftShoulder RightWrist EndSiteLeftAnkle"),
        ("xsens", 0.01, "Head LeftShoulder RightWrist LeftToe"),
        ("z_up_inches", 0.0254, "Head LeftArm RightHand LeftToeBase"),
        ("cmu_cgspeed", 0.0254 / 0.45, "Head LeftArm RightHand LeftToeBase"),
    ],
)
def test_real_exporters_files_agree_with_pybvh(mocap, name, metres, joints):
    path = mocap / "formats" / f"{name}.bvh"
    ours, theirs = read_motion(path), pybvh.read_bvh_file(path, warn_on_world_up_disagreement=False)
    nodes = [[node.name for node in theirs.nodes].index(joint) for joint in joints.split()]
    expected = metres * theirs.node_positions()[::20, nodes].reshape(-1, 3)
    found = ours.positions[::20, [J["head"], J["left_shoulder"], J["right_wrist"], J["left_foot"]]]
    np.testing.assert_allclose(pdist(found.reshape(-1, 3)), pdist(expected), atol=1e-6)
    assert 1.4 < ours.skeleton.height < 1.95 and abs(ours.positions[..., 2].min()) < 0.1
    bones = np.einsum("tjik,jk->tji", ours.rotations[:, PARENTS], ours.skeleton.offsets)
    assert np.abs(LINEAGE @ bones + ours.positions[:, :1] - ours.positions).mean() < 0.01


def test_cmus_second_wrist_joint_holds_the_bend(mocap):
    rotations = read_motion(mocap / "formats/cmu_cgspeed.bvh").rotations
    along = (rotations[:, J["left_elbow"], :, 1] * rotations[:, J["left_wrist"], :, 1]).sum(axis=1)
    assert np.degrees(np.arccos(along.clip(max=1))).mean() > 5


def test_a_zero_pose_that_is_no_posture_still_walks_upright(corpus):
    for path in (corpus / "train").iterdir():
        walk = read_motion(path)
        heading = np.diff(walk.positions[[0, -1], 0], axis=0)[0]
        for joint in ("pelvis", "spine3", "head", "left_ankle"):
            forward, _, up = walk.rotations[:, J[joint]].mean(axis=0).T
            assert up[2] > 0.8 and forward @ heading > 0.8 * np.linalg.norm(heading), (path, joint)


def test_resampling_and_grounding_recover_a_coarse_floating_copy():
    whole = scripted_motion()
    coarse = Motion(
        SKELETON,
        whole.times[::3],
        whole.positions[::3] + np.array([0, 0, 0.3]),
        whole.rotations[::3],
    )
    found = grounded(resampled(coarse, 60))
    assert np.abs(found.positions - grounded(whole).positions[: len(found)]).mean() < 5e-4
    assert np.abs(found.rotations - whole.rotations[: len(found)]).mean() < 5e-4
    toes = found.positions[:, [J["left_foot"], J["right_foot"]], 2]
    assert np.median(toes.min(axis=1)) == pytest.approx(0.02, abs=0.01)
