"""The FR3's limits, by the figures in libfranka's rate_limiting.h."""

import numpy as np
import pytest
from robots import PERIOD, robot

from humanik_ros.teleop.safety.supervisor import Supervisor
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import OutputTraits

LOWER = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
UPPER = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
TOP = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
OFFSETS = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
SLOPES = np.array([12, 5.17, 7, 8, 34, 11, 34])


def allowed(q, velocity):
    room = np.where(velocity > 0, UPPER - q, q - LOWER)
    return np.clip(np.sqrt(SLOPES * room) - OFFSETS, 0, TOP) - 1e-3


def test_the_preview_has_the_fr3s_own_limits():
    lower, upper = robot("fr3").description.limits[:, :7]
    np.testing.assert_allclose([lower, upper], [LOWER, UPPER], atol=0.01)


@pytest.mark.parametrize("joint", range(7))
def test_no_goal_takes_a_joint_past_the_speed_that_its_place_allows(joint):
    fr3, now = robot("fr3"), 0.0
    supervisor, q, nearest = Supervisor(fr3, Thresholds(), OutputTraits()), fr3.ready, np.inf
    for tick in range(600):
        now += PERIOD
        supervisor.joints.note(now, now, fr3.description.joint_names, q)
        supervisor.begin(now)
        supervisor.update("right", False, tick == 30, None)
        if not supervisor.is_idle:
            goal = np.array([fr3.ready, 0 * q])
            goal[0, joint] = 9 if tick < 280 else -9
            supervisor.step(goal, supervisor.present())
            q, velocity, _ = supervisor.motion
            assert (np.abs(velocity[:7]) <= allowed(q[:7], velocity[:7]) + 1e-3).all()
            nearest = min(nearest, UPPER[joint] - q[joint], q[joint] - LOWER[joint])
    assert nearest < 0.1
