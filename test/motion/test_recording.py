from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import HEIGHT, Y_UP, bvh_text, headset_recording, live, script, scripted_motion
from recordings import (
    COLUMNS,
    EPOCH,
    TOPICS,
    assert_poses,
    csv_text,
    pose_messages,
    pose_stamped,
    read_poses,
    tf_message,
    write_bag,
)
from scipy.spatial.transform import Rotation, Slerp

from humanik_ros import HumanikError, read_motion
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.source import Source
from humanik_ros.geometry.poses import IDENTITY, to_poses
from humanik_ros.motion import recording, text
from humanik_ros.motion.bag import reader
from humanik_ros.motion.csv import tables
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.motion.scripted import scripted_poses

TIMES, POSES = script(2, 50, start=3.0)
TEXT = csv_text(TIMES, POSES)
TO_XR = np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]])


def in_axes(poses, axes):
    """The same poses, with the world's and each joint's axes renamed."""
    rotations = Rotation.from_quat(poses[..., 3:].reshape(-1, 4)).as_matrix()
    return to_poses(poses[..., :3] @ axes.T, (axes @ rotations @ axes.T).reshape(-1, 3, 3, 3))


def on_line(number, change):
    def apply(text):
        lines = text.split("\n")
        lines[number - 1] = change(lines[number - 1])
        return "\n".join(lines)

    return apply


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "take.csv"

    def read(text, rate=0.0, **setup):
        path.write_bytes(text.encode())
        return read_poses(path, rate, **setup)

    return read


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace(",", " "),
        lambda text: "Take 3, Monday\n\n" + text.replace("\n", "\n,,,\n\n"),
        lambda text: text.replace("\n", ',"a note, with a comma"\n'),
        lambda text: '"' + text.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.split("\n")),
        lambda text: text.replace("left_q", "LeftHand.rotation.").replace("time", "Time (s)"),
    ],
)
def test_a_csv_file_as_people_save_it_reads_the_same(read, change):
    times, poses = read(change(TEXT))
    np.testing.assert_allclose(times, TIMES, atol=1e-9)
    assert_poses(poses, POSES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "no line names columns"),
        (lambda text: text.split("\n")[0], "two different times"),
        (lambda text: text.replace("right_qw", "grip"), "no column for right_qw; it has time"),
        (lambda text: text.replace("\n", ",hmd_x\n", 1), "head_x and hmd_x both mean head_x"),
        (lambda text: text.replace(".", ","), "line 2 has 44 cells.*decimal mark"),
        (lambda text: text[:-100], "line 101 has 14 cells for 22 columns"),
        (on_line(70, lambda line: line.replace(",", ",7,", 1)), "line 70 has 23 cells"),
        (on_line(70, lambda line: line + " m"), "line 70, right_qw: '.* m' is not a finite"),
        (on_line(70, lambda line: line + "e999"), "line 70, right_qw"),
        (on_line(70, lambda line: line[line.index(",") :]), "line 70 has no time"),
        (on_line(70, lambda line: "1" + line[1:]), "time goes backwards, from 4.34"),
        (on_line(101, lambda line: "9999" + line), "leaps by over 3600 s"),
        (
            lambda text: on_line(9, lambda line: line.replace(".", ",", 1))(text.replace(",", ";")),
            "line 9, time: '3,140000000' has the mark ','",
        ),
        (lambda text: csv_text(1000 * TIMES, POSES), "20 s apart.*time_ms"),
    ],
)
def test_a_bad_csv_file_names_its_fault(read, change, message):
    with pytest.raises(HumanikError, match=message):
        read(change(TEXT))


@settings(max_examples=60)
@given(st.integers(0, 3000), st.integers(0, 300), st.sampled_from(["", ",", '"', "\n", "\0", "e9"]))
def test_a_damaged_csv_file_is_read_or_refused_but_never_crashes(read, start, length, filler):
    try:
        times, poses = read(TEXT[:start] + filler + TEXT[start + length :])
    except HumanikError:
        return
    assert np.isfinite(poses).all() and (np.diff(times) > 0).all()


def test_empty_cells_are_a_lost_pose_and_the_last_at_a_time_wins_across_pieces(read, monkeypatch):
    monkeypatch.setattr(tables, "read_piece", lambda file: text.read_piece(file, 700))
    poses = POSES.repeat(2, axis=0)
    poses[::2, :, 0] += 1
    poses[41, 1], poses[61, 2] = np.nan, 0
    columns = ["delta_time_ms", *COLUMNS[1:]]
    times, found = read(csv_text(1000 * TIMES.repeat(2), poses, columns).replace("nan", ""))
    np.testing.assert_allclose(times, TIMES)
    assert_poses(found, np.nan_to_num(poses[1::2]))


@pytest.mark.parametrize(
    ("poses", "source", "message"),
    [
        (POSES * np.repeat([100, 1], [3, 4]), "anatomical", "set --unit cm"),
        (POSES * np.repeat([1000, 1], [3, 4]), "anatomical", "set --unit mm"),
        (in_axes(POSES, TO_XR), "openxr_aim_cm", "set --unit m "),
        (in_axes(POSES, TO_XR), "anatomical", "up is not up; set --source"),
        (in_axes(POSES, Y_UP), "anatomical", "up is not up; set --source"),
        (POSES, "y_up", "up is not up; set --source"),
        (in_axes(POSES, TO_XR * [[1], [1], [-1]]), "y_up", "left-handed.*--source unity"),
        (POSES[..., [0, 1, 2, 6, 3, 4, 5]], "anatomical", "quaternions' order"),
        (POSES[:, [0, 2, 1]], "anatomical", "swap the two"),
        (POSES * [[1], [0], [0]], "anatomical", "never tracked"),
    ],
)
def test_what_cannot_be_a_person_names_the_option_to_set(read, poses, source, message):
    with pytest.raises(HumanikError, match=message):
        read(csv_text(TIMES, poses), source=Source.load(source))
    assert len(read(csv_text(TIMES, poses), source=Source.load(source), check=False)[0]) == 100


def test_a_profile_undoes_a_unit_and_left_handed_axes(read, tmp_path):
    (tmp_path / "mine.yaml").write_text("like: y_up\nunit: MM\nleft_handed: true")
    poses = in_axes(POSES, TO_XR * [[1], [1], [-1]]) * np.repeat([1000, 1], [3, 4])
    assert_poses(
        read(csv_text(TIMES, poses), source=Source.load(str(tmp_path / "mine.yaml")))[1], POSES
    )


@pytest.mark.parametrize("drop", [0.0, 1.6])
def test_a_calibration_and_an_origin_at_the_head_are_treated_as_they_are_live(read, drop):
    offset = (0.01, 0.02, 0.03, 0.6, 0, 0, 0.8)
    calibration = Calibration(
        version=1,
        source="anatomical",
        height=1.8,
        arm_span=1.8,
        floor=0.1,
        left_wrist=offset,
        right_wrist=offset,
    )
    poses = POSES.copy()
    poses[40:, :, 2] -= drop
    expected = live(poses, calibration, height=calibration.skeleton().height)
    assert_poses(read(csv_text(TIMES, poses), calibration=calibration)[1], expected)


def test_uneven_times_are_put_on_a_grid_and_a_long_gap_is_not_filled(read):
    times = np.r_[0, np.sort(np.random.default_rng(0).uniform(0, 1, 80)), 1, 2, 2.02].round(6)
    poses = scripted_poses(4 + times)
    poses[::2, :, 3:] *= -1
    grid, found = read(csv_text(times, poses), 50)
    np.testing.assert_allclose(grid, np.arange(102) / 50)
    turns = Slerp(times, Rotation.from_quat(poses[:, 1, 3:]))(grid[:51]).as_quat()
    places = np.transpose([np.interp(grid[:51], times, poses[:, 1, axis]) for axis in range(3)])
    assert_poses(found[:51, 1], np.hstack([places, turns]), atol=1e-5)
    assert not found[57:94].any() and found[94:].any(axis=2).all()


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        ((np.arange(900) / 90).round(3), 90),
        (np.arange(900) / 59.94, 59.94),
        (np.r_[np.arange(450), np.arange(900, 1350)] / 72, 72),
    ],
)
def test_the_rate_and_the_size_are_found(tmp_path, times, rate):
    (tmp_path / "take.csv").write_text(csv_text(times, scripted_poses(times)))
    with closing(Recording(tmp_path / "take.csv", Setup())) as found:
        assert found.rate == pytest.approx(rate)
        assert found.skeleton.height == pytest.approx(HEIGHT, abs=0.04)


def test_a_recording_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(recording, "MAX_FRAMES", 99)
    with pytest.raises(HumanikError, match="over the limit of 99 frames"):
        read(TEXT)


def test_a_long_capture_in_pieces_gives_the_poses_of_the_whole(tmp_path):
    head, rows = bvh_text(scripted_motion()).split("Frames: 1800\nFrame Time: 0.0166667\n")
    (path := tmp_path / "long.bvh").write_text(f"{head}Frames: 7200\nFrame Time: 0.02\n{4 * rows}")
    assert path.stat().st_size > text.PIECE
    (times, poses), whole = read_poses(path), read_motion(path)
    expected = np.stack(whole.tracked_poses(), axis=1)
    expected[..., 2] += poses[0, 0, 2] - expected[0, 0, 2]
    np.testing.assert_allclose(times, whole.times)
    assert_poses(poses, expected)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_reads_from_its_folder_or_its_file_within_any_namespace(tmp_path, storage):
    topics = [f"/operator{topic}" for topic in TOPICS]
    bag = write_bag(tmp_path / "take", pose_messages(EPOCH + TIMES, POSES, topics), storage)
    for path in (bag, *bag.glob("take.*")):
        times, poses = read_poses(path)
        np.testing.assert_allclose(times - EPOCH, TIMES, atol=1e-6)
        assert_poses(poses, POSES)


def test_hands_with_their_own_stamps_are_met_at_the_heads_and_lost_when_silent(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(reader, "_MESSAGES", 70)
    times, poses = script(5, 50, start=1.0)
    messages = [(t, TOPICS[0], pose_stamped(t, p)) for t, p in zip(times, poses[:, 0], strict=True)]
    for hand in (1, 2):
        own = np.arange(0.99, 6.1, 1 / 72)
        own = own[(own < 3) | (own > 4) | (hand == 1)]
        for time, pose in zip(own, scripted_poses(own)[:, hand], strict=True):
            messages.append((time + 0.4, TOPICS[hand], pose_stamped(time, pose)))
    found_times, found = read_poses(write_bag(tmp_path / "take", messages))
    np.testing.assert_allclose(found_times, times)
    assert_poses(found[:, :2], poses[:, :2], atol=5e-4)
    assert not found[abs(times - 3.5) < 0.35, 2].any()
    assert_poses(found[abs(times - 3.5) > 0.52], poses[abs(times - 3.5) > 0.52], atol=5e-4)


def test_unstamped_poses_on_tf_take_their_times_of_arrival(tmp_path):
    frames = {"head_pose": "hmd", "left_hand_pose": "l", "right_hand_pose": "r"}
    messages = [
        (time, "/tf", tf_message(0, child, pose))
        for time, poses in zip(TIMES, POSES, strict=True)
        for child, pose in zip([*frames.values(), "other"], [*poses, poses[0]], strict=True)
    ]
    source = Source.load("anatomical").model_copy(update={"tf_frames": frames})
    times, poses = read_poses(write_bag(tmp_path / "take", messages), source=source)
    np.testing.assert_allclose(times, TIMES)
    assert_poses(poses, POSES)


def test_a_bad_bag_names_its_fault(tmp_path):
    other = write_bag(tmp_path / "other", pose_messages(TIMES, POSES, ["/hmd", "/l", "/r"]))
    with pytest.raises(HumanikError, match=r"no topic .*/head_pose .*/hmd, /l, /r.*set --source"):
        read_poses(other)
    topics = ["/xr/head/pose", "/xr/controller_left/pose", "/xr/controller_right/pose"]
    with pytest.raises(HumanikError, match="set --source to teleop_xr"):
        read_poses(write_bag(tmp_path / "xr", pose_messages(TIMES, POSES, topics)))
    again = [(time + 9, *rest) for time, *rest in pose_messages(TIMES, POSES)]
    with pytest.raises(HumanikError, match=r"stamps of head_pose go back by 2\.0 s"):
        read_poses(write_bag(tmp_path / "twice", pose_messages(TIMES, POSES) + again))
    (tmp_path / "cut.mcap").write_bytes((other / "other.mcap").read_bytes()[:-500])
    with pytest.raises(HumanikError, match="damaged"):
        read_poses(tmp_path / "cut.mcap")


@pytest.mark.parametrize("name", ["boxrr_beatsaber23", "liebers_hand22", "who_is_alyx"])
def test_real_headsets_files_read_with_a_shipped_profile(mocap, name):
    path = mocap / "vr" / f"{name}.csv"
    source = Source.load("openxr_hands_cm" if "hand" in name else "openxr_aim_cm")
    (times, poses), (all_times, expected) = read_poses(path, source=source), headset_recording(path)
    expected = expected[np.searchsorted(all_times, times + 1e-9) - 1]
    expected[..., 3:] /= np.linalg.norm(expected[..., 3:], axis=-1, keepdims=True)
    np.testing.assert_allclose(times, np.unique(all_times))
    assert_poses(poses, expected)


@pytest.mark.parametrize("part", [slice(0, 3), slice(3, 7)])
@pytest.mark.parametrize("rate", [0, 37, 100])
@pytest.mark.parametrize("source", ["anatomical", "openxr_aim"])
def test_a_frozen_position_or_orientation_stays_frozen(read, monkeypatch, part, rate, source):
    monkeypatch.setattr(tables, "read_piece", lambda file: text.read_piece(file, 700))
    poses = POSES.copy() if source == "anatomical" else in_axes(POSES, TO_XR)
    poses[30:71, :, part] = poses[30, :, part]
    poses[:30, :, 3:] *= -1
    times, found = read(csv_text(TIMES, poses), rate, source=Source.load(source), check=False)
    frozen = found[(times >= TIMES[30]) & (times <= TIMES[70])]
    assert (frozen[..., part] == frozen[0, :, part]).all()
    assert np.diff(frozen, axis=0).any(axis=2).all()


@pytest.mark.parametrize("source", ["anatomical", "y_up", "openxr_aim_cm"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("which", [0, 2])
def test_the_origin_with_no_rotation_is_a_lost_pose(read, source, sign, which):
    poses = POSES if source == "anatomical" else in_axes(POSES, TO_XR)
    poses = poses * np.repeat([100 if "cm" in source else 1, 1], [3, 4])
    lost, frames = poses.copy(), [0, 1, *range(40, 60)]
    poses[frames, which], lost[frames, which] = sign * IDENTITY, np.nan
    found, expected = (
        read(csv_text(TIMES, p), source=Source.load(source))[1] for p in (poses, lost)
    )
    assert (found == expected).all() and not found[frames, which].any()


def test_a_head_that_starts_at_the_origin_is_believed_until_it_has_moved(read, monkeypatch):
    monkeypatch.setattr(tables, "read_piece", lambda file: text.read_piece(file, 700))
    poses = POSES - np.r_[POSES[0, 0, :3], 0, 0, 0, 0]
    poses[:10, 0] = poses[50:60, 0] = IDENTITY
    heads = read(csv_text(TIMES, poses))[1][:, 0]
    assert np.flatnonzero(~heads.any(axis=1)).tolist() == [*range(50, 60)]
    assert heads[:10, 2].min() > 1.4


def test_a_bags_placeholders_are_not_blended_into_the_poses_beside_them(tmp_path):
    poses = POSES.copy()
    poses[40:60, 2] = poses[70:80, 0] = IDENTITY
    messages = [
        (time + lag, topic, pose_stamped(time + lag, pose))
        for time, frame in zip(TIMES, poses, strict=True)
        for topic, pose, lag in zip(TOPICS, frame, (0, 0.007, 0.007), strict=True)
    ]
    found = read_poses(write_bag(tmp_path / "take", messages))[1]
    seen = found.any(axis=2)
    assert (seen == poses[..., :3].any(axis=2)).all()
    assert_poses(found[seen], POSES[seen], atol=0.02)
