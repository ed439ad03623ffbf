import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from people import bvh_text, script, scripted_motion, solve
from recordings import EPOCH, amass_arrays, assert_poses, csv_text, pose_messages, write_bag

from humanik_ros import HumanikError, Motion, read_motion
from humanik_ros.cli.planning import plan
from humanik_ros.motion.formats import FORMATS

COMMAND = [sys.executable, "-m", "humanik_ros.cli.main"]
TIMES, POSES = script(1, 60)


def humanik(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)


def test_a_folder_of_every_format_is_solved_past_its_bad_files(tmp_path):
    (takes := tmp_path / "takes" / "monday").mkdir(parents=True)
    whole = scripted_motion()
    body = Motion(whole.skeleton, TIMES, whole.positions[:60], whole.rotations[:60])
    (takes / "a.csv").write_text(csv_text(TIMES, POSES))
    (takes / "b.bvh").write_text(bvh_text(body))
    np.savez(takes / "c.npz", **amass_arrays(body))
    write_bag(takes / "d.1", pose_messages(EPOCH + TIMES, POSES))
    (takes / "[red]broken.csv").write_text("time,head_x\n")
    (takes.parent / "e.csv").write_text(csv_text(TIMES, POSES * [[1], [1], [0]]))
    (takes / "notes.txt").write_text("not a recording")

    out = tmp_path / "out"
    result = humanik("solve", takes.parent, tmp_path / "gone.csv", "-o", out, "-j", 2)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    for message in (
        "[red]broken.csv: line 1 has no column",
        "gone.csv: No such",
        "2 of 7 recordings",
    ):
        assert message in result.stderr
    assert "no right hand in 100.0% of it" in result.stdout
    names = sorted(path.name for path in (out / "monday").iterdir())
    assert names == ["a.bvh", "b.bvh", "c.bvh", "d.1.bvh"]
    for name in names:
        found = np.stack(read_motion(out / "monday" / name).tracked_poses(), axis=1)
        assert_poses(found, POSES, atol=0.02 if name == "c.bvh" else 1e-4)
        assert f"{name}: 60 frames at 60 Hz" in result.stdout


def test_a_bag_becomes_a_trajectory_within_the_limits_given(tmp_path):
    times, poses = script(1.5, 60, start=3.5)
    bag = write_bag(tmp_path / "take", pose_messages(EPOCH + times, poses), "sqlite3")
    (guard := tmp_path / "slow.yaml").write_text("max_velocity: 0.7")
    result = humanik(
        "retarget", bag, "-o", tmp_path / "arm.csv", "--robot", "panda", "--guard", guard
    )
    assert result.returncode == 0 and "follow 100.0%" in result.stdout, result.stderr
    table = np.loadtxt(tmp_path / "arm.csv", delimiter=",", skiprows=1)
    assert np.abs(np.diff(table[:, 1:8], axis=0)).max() * 100 == pytest.approx(0.7, abs=1e-3)


def test_a_killed_command_leaves_no_worker_and_no_partial_file(tmp_path):
    # On a cold cache the tracker compiles, and says so on the pipe that must stay empty below.
    solve(TIMES, POSES)
    times = np.r_[TIMES, 3000 + TIMES]
    (tmp_path / "long.csv").write_text(csv_text(times, np.vstack([POSES, POSES])))
    arguments = ["solve", tmp_path / "long.csv", "-o", tmp_path / "out.bvh", "--rate", "2000"]
    command = subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE)
    while not [*tmp_path.glob(".*.partial/*/out.bvh")]:
        assert command.poll() is None
        time.sleep(0.02)
    command.send_signal(signal.SIGKILL)
    # The pipe closes only when the worker has ended too.
    assert command.communicate(timeout=60)[1] == b""
    assert [path.name for path in tmp_path.iterdir()] == ["long.csv"]


@pytest.fixture
def takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.csv", "in/a.bvh", "in/bag/metadata.yaml", "old/b.csv", "old/bag/notes.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("link.csv").symlink_to("in/a.csv")


@pytest.mark.parametrize(
    ("inputs", "output", "kind", "message"),
    [
        ("in/a.csv", "in/a.csv", "", "would change the input in/a.csv"),
        ("in/a.csv", "link.csv", "", "would change the input"),
        ("in/a.csv", "in", "csv", "would change the input"),
        ("in/bag", "in", "bag", "would change the input in/bag"),
        ("in/bag", "in/bag/x.csv", "", "would change the input in/bag"),
        ("in", "out", "", "in/a.bvh and in/a.csv would both be written to out/a.bvh"),
        ("in", "out.bvh", "", "3 recordings cannot go into out.bvh"),
        ("in/a.csv", "out.fbx", "", "one of bvh, npz, csv, bag, mcap, db3, not fbx"),
        ("in/a.csv", "out.bvh", "npz", "does not agree"),
        ("old/bag", "out", "", "there are no bvh or"),
    ],
)
def test_no_output_lands_on_an_input_or_on_another(takes, inputs, output, kind, message):
    with pytest.raises(HumanikError, match=message):
        plan([Path(inputs)], Path(output), kind, FORMATS, overwrite=True)


def test_a_file_is_replaced_only_when_asked_and_a_plain_folder_never(takes):
    def task(given, output, kind, overwrite):
        return plan([Path(given)], Path(output), kind, FORMATS, overwrite)[0]

    task("in/a.csv", "old/b.csv", "", True).check()
    with pytest.raises(HumanikError, match="--overwrite"):
        task("in/a.csv", "old/b.csv", "", False).check()
    with pytest.raises(HumanikError, match="is a folder"):
        task("in/bag", "old", "bag", True).check()


def test_results_kept_among_the_recordings_are_not_taken_for_recordings(takes):
    Path("old/bag/b.bvh").touch()
    (task,) = plan([Path("old"), Path("old/b.csv")], Path("old/bag"), "", FORMATS, False)
    assert (task.input, task.output) == (Path("old/b.csv"), Path("old/bag/b.bvh"))
