import json
import socket
import subprocess
import sys

import pytest
import torch
from people import SKELETON, J, bvh_text, script, scripted_motion
from typer.testing import CliRunner

from humanik_ros import BodyTracker, HumanikError, read_motion
from humanik_ros.body.anatomy import PARENTS
from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.cli.main import app
from humanik_ros.editing.model import load_editor
from humanik_ros.learning import training
from humanik_ros.learning.batches import sample_batch
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import losses, tracker_loss
from humanik_ros.learning.training import TrainConfig, fit


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    (folder / "script.BVH").write_text(bvh_text(scripted_motion(30)))
    return folder


@pytest.fixture(scope="module")
def clips(folder):
    return Corpus.of([read_motion(folder / "script.BVH")])


def test_an_augmented_body_still_matches_its_skeleton_and_its_trackers(clips):
    torch.manual_seed(0)
    inputs, truth = sample_batch(clips, 40, 60)
    bones = (truth.rotations[:, :, PARENTS] * inputs.offsets[..., None, :]).sum(-1)
    assert (truth.positions - truth.positions[:, :, PARENTS] - bones).abs().max() < 0.003
    assert (inputs.poses[:, :, 1, :3] - truth.positions[:, :, J["left_wrist"]]).norm(
        dim=-1
    ).median() < 0.003
    assert inputs.offsets[0, :, J["left_knee"], 2].std() > 0.02
    assert abs(truth.positions[..., J["left_foot"], 2].median() - 0.02) < 0.015


def trained(clips, checkpoint, steps=24, crash_at=None):
    torch.manual_seed(0)
    model, seen = BodyModel(32, 1).float(), []

    def loss():
        if len(seen) == crash_at:
            raise KeyboardInterrupt
        seen.append(sum(losses(model, sample_batch(clips, 12, 16)).values()))
        return seen[-1]

    fit(model, loss, TrainConfig(steps, learning_rate=0.03), checkpoint)
    return model


def test_training_learns_and_a_resumed_run_ends_like_an_unbroken_one(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_STEPS", 10)
    whole = trained(clips, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        trained(clips, tmp_path / "broken", crash_at=15)
    resumed = trained(clips, tmp_path / "broken", crash_at=15)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)

    batch = sample_batch(clips, 24, 32)
    assert (
        losses(whole, batch)["position"] < 0.9 * losses(BodyModel(32, 1).float(), batch)["position"]
    )
    with pytest.raises(HumanikError, match="belongs to a run with"):
        trained(clips, tmp_path / "whole", steps=50)


def test_the_command_writes_weights_that_track_and_overwrites_none(folder, tmp_path):
    output = tmp_path / "mine.safetensors"
    arguments = ["train", str(folder), "-o", str(output), "--steps", "1", "--batch", "1"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    times, poses = script(0.2)
    assert (
        not BodyTracker(SKELETON, weights=output).solve(times, *poses.swapaxes(0, 1)).missed.any()
    )
    output.with_suffix(".checkpoint").unlink()
    assert "exists" in str(CliRunner().invoke(app, arguments).exception)


def test_the_command_trains_and_scores_the_editor(folder, tmp_path):
    output = tmp_path / "mine.safetensors"
    arguments = [str(folder), "--model", "editor"]
    trained = CliRunner().invoke(
        app, ["train", *arguments, "-o", str(output), "--steps", "2", "--batch", "4"]
    )
    assert trained.exit_code == 0 and load_editor(output).network.answers[0].any()
    figures = json.loads(CliRunner().invoke(app, ["evaluate", *arguments, "--json"]).stdout)
    assert figures["met_pct"] == 100 and 0 < figures["pose_cm"] < figures["keep_cm"]
    with pytest.raises(HumanikError, match="has the format 'humanik editor 1'"):
        BodyTracker(weights=output)


def test_two_processes_under_torchrun_average_their_gradients(clips, folder, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    place = ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    train = [
        "-m",
        "humanik_ros.cli.main",
        "train",
        folder,
        "--steps",
        "1",
        "--batch",
        "1",
        "--device",
        "cpu",
    ]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    subprocess.run([*torchrun, *place, *train, "-o", tmp_path / "two.safetensors"], check=True)

    def gradient_of(rank):
        torch.manual_seed(0)
        model = BodyModel().float()
        torch.manual_seed(TrainConfig(1).seed_at(0, rank))
        tracker_loss(model, clips, 1)().backward()
        return model.network.answer.bias.grad

    # After one step, Adam's first moment is the gradient, up to its scale.
    *_, state = torch.load(tmp_path / "two.checkpoint")["adam"]["state"].values()
    first, second = gradient_of(0), gradient_of(1)
    assert torch.cosine_similarity(state["exp_avg"], first + second, 0) > 0.99999
    assert torch.cosine_similarity(first, second, 0) < 0.99
