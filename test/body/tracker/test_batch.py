"""Many bodies from torch tensors, on the CPU and on CUDA."""

import numpy as np
import pytest
import torch
from people import SKELETON, J, misses, script, solve

from humanik_ros import BatchTracker, BodyTracker, HumanikError, Skeleton
from humanik_ros.body.anatomy import IN_USE, LOWER, UPPER

SKELETONS = [SKELETON, Skeleton.from_height(1.62), Skeleton.from_height(1.9, arm_span=1.8)]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return request.param


def crowd(frames):
    """Times, and poses (T, 3 people, 3, 7) with a lost hand, a far hand and a recentre."""
    times = np.arange(frames) / 60
    poses = np.stack([script(frames / 60 + 1, start=start)[1][:frames] for start in (3, 19, 23)], 1)
    poses[5:12, 0, 1], poses[8:, 1, 2, 0], poses[15:, 2, :, 1] = (
        np.nan,
        1.0,
        poses[15:, 2, :, 1] + 3,
    )
    return times, poses


@pytest.mark.parametrize("with_gradient", [False, True])
def test_each_gets_the_body_that_a_tracker_of_its_own_gives(device, with_gradient):
    (times, poses), tracker = crowd(30), BatchTracker(SKELETONS, device)
    given = torch.tensor(poses, device=device, requires_grad=with_gradient)
    steps = [tracker.step(t, *frame.unbind(1)) for t, frame in zip(times, given, strict=True)]
    for person, skeleton in enumerate(SKELETONS):
        alone = solve(times, poses[:, person], skeleton)
        for name in steps[0]._fields:
            found = torch.stack([getattr(bodies, name)[person] for bodies in steps]).detach().cpu()
            np.testing.assert_allclose(found, getattr(alone, name), atol=5e-4, err_msg=name)


def test_gradients_flow_back_to_the_poses_of_every_step(device):
    (times, poses), tracker = crowd(4), BatchTracker(SKELETONS, device)

    def elbow_heights(poses):
        tracker.reset()
        for t, frame in zip(times, poses, strict=True):
            bodies = tracker.step(t, *frame.unbind(1))
        return bodies.positions[:, J["left_elbow"], 2].sum()

    poses = torch.tensor(poses, device=device, requires_grad=True)
    (gradient,) = torch.autograd.grad(elbow_heights(poses), poses)
    nudge = torch.zeros_like(poses)
    nudge[:, :, 1, 2] = 1e-4
    with torch.no_grad():
        expected = (elbow_heights(poses + nudge) - elbow_heights(poses - nudge)) / 2
    torch.testing.assert_close((gradient * nudge).sum(), expected, rtol=0.02, atol=0)
    assert gradient.isfinite().all() and gradient[0].any()


def test_one_environment_can_be_reset_alone(device):
    (times, poses), tracker = crowd(4), BatchTracker(SKELETONS, device)
    given = torch.tensor(poses, device=device).float()
    for t, frame in zip(times[:3], given[:3], strict=True):
        tracker.step(t, *frame.unbind(1))
    tracker.reset(torch.tensor([False, True, False], device=device))
    found = tracker.step(torch.tensor([times[3], 0, times[3]], device=device), *given[3].unbind(1))
    going_on, afresh = solve(times, poses[:, 0]), solve(times[3:], poses[3:, 1], SKELETONS[1])
    expected = [going_on.positions[-1], afresh.positions[0]]
    np.testing.assert_allclose(found.positions[:2].cpu(), expected, atol=1e-4)


def test_poses_of_the_wrong_shape_are_named():
    with pytest.raises(HumanikError, match=r"left hand poses must have the shape \(3, 7\)"):
        BatchTracker(SKELETONS).step(0.0, torch.zeros(3, 7), torch.zeros(7), torch.zeros(3, 7))


@needs_cuda
def test_a_step_on_cuda_never_waits_for_the_device():
    tracker, given = BatchTracker(SKELETONS, "cuda"), torch.tensor(crowd(1)[1][0], device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        bodies = tracker.step(0.0, *given.unbind(1))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert bodies.positions.is_cuda


@needs_cuda
def test_cuda_gives_the_cpus_bodies():
    (times, poses), tracker = script(), BodyTracker(SKELETON, device="cuda")
    times[100], poses[..., 0] = times[99], poses[..., 0] + 5000
    expected = solve(times, poses).positions
    solved = tracker.solve(times, *poses.swapaxes(0, 1))
    np.testing.assert_allclose(solved.positions, expected, atol=1e-4)
    np.testing.assert_array_equal(
        solved.joint_angles, solved.joint_angles.clip(LOWER[IN_USE], UPPER[IN_USE])
    )
    assert misses(solved, poses)[0].max() < 0.02 and not solved.missed.any()
    stepped = [tracker.step(t, *frame).positions for t, frame in zip(times, poses, strict=True)]
    np.testing.assert_allclose(stepped, expected, atol=1e-4)
