import numpy as np
import torch
from people import SKELETON, script, solve

from humanik_ros.body.engine import FIRST, Answer
from humanik_ros.body.features import Tracking
from humanik_ros.body.history import Timeline
from humanik_ros.body.torch_engine import TorchEngine
from humanik_ros.body.tracker import WEIGHTS
from humanik_ros.body.weights import load_model


def tracking(poses):
    steps = torch.tensor([FIRST] + [1 / 60] * (len(poses) - 1), dtype=torch.float64)[:, None]
    return Tracking(
        poses, poses[..., 0] * 0, steps, torch.tensor(SKELETON.offsets).expand(len(poses), 22, 3)
    )


def test_gradients_flow_from_the_body_back_to_the_poses():
    model, poses = load_model(WEIGHTS), torch.tensor(script(0.1)[1], requires_grad=True)

    def elbow_height(poses):
        return model.mender.solver(model(tracking(poses), Timeline())).positions[-1, 18, 2]

    (gradient,) = torch.autograd.grad(elbow_height(poses), poses)
    nudge = torch.zeros_like(poses)
    nudge[:, 1, 2] = 1e-3
    expected = (elbow_height(poses + nudge) - elbow_height(poses - nudge)) / 2
    torch.testing.assert_close((gradient * nudge).sum(), expected, rtol=0.02, atol=0)


def test_the_engine_that_cuda_uses_steps_like_the_others():
    (times, poses), engine, memory = script(0.2), TorchEngine(load_model(WEIGHTS)), None
    for frame in zip(*(field.numpy() for field in tracking(torch.tensor(poses))), strict=True):
        row, memory = engine.step(frame, memory)
    np.testing.assert_allclose(
        Answer.unpack(row).positions, solve(times, poses).positions[-1], atol=1e-5
    )


def test_no_tensor_is_left_behind_when_the_model_changes_device():
    model = load_model(WEIGHTS).to("meta")
    given = Tracking(*(field.to("meta") for field in tracking(torch.tensor(script(0.05)[1]))))
    plan = model(given, Timeline(), torch.ones(3, 5, 8, device="meta").double())
    _, body, _ = model.mender(plan, model.mender.solver(plan), torch.ones((), device="meta"))
    assert body.positions.shape == (3, 22, 3) and body.positions.is_meta
