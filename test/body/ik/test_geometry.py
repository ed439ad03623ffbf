import numpy as np
import pytest
import torch
from people import SKELETON, J, swivel_axes
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import AXES, DIRECTIONS, LOWER, UPPER
from humanik_ros.body.skeleton.kinematics import Kinematics
from humanik_ros.geometry import swivel
from humanik_ros.geometry.arrays import unit
from humanik_ros.geometry.poses import composed, inverted, to_quaternions
from humanik_ros.geometry.rotations import EulerDecomposition, axes_of

RANDOM = np.random.default_rng(0)


def test_quaternions_of_any_length_give_scipys_axes():
    quaternions = RANDOM.normal(size=(200, 4))
    axes = axes_of(torch.tensor(quaternions)).numpy()
    np.testing.assert_allclose(
        axes.swapaxes(1, 2), Rotation.from_quat(quaternions).as_matrix(), atol=1e-12
    )


def test_matrices_give_back_their_quaternions_even_at_half_a_turn():
    turns = Rotation.concatenate([Rotation.random(200, RANDOM), Rotation.create_group("O")])
    found = to_quaternions(turns.as_matrix())
    np.testing.assert_allclose(np.abs((found * turns.as_quat()).sum(axis=1)), 1, atol=1e-12)


def test_poses_compose_as_scipys_rotations_do():
    outer, inner = RANDOM.normal(size=(2, 50, 7))
    turn, result = Rotation.from_quat(outer[:, 3:]), composed(outer, inner)
    np.testing.assert_allclose(result[:, :3], outer[:, :3] + turn.apply(inner[:, :3]), atol=1e-12)
    assert (
        (turn * Rotation.from_quat(inner[:, 3:]))
        .approx_equal(Rotation.from_quat(result[:, 3:]))
        .all()
    )
    np.testing.assert_allclose(composed(inverted(outer[0]), outer[0])[:6], 0, atol=1e-12)


@pytest.mark.parametrize("joint", [joint for joint, axes in enumerate(AXES) if len(axes) == 3])
def test_a_ball_joints_angles_are_recovered_over_its_whole_range(joint):
    angles = RANDOM.uniform(LOWER[joint], UPPER[joint], (300, 3))
    first, middle, last = (
        Rotation.from_rotvec(angles[:, [i]] * DIRECTIONS[joint, i]) for i in range(3)
    )
    euler = EulerDecomposition(DIRECTIONS[[joint]], (LOWER + UPPER)[[joint]] / 2)
    found = euler(torch.tensor((first * middle * last).as_matrix()[:, None]))
    np.testing.assert_allclose(found[:, 0], angles, atol=1e-6)


def test_the_jacobian_is_the_derivative_of_forward_kinematics():
    kinematics, points = Kinematics(), torch.tensor([J["left_shoulder"], J["right_foot"]])
    angles, directions = (
        torch.tensor(RANDOM.uniform(LOWER, UPPER)),
        torch.tensor(RANDOM.normal(size=(2, 3))),
    )
    fixed = torch.tensor(SKELETON.offsets), torch.ones(3).double(), torch.eye(3).double()
    expected = torch.autograd.functional.jacobian(
        lambda q: (kinematics(q, *fixed).positions[points] * directions).sum(-1), angles
    )
    torch.testing.assert_close(
        kinematics.jacobian(angles, kinematics(angles, *fixed), points, directions), expected
    )


def test_swivel_zero_is_carried_along_the_shortest_arc():
    axes = unit(RANDOM.normal(size=(50, 4, 3)))
    zeros, _ = swivel_axes(axes)
    for frame, limb in np.ndindex(50, 4):
        arc = Rotation.align_vectors([axes[frame, limb]], [swivel.HOMES[limb]])[0]
        np.testing.assert_allclose(zeros[frame, limb], arc.apply(swivel.ZEROS[limb]), atol=1e-8)


def test_a_positive_swivel_is_outward_on_both_sides():
    _, outward = swivel_axes(np.array([[1.0, 0, 0], [1, 0, 0], [0, 0, -1], [0, 0, -1]]))
    np.testing.assert_allclose(outward[:, 1], [1, -1, 1, -1])
