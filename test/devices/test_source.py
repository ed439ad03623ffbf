import numpy as np
import pytest
from people import moved, script
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError
from humanik_ros.devices.axis_check import Plausibility
from humanik_ros.devices.source import Anatomical, Source
from humanik_ros.devices.synchronizer import Synchronizer
from humanik_ros.geometry.poses import to_matrix, to_poses

XR = np.array([[0, -1, 0, 0], [0, 0, 1, 0], [-1, 0, 0, 0], [0, 0, 0, 1.0]])
"""ROS coordinates to OpenXR's."""


def frame(x, y, z, origin=(0, 0, 0)):
    return np.vstack([np.array([x, y, z, origin], float).T, [0, 0, 0, 1]])


def reported(kind, poses):
    """What OpenXR would report for anatomical `poses` (3, 7), built from its own definitions."""
    eyes = frame((0, -1, 0), (0, 0, 1), (-1, 0, 0), (0.09, 0, 0.05))
    frames = [to_matrix(poses[0]) @ eyes]
    for pose, side in zip(poses[1:], (1, -1), strict=True):
        thumb, fingers, back = np.diag([1.0, side, 1])
        grip = frame(-side * back, -fingers, -thumb) @ frame(
            *np.eye(3), (0.036 * side, -0.065, -0.003)
        )
        grip_in_aim = to_matrix(
            np.r_[-0.004 * side, -0.016, 0.05, Rotation.from_euler("x", np.pi / 4).as_quat()]
        )
        hands = {
            "grip": grip,
            "aim": grip @ np.linalg.inv(grip_in_aim),
            "hands": frame(side * thumb, back, -fingers),
        }
        frames.append(to_matrix(pose) @ hands[kind])
    return XR @ np.array(frames)


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("openxr_grip", lambda poses: reported("grip", poses)),
        ("openxr_aim", lambda poses: reported("aim", poses)),
        ("openxr_hands", lambda poses: reported("hands", poses)),
        ("isaac_teleop", lambda poses: reported("aim", poses)),
        ("teleop-xr", lambda poses: XR.T @ reported("aim", poses) @ XR),
        ("y_up", lambda poses: XR @ np.array([*map(to_matrix, poses)]) @ XR.T),
        ("anatomical", lambda poses: np.array([*map(to_matrix, poses)])),
    ],
)
def test_each_profile_recovers_the_anatomical_poses(name, report):
    convert = Anatomical(Source.load(name))
    for poses in script(rate=1)[1]:
        frames = report(poses)
        found = convert(to_poses(frames[:, :3, 3], frames[:, :3, :3]))
        np.testing.assert_allclose([*map(to_matrix, found)], [*map(to_matrix, poses)], atol=5e-4)
    assert not convert(np.zeros((3, 7)))[:, 3:].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("like: teleop_xr\nbutons: {}", "butons: Extra inputs"),
        ("like: teleop_xr\nhead: {up: [0, 0, 0]}", "head.up: a direction cannot be zero"),
        ("like: teleop_xr\nhead: {}\nhead: {}", "head is given twice, at line 2"),
        ("like: quest", "'quest' is neither a file nor one of the devices: anatomical"),
        ("- 1", "must hold `key: value` lines"),
        ("a: [", "mine.yaml"),
    ],
)
def test_a_bad_profile_names_the_entry(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(HumanikError, match=message):
        Source.load(str(tmp_path / "mine.yaml"))


def test_y_up_poses_taken_for_z_up_ones_are_noticed_and_true_ones_are_not():
    def complaints(poses):
        watch = Plausibility()
        return {watch.complaint(frame, [False] * 3) for frame in poses.tolist()}

    poses = script()[1]
    frames = np.array([reported("grip", frame) for frame in poses])
    assert all(
        "y-up" in text for text in complaints(to_poses(frames[..., :3, 3], frames[..., :3, :3]))
    )
    assert all("in metres" in text for text in complaints(poses * [100, 100, 100, 1, 1, 1, 1]))
    for yaw in np.arange(0, 6.3, 0.5):
        assert complaints(moved(poses, yaw, (0, 1.6, 0))) == {""}


def gather(arrivals):
    """Feed (topic, time) pairs. Return, for each set, the topic that closed it and the set."""
    gatherer = Synchronizer(["head", "left", "right"], 0.12)
    sets = [
        (index, gatherer.add(index, time, 1000 + time, np.full(7, 1 + time)))
        for index, time in arrivals
    ]
    return [(index, found) for index, found in sets if found]


def test_a_set_closes_on_its_last_pose_in_any_order():
    orders = np.random.default_rng(0).permuted(np.tile([0, 1, 2], (50, 1)), axis=1)
    sets = gather([(index, frame / 90) for frame, order in enumerate(orders) for index in order])
    assert [index for index, _ in sets] == list(orders[:, -1])
    assert all(np.ptp(found.frame.poses[0]) == 0 for _, found in sets)


def test_dropped_frames_do_not_split_the_sets():
    frames = np.cumsum([1] * 5 + [3, 3, 2, 3, 1] * 20)
    assert len(gather([(index, frame / 90) for frame in frames for index in range(3)])) == len(
        frames
    )


def test_a_slow_or_missing_topic_holds_nobody_up():
    arrivals = [
        (i, n / 90)
        for n in range(180)
        for i in range(3)
        if i == 0 or (i == 1 and n % 3 == 0) or (i == 2 and n < 45)
    ]
    late = [found for _, found in gather(arrivals) if found.frame.times[0] > 1000.999]
    assert len(late) == 90
    assert all(
        found.frame.poses[0][1].all() and not found.frame.poses[0][2].any() for found in late
    )


def test_an_old_pose_is_dropped_but_a_restarted_source_is_followed():
    gatherer, pose = Synchronizer(["head", "left", "right"], 0.12), np.ones(7)
    for index in range(3):
        gatherer.add(index, 0.0, 500.0, pose)
    with pytest.raises(HumanikError, match="left has an infinite value"):
        gatherer.add(1, 0.0, 501.0, pose * np.inf)
    for frame in range(4):
        with pytest.raises(HumanikError, match="time went backwards on head"):
            gatherer.add(0, frame / 100, 1 + frame / 100, pose)
    found = [gatherer.add(index, 0.05, 1.05, pose) for index in range(3)][-1]
    assert found.restarted and found.frame.times[0] == 1.05
