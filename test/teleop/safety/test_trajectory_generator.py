import numpy as np
import pytest
import ruckig

from humanik_ros.teleop.safety.trajectory_generator import (
    brake,
    brake_duration,
    braked,
    step_toward,
)

JOINTS = np.arange(4)


def wander(seed, steps=600):
    """Limits, then the seconds and the motion after each step toward goals that leap about."""
    random = np.random.default_rng(seed)
    limits = random.uniform([[0.5], [2], [20]], [[6], [60], [3000]], (3, 4))
    motion, path = np.zeros((3, 4)), []
    for step in range(steps):
        if not step % random.integers(5, 60):
            goal = random.normal(0, [[2], [5]], (2, 4))
        seconds, motion = random.uniform(0.001, 0.02), motion.copy()
        step_toward(motion.copy(), motion, limits, JOINTS, goal, seconds)
        path.append((seconds, motion))
    return limits, path


@pytest.mark.parametrize("seed", range(8))
def test_no_goal_makes_a_joint_pass_a_limit(seed):
    limits, path = wander(seed)
    seconds, motions = (np.array(column) for column in zip(*path, strict=True))
    times, jacobian = seconds.cumsum(), motions[:, 0]
    for order in (1, 2, 3):
        jacobian = order * np.diff(jacobian, axis=0) / (times[order:] - times[:-order])[:, None]
        assert (np.abs(jacobian) <= limits[order - 1] * 1.001).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_brake_is_ruckigs_time_optimal_one_and_can_be_resumed_anywhere(seed):
    limits, path = wander(seed)
    for _, motion in path[::23]:
        request, optimal = ruckig.InputParameter(4), ruckig.Trajectory(4)
        request.control_interface = ruckig.ControlInterface.Velocity
        request.synchronization = ruckig.Synchronization.No
        request.current_position, request.current_velocity, request.current_acceleration = motion
        request.max_velocity, request.max_acceleration, request.max_jerk = limits * (1 + 1e-12)
        assert ruckig.Ruckig(4).calculate(request, optimal) == ruckig.Result.Working
        assert brake_duration(motion, limits, JOINTS) == pytest.approx(optimal.duration, abs=1e-6)
        stepped = motion.copy()
        for time in np.linspace(0, optimal.duration, 8)[1:]:
            brake(stepped, limits, JOINTS, optimal.duration / 7)
            direct = np.array([braked(motion, limits, joint, time) for joint in JOINTS]).T
            np.testing.assert_allclose(direct, optimal.at_time(time), atol=1e-4)
            np.testing.assert_allclose(stepped[:2], direct[:2], atol=1e-6)


def test_joints_keep_their_direction_when_one_is_at_its_limits():
    limits, motion = (
        np.array([[1.0, 4, 4, 4], [3, 20, 20, 20], [50, 500, 500, 500]]),
        np.zeros((3, 4)),
    )
    for _ in range(100):
        step_toward(
            motion.copy(), motion, limits, JOINTS, np.array([motion[0], [3, 2, -1, 0]]), 0.01
        )
        np.testing.assert_allclose(motion[0], motion[0, 0] * np.array([3, 2, -1, 0]) / 3, atol=2e-3)
    assert motion[1, 0] == pytest.approx(1, abs=1e-3)
