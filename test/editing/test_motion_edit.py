"""`humanik edit`, checked by reading its output back."""

import re
from pathlib import Path

import numpy as np
import pytest
from people import J, bvh_text, scripted_motion
from typer.testing import CliRunner

from humanik_ros import read_motion
from humanik_ros.cli.main import app
from humanik_ros.learning.metrics import jitter
from humanik_ros.motion.bvh.parser import parse_bvh

(KICK,) = re.findall(
    r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/editor.md").read_text(), re.S
)
WAVE = """handles:
  - joint: Left_Wrist
    ease: 0.1
    keys: [{time: 0.15, offset: [0.03, 0, 0.05], turn: [0, 0, 20]}]
"""


def run(source, text, folder, *options):
    (folder / "edits.yaml").write_text(text)
    arguments = [source, folder / "edits.yaml", "-o", folder / "out.bvh", *options]
    return CliRunner().invoke(app, ["edit", *map(str, arguments)])


def test_a_kick_is_added_to_a_real_walk(corpus, tmp_path):
    source = corpus / "test/cmu_02_01.bvh"
    assert run(source, KICK, tmp_path).exit_code == 0
    before, after = read_motion(source), read_motion(tmp_path / "out.bvh")
    old, new = parse_bvh(source), parse_bvh(tmp_path / "out.bvh")
    start, peak, end = map(float, re.findall(r"time: ([\d.]+)", KICK))
    outside = (before.times <= start) | (before.times >= end)
    assert new.hierarchy == old.hierarchy
    np.testing.assert_array_equal(new.frames[outside], old.frames[outside])
    arms = [
        at
        for node in old.nodes
        if re.search("Arm|Hand|Finger", node.name)
        for at in node.columns.values()
    ]
    np.testing.assert_array_equal(new.frames[:, arms], old.frames[:, arms])

    moves = after.positions - before.positions
    assert np.abs(moves[:, [J["left_ankle"], J["left_foot"]]]).max() < 1e-5
    kick = moves[round(60 * peak), J["right_ankle"]]
    assert (np.hypot(*kick[:2]), kick[2]) == pytest.approx((0.35, 0.45), abs=1e-3)
    assert kick[:2] @ before.rotations[round(60 * peak), J["pelvis"], :2, 0] > 0.33
    assert jitter(after) < 1.2 * jitter(before)


@pytest.mark.parametrize("name", ["mixamo", "collar_names", "xsens", "z_up_inches", "cmu_cgspeed"])
def test_any_exporters_rig_takes_an_edit(mocap, tmp_path, name):
    source = mocap / "formats" / f"{name}.bvh"
    before = read_motion(source)
    frame = len(before) // 2
    text = WAVE.replace("0.15", str(before.times[frame])) + "\naxes: world"
    assert run(source, text, tmp_path).exit_code == 0
    after, wrist = read_motion(tmp_path / "out.bvh"), J["left_wrist"]
    np.testing.assert_allclose(
        (after.positions - before.positions)[frame, wrist], (0.03, 0, 0.05), atol=1e-4
    )
    turn = after.rotations[frame, wrist] @ before.rotations[frame, wrist].T
    assert np.degrees(np.arctan2(turn[1, 0], turn[0, 0])) == pytest.approx(20, abs=0.5)


@pytest.fixture(scope="module")
def script_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("script") / "script.bvh"
    path.write_text(bvh_text(scripted_motion(30)))
    return path


def test_an_edit_out_of_reach_is_written_and_reported(script_file, tmp_path):
    result = run(script_file, WAVE.replace("0.03,", "3,"), tmp_path)
    assert result.exit_code == 0 and re.search("out of reach.*left_wrist by", result.stderr)
    before, after = read_motion(script_file), read_motion(tmp_path / "out.bvh")
    assert np.abs(after.positions - before.positions)[:, J["left_ankle"]].max() < 1e-5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Left_Wrist", "hand", "no joint 'hand'; the joints are pelvis"),
        ("0.15", "99", "keys are outside the motion"),
        ("0.03,", "30,", "an offset is in metres"),
        ("offset", "ofset", "keys.0.ofset"),
        ("keys: [", "keys: [{time: 1}, ", "in order of time"),
    ],
)
def test_a_bad_edit_names_its_cause_and_writes_nothing(script_file, tmp_path, old, new, message):
    assert message in str(run(script_file, WAVE.replace(old, new), tmp_path).exception)
    assert not (tmp_path / "out.bvh").exists()


def test_no_file_is_replaced_unasked_and_an_input_never(script_file, tmp_path):
    (tmp_path / "out.bvh").write_bytes(script_file.read_bytes())
    assert "exists" in str(run(script_file, WAVE, tmp_path).exception)
    error = run(tmp_path / "out.bvh", WAVE, tmp_path, "--overwrite").exception
    assert "would change the input" in str(error)
    assert (tmp_path / "out.bvh").read_bytes() == script_file.read_bytes()
