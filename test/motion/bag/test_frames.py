"""A bag's buttons and further trackers reach the frames, and the body."""

from contextlib import closing

import numpy as np
import pytest
from people import SKELETON, script, solve
from recordings import EPOCH, pose_messages, store, write_bag
from typer.testing import CliRunner

from humanik_ros import JOINT_NAMES, read_motion
from humanik_ros.cli.main import app
from humanik_ros.devices.frame import Tracking
from humanik_ros.geometry.poses import to_poses
from humanik_ros.motion.recording import Recording, Setup

TIMES, POSES = script(2, 50, start=2)
ANKLE = JOINT_NAMES.index("left_ankle")


@pytest.fixture
def bag(tmp_path):
    """The right deadman goes down after a second, and the left foot is lifted by 20 cm."""
    body, types = solve(TIMES, POSES), store().types
    lifted = body.positions[:, ANKLE] + [0.1, 0, 0.2]
    ankles = to_poses(lifted, body.rotations[:, ANKLE])[:, None]
    messages = pose_messages(EPOCH + TIMES, POSES)
    messages += pose_messages(EPOCH + TIMES, ankles, ["/left_ankle_pose"])
    for frame, time in enumerate(TIMES):
        buttons, axes = np.array([0, frame >= 50], np.int32), np.full(5, frame / 100, np.float32)
        joy = types["sensor_msgs/msg/Joy"](messages[0][2].header, axes, buttons)
        messages.append((EPOCH + time, "/right_joy", joy))
    return write_bag(tmp_path / "take", messages), lifted


def test_a_bags_frames_have_its_buttons_and_say_what_is_tracked(bag):
    with closing(Recording(bag[0], Setup(skeleton=SKELETON, extra_trackers=True))) as recording:
        (frame,) = recording.pieces()
        between = recording.at(recording.times[[49, 50]] + 0.019)
    np.testing.assert_allclose(frame.controls[:, 1].T, [np.arange(100) >= 50, np.arange(100) / 100])
    assert np.isnan(frame.controls[:, 0]).all() and between.controls[:, 1, 0].tolist() == [0, 1]
    tracked = (frame.tracking == Tracking.TRACKED).all(axis=0)
    assert tracked[:3].all() and np.array(frame.further)[tracked[3:]].tolist() == ["left_ankle"]


def test_solve_meets_a_bags_foot_only_when_asked(bag, tmp_path):
    def error(*options):
        words = [str(bag[0]), "-o", str(tmp_path / "body.bvh"), "--overwrite", "--height", "1.75"]
        assert CliRunner().invoke(app, ["solve", *words, *options]).exit_code == 0
        return np.linalg.norm(read_motion(tmp_path / "body.bvh").positions[-1, ANKLE] - bag[1][-1])

    assert error("--extra-trackers") < 0.002 and error() > 0.1
