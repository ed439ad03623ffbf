import numpy as np
import pytest
from people import calibration_take, live, moved, script, turned
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError, Skeleton
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.calibration_routine import Routine

TIMES = np.arange(0, 12, 1 / 72)
PERSON = Skeleton.from_height(1.62, arm_span=1.68)
WRIST_OFFSETS = np.array(
    [[0.02, 0.07, -0.03, 0.1, -0.15, 0.05, 1], [-0.01, -0.09, 0.02, -0.1, 0.1, 0.1, 1]]
)
VERSION_1 = """version: 1
source: teleop_xr
height: 1.62
arm_span: 1.68
floor: 0.0
left_wrist: [0.01, -0.02, 0.0, 0.0, 0.0, 0.0, 1.0]
right_wrist: [0.01, 0.02, 0.0, 0.0, 0.0, 0.0, 1.0]
"""


def calibrated(poses, seated=False):
    routine = Routine(100.0, "anatomical", seated)
    for time, frame in zip(TIMES, poses, strict=True):
        routine.add(100 + time, frame)
    return routine.calibration()


@pytest.mark.parametrize(
    ("drop", "seated", "height", "floor"),
    [
        (0, False, 1.62, 0),
        (1.458, False, 1.68, -1.51),
        (0.35, True, 1.68, 0),
        (1.458, True, 1.68, -1.14),
    ],
)
def test_size_floor_and_wrist_offsets_are_found(drop, seated, height, floor):
    take = moved(calibration_take(TIMES, PERSON, WRIST_OFFSETS), 2.0, (1, -2, -drop))
    calibration = calibrated(take + np.random.default_rng(0).normal(0, 0.001, take.shape), seated)
    assert (calibration.height, calibration.arm_span, calibration.floor) == pytest.approx(
        (height, 1.68, floor), abs=0.015
    )
    found = live(take[-1:], calibration, seated, calibration.height)[0]
    true = moved(calibration_take(TIMES, PERSON), 2.0, (1, -2, -drop - calibration.floor))[-1]
    np.testing.assert_allclose(found[:, :3], true[:, :3], atol=0.003)
    assert (
        Rotation.from_quat(found[:, 3:])
        .approx_equal(Rotation.from_quat(true[:, 3:]), atol=0.01)
        .all()
    )


def spoilt(change):
    take = calibration_take(TIMES, PERSON, WRIST_OFFSETS)
    change(take)
    return take


@pytest.mark.parametrize(
    ("take", "reason"),
    [
        (calibration_take(TIMES, PERSON, wrists=0.1), "left wrist did not turn enough"),
        (calibration_take(TIMES, PERSON) * [100, 100, 100, 1, 1, 1, 1], "not held still"),
        (calibration_take(TIMES, PERSON)[:, [0, 2, 1]], "wrong hands"),
        (spoilt(lambda take: take[200:340, 1].fill(0)), "lost"),
        (spoilt(lambda take: take[:, 1:, 2].__isub__(0.4)), "not straight out"),
        (
            spoilt(lambda take: take[400:, 2, 0].__iadd__(0.1 * np.sin(9 * TIMES[400:]))),
            "right arm moved",
        ),
        (
            np.array([[h, turned(a, "y", 170), b] for h, a, b in calibration_take(TIMES, PERSON)]),
            "palms",
        ),
    ],
)
def test_a_bad_take_is_refused_with_the_reason(take, reason):
    with pytest.raises(HumanikError, match=reason):
        calibrated(take)


def test_a_saved_calibration_opens_and_is_kept_when_replaced(tmp_path):
    path = tmp_path / "me.yaml"
    path.write_text(VERSION_1)
    assert Calibration.load(path, "teleop_xr").skeleton().height == pytest.approx(1.62)
    calibration = calibrated(calibration_take(TIMES, PERSON, WRIST_OFFSETS))
    calibration.save(path)
    assert (
        Calibration.load(path, "anatomical") == calibration
        and (tmp_path / "me.yaml.old").read_text() == VERSION_1
    )
    with pytest.raises(HumanikError, match="was made with source:=anatomical"):
        Calibration.load(path, "unity")
    path.write_text(VERSION_1.replace("version: 1", "version: 2"))
    with pytest.raises(HumanikError, match="version"):
        Calibration.load(path, "anatomical")


def test_an_origin_at_the_head_is_noticed_without_any_set_up():
    poses = script(rate=5)[1]
    found = live(np.vstack([moved(poses, shift=(0, 0, -drop)) for drop in (1.59, 0.0)]))
    for half in np.split(found, 2):
        np.testing.assert_allclose(half[..., 2], poses[..., 2], atol=0.02)
