import io
from contextlib import closing

import numpy as np
import pybvh
import pytest
import yourdfpy
from people import SKELETON, Y_UP, bvh_text, script, scripted_motion, solve
from recordings import EPOCH, amass_arrays, assert_poses, csv_text, read_bag, read_poses
from scipy.spatial.transform import Rotation

from humanik_ros import ANGLE_NAMES, JOINT_NAMES, BodyTracker, HumanikError, Motion, read_motion
from humanik_ros.geometry.poses import to_matrix, to_poses
from humanik_ros.motion import recording
from humanik_ros.motion.bvh.writer import write_bvh
from humanik_ros.motion.csv.tables import write_table
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.motion.solved import SolvedMotion
from humanik_ros.motion.writing import write_solved

TIMES, POSES = script(3, 50, start=18.0)


@pytest.fixture(scope="module")
def truth():
    return solve(TIMES, POSES)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PIECE", 64)

    def write(name, text=None, ending="csv", skeleton=SKELETON):
        (given := tmp_path / f"in.{ending}").write_text(text or csv_text(EPOCH + TIMES, POSES))
        path = tmp_path / name
        with closing(Recording(given, Setup(skeleton=skeleton))) as found:
            write_solved(found, BodyTracker(found.skeleton), path, path.suffix[1:] or "bag")
        return path

    return write


def in_pybvh(path):
    theirs = pybvh.read_bvh_file(path, warn_on_world_up_disagreement=False)
    nodes = [[node.name for node in theirs.nodes].index(name) for name in JOINT_NAMES]
    return theirs.node_positions()[:, nodes] @ Y_UP / 100, theirs.frame_time


@pytest.mark.parametrize("name", ["out.bvh", "out.npz"])
def test_a_body_reads_back_as_it_was_solved(write, truth, name):
    found = read_motion(write(name))
    np.testing.assert_allclose(found.times, TIMES - 18, atol=1e-9)
    np.testing.assert_allclose(found.positions, truth.positions, atol=1e-3)
    np.testing.assert_allclose(found.rotations, truth.rotations, atol=5e-3)
    np.testing.assert_allclose(found.skeleton.offsets, SKELETON.offsets, atol=1e-7)


def test_without_a_size_a_bvh_is_still_exact_at_the_head_and_hands_here_and_in_pybvh(write):
    ours = read_motion(path := write("out.bvh", csv_text(*script(6, 50)), skeleton=None))
    assert_poses(np.stack(ours.tracked_poses(), axis=1), script(6, 50)[1], atol=1e-4)
    positions, frame_time = in_pybvh(path)
    np.testing.assert_allclose(positions, ours.positions, atol=1e-6)
    assert frame_time == pytest.approx(0.02)


def test_bvh_channels_pass_gimbal_lock_and_whole_turns_without_a_leap(tmp_path):
    turn = np.radians(np.arange(0, 800, 5.0))[:, None]
    rotations = np.tile(Rotation.from_euler("z", turn).as_matrix()[:, None], (1, 22, 1, 1))
    rotations[:, 4] = rotations[:, 4] @ Rotation.from_euler("y", turn).as_matrix()
    pieces = [
        Motion(SKELETON, np.zeros(80), np.tile(SKELETON.rest_positions, (80, 1, 1)), half)
        for half in np.split(rotations, 2)
    ]
    write_bvh(path := tmp_path / "spin.bvh", SolvedMotion(SKELETON, 160, 30, iter(pieces)))
    np.testing.assert_allclose(read_motion(path).rotations, rotations, atol=1e-5)
    channels = np.loadtxt(path.read_text().splitlines()[-160:])
    assert np.abs(np.diff(channels, axis=0)).max() < 5.01


def test_a_result_lies_over_a_capture_whose_floor_is_not_zero(write):
    whole = scripted_motion()
    high = Motion(
        SKELETON, whole.times[:90], whole.positions[:90] + np.r_[0, 0, 0.08], whole.rotations[:90]
    )
    found = read_motion(write("out.bvh", bvh_text(high), "bvh", None))
    assert_poses(np.array(found.tracked_poses()), np.array(high.tracked_poses()), atol=1e-4)
    assert np.abs(found.positions - high.positions).mean() < 0.015


def test_an_npz_file_has_amasss_layout(write, truth):
    with np.load(write("out.npz")) as found:
        for name, values in amass_arrays(truth).items():
            np.testing.assert_allclose(found[name], values, atol=5e-3)
        assert str(found["gender"]) == "neutral" and found["dmpls"].shape == (150, 8)


def test_a_csv_file_has_named_columns_and_is_itself_a_recording(write, truth):
    table = np.genfromtxt(path := write("out.csv"), delimiter=",", names=True)
    np.testing.assert_allclose(table["time"] - EPOCH, TIMES, atol=1e-6)
    np.testing.assert_allclose(table["left_knee_z"], truth.positions[:, 4, 2], atol=1e-3)
    np.testing.assert_allclose(table[ANGLE_NAMES[20]], truth.joint_angles[:, 20], atol=5e-3)
    np.testing.assert_allclose(table["right_arm_swivel"], truth.swivels[:, 1], atol=5e-3)
    assert_poses(read_poses(path)[1], POSES, atol=1e-4)


def test_a_name_stays_text_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "t.csv", ["=1+1", "a,b"], [np.array([[0.5, -2]])])
    assert (tmp_path / "t.csv").read_text() == '\'=1+1,"a,b"\n0.5,-2.0\n'


@pytest.mark.parametrize("name", ["out", "out.mcap", "out.db3"])
def test_a_bags_tf_agrees_with_its_urdf_and_joint_states(write, truth, name, tmp_path):
    path = write(name)
    assert {found.name for found in tmp_path.iterdir()} == {"in.csv", name}
    states, frames = read_bag(path, "/human/joint_states"), read_bag(path, "/tf")
    np.testing.assert_allclose([s.position for s in states], truth.joint_angles, atol=5e-3)
    stamps = [state.header.stamp for state in states]
    np.testing.assert_allclose([s.sec - EPOCH + s.nanosec / 1e9 for s in stamps], TIMES, atol=1e-6)

    (description,) = read_bag(path, "/human/robot_description")
    urdf = yourdfpy.URDF.load(io.StringIO(description.data), load_meshes=False)
    urdf.update_cfg(dict(zip(states[100].name, states[100].position, strict=True)))
    world = {"human/floor": np.eye(4)}
    for entry in frames[100].transforms:
        p, q = entry.transform.translation, entry.transform.rotation
        pose = to_matrix(np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w]))
        world[entry.child_frame_id] = world[entry.header.frame_id] @ pose
        assert entry.header.stamp == stamps[100]
    for link in urdf.link_map:
        expected = world["human/pelvis"] @ urdf.get_transform(link)
        np.testing.assert_allclose(world[link], expected, atol=1e-4)
    assert_poses(
        to_poses(world["human/head"][:3, 3], world["human/head"][:3, :3]), POSES[100, 0], 1e-4
    )


def test_a_failure_leaves_the_old_output_and_nothing_else(write, tmp_path):
    before = write("out.mcap").read_bytes()
    with pytest.raises(HumanikError, match="a bag's times must be 0 to"):
        write("out.mcap", csv_text(TIMES - 30, POSES))
    assert (tmp_path / "out.mcap").read_bytes() == before
    assert {found.name for found in tmp_path.iterdir()} == {"in.csv", "out.mcap"}
