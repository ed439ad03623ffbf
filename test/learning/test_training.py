import pytest
import torch
from people import SKELETON, J, bvh_text, script, scripted_motion
from typer.testing import CliRunner

from humanik_ros import BodyTracker, HumanikError, read_motion
from humanik_ros.body.anatomy import PARENTS
from humanik_ros.body.model import BodyModel
from humanik_ros.cli.main import app
from humanik_ros.learning import training
from humanik_ros.learning.batches import draw_batch
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.losses import losses
from humanik_ros.learning.training import Recipe, fit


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
    tracking, truth = draw_batch(clips, 40, 60)
    bones = (truth.rotations[:, :, PARENTS] * tracking.offsets[..., None, :]).sum(-1)
    assert (truth.positions - truth.positions[:, :, PARENTS] - bones).abs().max() < 0.003
    assert (tracking.poses[:, :, 1, :3] - truth.positions[:, :, J["left_wrist"]]).norm(
        dim=-1
    ).median() < 0.003
    assert tracking.offsets[0, :, J["left_knee"], 2].std() > 0.02
    assert abs(truth.positions[..., J["left_foot"], 2].median() - 0.02) < 0.015


def trained(clips, checkpoint, steps=24, crash_at=None):
    torch.manual_seed(0)
    model, seen = BodyModel(32, 1).float(), []

    def loss():
        if len(seen) == crash_at:
            raise KeyboardInterrupt
        seen.append(sum(losses(model, draw_batch(clips, 12, 16)).values()))
        return seen[-1]

    fit(model, loss, Recipe(steps, learning_rate=0.03), checkpoint)
    return model


def test_training_learns_and_a_resumed_run_ends_like_an_unbroken_one(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_STEPS", 10)
    whole = trained(clips, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        trained(clips, tmp_path / "broken", crash_at=15)
    resumed = trained(clips, tmp_path / "broken", crash_at=15)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)

    batch = draw_batch(clips, 24, 32)
    assert (
        losses(whole, batch)["position"] < 0.9 * losses(BodyModel(32, 1).float(), batch)["position"]
    )
    with pytest.raises(HumanikError, match="belongs to a run with"):
        trained(clips, tmp_path / "whole", steps=50)


def test_the_command_writes_weights_that_track_and_overwrites_none(folder, tmp_path):
    output = tmp_path / "mine.safetensors"
    arguments = ["train", str(folder), "-o", str(output), "--steps", "1"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    times, poses = script(0.2)
    assert (
        not BodyTracker(SKELETON, weights=output).solve(times, *poses.swapaxes(0, 1)).missed.any()
    )
    output.with_suffix(".checkpoint").unlink()
    assert "exists" in str(CliRunner().invoke(app, arguments).exception)
