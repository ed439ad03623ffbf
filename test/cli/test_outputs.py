"""No run loses a file: neither the user's, nor another run's."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from people import bvh_text, script, scripted_motion
from recordings import EPOCH, csv_text, pose_messages, read_bag, write_bag
from typer.testing import CliRunner

from humanik_ros import HumanikError
from humanik_ros.cli.main import app
from humanik_ros.cli.planning import Task
from humanik_ros.files import reserved, staged

COMMAND = [sys.executable, "-m", "humanik_ros.cli.main"]
TIMES, POSES = script(1, 60)
EDITS = "handles: [{joint: left_wrist, keys: [{time: 0.1, offset: [0.03, 0, 0]}]}]"


@pytest.fixture(autouse=True)
def take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("take.csv").write_text(csv_text(EPOCH + TIMES, POSES))


def tree(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def overwrite(output):
    command = [*COMMAND, "solve", "take.csv", "-o", output, "--overwrite"]
    return subprocess.run(command, capture_output=True, text=True)


def test_overwriting_a_bag_replaces_its_own_files_and_keeps_all_others():
    write_bag(Path("out.bag"), pose_messages(EPOCH + TIMES, POSES))
    Path("out.bag/video").mkdir()
    others = {"notes.txt": b"a", ".hidden": b"b", "video/1.mp4": b"c", "other.db3": b"d"}
    for name, content in others.items():
        Path("out.bag", name).write_bytes(content)
    for _ in range(2):
        assert overwrite("out.bag").returncode == 0
        found = tree("out.bag")
        assert found.items() >= others.items()
        assert found.keys() - others.keys() == {"metadata.yaml", "out.bag.db3"}
    assert len(read_bag(Path("out.bag"), "/human/joint_states")) == 60


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"subject": "Ada"}, "a folder but not a bag"),
        ({"rosbag2_bagfile_information": {"relative_file_paths": []}}, "not part of the old bag"),
    ],
)
def test_what_only_looks_like_the_bags_is_not_overwritten(metadata, message):
    Path("out.bag").mkdir()
    Path("out.bag/metadata.yaml").write_text(yaml.safe_dump(metadata))
    Path("out.bag/out.bag.db3").write_text("mine")
    before, result = tree("."), overwrite("out.bag")
    assert result.returncode == 1 and message in result.stderr and tree(".") == before


def test_a_bags_list_of_files_cannot_delete_outside_its_folder():
    Path("out").mkdir()
    listing = {"rosbag2_bagfile_information": {"relative_file_paths": ["../take.csv"]}}
    Path("out/metadata.yaml").write_text(yaml.safe_dump(listing))
    with Task(Path("take.csv"), Path("out"), "bag", True).staged_output() as path:
        write_bag(path, pose_messages(EPOCH + TIMES, POSES))
    assert Path("take.csv").exists()


@pytest.mark.parametrize(
    ("verb", "output"), [("solve", "out.bvh"), ("solve", "out.bag"), ("retarget", "out.csv")]
)
def test_of_two_runs_at_once_one_succeeds_and_its_result_is_kept(verb, output):
    Path("other.csv").write_text(csv_text(EPOCH + TIMES[:50], POSES[:50]))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    runs = {
        given: subprocess.Popen([*COMMAND, verb, given, "-o", f"both/{output}"], **options)
        for given in ("take.csv", "other.csv")
    }
    logs = [run.communicate()[0] for run in runs.values()]
    assert sorted(run.returncode for run in runs.values()) == [0, 1], logs
    winner = min(runs, key=lambda given: runs[given].returncode)
    subprocess.run([*COMMAND, verb, winner, "-o", f"alone/{output}"], check=True)
    assert tree("both") == tree("alone")


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_a_run_is_kept(monkeypatch, has_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "as on a FAT drive")

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    out = Path("new/out.csv")
    with pytest.raises(HumanikError, match="appeared"), staged(out, overwrite=False) as slow:
        slow.write_text("slow")
        with staged(out, overwrite=False) as quick:
            quick.write_text("quick")
    assert tree("new") == {"out.csv": b"quick"}


def test_an_edit_keeps_a_file_that_appears_while_it_works(monkeypatch):
    def edit_motion(engine, before, *_):
        Path("out.bvh").write_text("the other run's")
        return before, []

    monkeypatch.setattr("humanik_ros.editing.animation.edit_motion", edit_motion)
    Path("in.bvh").write_text(bvh_text(scripted_motion(5)))
    Path("edits.yaml").write_text(EDITS)
    result = CliRunner().invoke(app, ["edit", "in.bvh", "edits.yaml", "-o", "out.bvh"])
    assert "appeared" in str(result.exception)
    assert Path("out.bvh").read_text() == "the other run's"


def test_a_second_training_run_cannot_take_the_first_ones_output():
    Path("in.bvh").write_text(bvh_text(scripted_motion(30)))
    arguments = ["train", "in.bvh", "-o", "new/a.safetensors", "--steps", "1", "--batch", "1"]
    with reserved(Path("new/a.safetensors")):
        assert "another run is writing" in str(CliRunner().invoke(app, arguments).exception)
    # A killed run leaves this behind.
    Path("new/.a.safetensors.lock").touch()
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert tree("new").keys() == {"a.safetensors", "a.checkpoint"}
