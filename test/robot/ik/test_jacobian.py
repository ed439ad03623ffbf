import numba
import numpy as np
import pytest
from robots import robot
from scipy.spatial.transform import Rotation

from humanik_ros.robot.ik.kinematics import CHAIN, fill_jacobian, forward_kinematics

ARMS = [
    ("g1", "left"),
    ("talos", "right"),
    ("panda", "right"),
    ("srs_arm", "left"),
    ("ur5", "right"),
    ("so101", "right"),
    ("g1_23", "left"),
]


@pytest.mark.parametrize(("name", "side"), ARMS)
def test_the_jacobian_matches_finite_differences(name, side):
    arm, random = robot(name).arms[side], np.random.default_rng(0)
    count = len(arm.joints)
    for q in random.uniform(arm.lower.clip(min=-3), arm.upper.clip(max=3), (20, count)):
        jacobian = np.full((7, 8), np.nan)
        fill_jacobian(arm.chain, arm.frames(q), jacobian)
        assert np.isnan(jacobian[:, count:]).all()
        for joint, step in enumerate(1e-6 * np.eye(count)):
            (start, before), (end, after) = arm.forward(q - step), arm.forward(q + step)
            turn = Rotation.from_quat(end[3:]) * Rotation.from_quat(start[3:]).inv()
            expected = np.r_[end[:3] - start[:3], turn.as_rotvec(), after - before] / 2e-6
            np.testing.assert_allclose(jacobian[:, joint], expected, rtol=1e-5, atol=1e-6)


def test_a_straight_arm_has_no_swivel_rate():
    arm, jacobian = robot("srs_arm").arms["left"], np.ones((7, 7))
    fill_jacobian(arm.chain, arm.frames([0.3, 0.5, 0.2, 0, 0.1, 0.4, 0]), jacobian)
    assert not jacobian[6].any()


def test_a_chain_can_be_nested_in_another_record():
    arm, q, frames = robot("ur5").arms["right"], np.linspace(0, 1, 6), np.empty((7, 4, 4))
    outer = np.zeros(1, np.dtype([("gain", float), ("chain", CHAIN)], align=True))
    outer["chain"][0] = arm.chain
    numba.njit(lambda o, q, frames: forward_kinematics(o.chain, q, frames))(outer[0], q, frames)
    np.testing.assert_allclose(frames, arm.frames(q), atol=1e-14)


def test_the_wrists_centre_and_the_reach_are_the_makers_figures():
    srs, ur5 = robot("srs_arm").arms["left"], robot("ur5").arms["right"]
    np.testing.assert_allclose([*srs.wrist_point, srs.reach], [0, 0, -0.08, 0.55], atol=1e-9)
    np.testing.assert_allclose(ur5.wrist_point, [0, 0, -0.0823], atol=1e-9)
    assert ur5.reach == pytest.approx(0.425 + np.hypot(0.39225, 0.10915) + 0.09465)
    short, full = robot("g1_23").arms["left"], robot("g1").arms["left"]
    assert short.reach == pytest.approx(full.reach, abs=1e-3)
