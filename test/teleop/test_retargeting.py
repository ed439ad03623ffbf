from contextlib import closing

import numpy as np
import pytest
from people import SKELETON, script
from physics import Meshes
from recordings import csv_text, read_bag
from robots import Bench, robot

from humanik_ros import BodyTracker, HumanikError
from humanik_ros.motion.recording import Recording, Setup
from humanik_ros.teleop.retargeting import write_retargeted
from humanik_ros.teleop.thresholds import Thresholds

LIMITS = Thresholds()


@pytest.fixture
def retarget(tmp_path):
    def retarget(times, poses, kind="npz"):
        (tmp_path / "in.csv").write_text(csv_text(times, poses))
        path, tracker = tmp_path / f"out.{kind}", BodyTracker(SKELETON)
        with closing(
            Recording(tmp_path / "in.csv", Setup(skeleton=SKELETON, check=False))
        ) as found:
            outcome = write_retargeted(found, tracker, robot("g1"), LIMITS, path, kind)
        return dict(np.load(path)) if kind == "npz" else path, outcome

    return retarget


def whole_robot(found):
    g1 = robot("g1")
    q = np.tile(g1.ready, (len(found["times"]), 1))
    q[:, [*map(g1.description.joint, found["joint_names"])]] = found["positions"]
    return q


def test_the_trajectory_is_the_one_that_live_teleoperation_gives(retarget):
    found, outcome = retarget(*script(7, 100))
    bench = Bench("g1").press()
    first = bench.frame + 1
    live = bench.run(6)
    np.testing.assert_allclose(whole_robot(found)[first : first + 600][400:], live[400:], atol=0.01)
    np.testing.assert_allclose(found["times"][:700], script(7, 100)[0])
    assert outcome == (1.0, {}) and found["following"][:700].all()


def test_through_a_jump_a_lost_hand_and_hands_in_the_chest_it_keeps_its_limits(retarget):
    times, poses = script(7, 60, start=2.0)
    poses[:, 1:, :2] *= np.interp(times, [6, 8], [1, 0.05])[:, None, None]
    poses[60:, :, 0] += 0.5
    poses[150:180, 1] = 0
    found, outcome = retarget(times, poses)
    assert set(outcome.stops) == {
        "the head jumped, or the headset was recentred",
        "the left hand or the head is lost",
    }
    assert found["following"][[0, 280, 690, -1]].tolist() == [[1, 1], [0, 1], [1, 1], [0, 0]]

    q, (lower, upper), meshes = (
        whole_robot(found),
        robot("g1").description.limits,
        Meshes(robot("g1")),
    )
    padded = np.pad(q, [(3, 3), (0, 0)], "edge")
    for order, limit in enumerate(
        (LIMITS.max_velocity, LIMITS.max_acceleration, LIMITS.max_jerk), 1
    ):
        assert np.abs(np.diff(padded, order, axis=0)).max() * LIMITS.rate**order <= 1.01 * limit
    assert ((lower <= q) & (q <= upper)).all()
    assert not any(meshes.touching(row) for row in q[::10])


def test_every_format_holds_the_same_trajectory(retarget):
    take = script(0.5, 60, start=3.0)
    found = retarget(*take)[0]
    table = np.genfromtxt(retarget(*take, "csv")[0], delimiter=",", names=True)
    states = read_bag(retarget(*take, "mcap")[0], "/retargeted/joint_states")
    names = found["joint_names"].tolist()
    assert states[0].name == names and table.dtype.names[1:15] == tuple(names)
    np.testing.assert_array_equal([state.position for state in states], found["positions"])
    np.testing.assert_allclose([table[name] for name in names], found["positions"].T, atol=1e-6)


def test_a_recording_that_no_arm_can_follow_gives_no_file(retarget, tmp_path):
    times, poses = script(0.5)
    with pytest.raises(HumanikError, match="no arm could follow"):
        retarget(times, poses * [[1], [0], [0]])
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
