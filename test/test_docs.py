"""Every link, snippet and command in the docs, run on made-up files of the names that they use."""

import re
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from people import bvh_text, script, solve
from recordings import EPOCH, amass_arrays, csv_text, pose_messages, write_bag
from typer.testing import CliRunner

from humanik_ros.cli.main import app
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.source import METRES, POSE_TOPICS, Buttons, Frame, Hand, Source
from humanik_ros.geometry.poses import composed, inverted
from humanik_ros.nodes.runtime.parameters import PARAMETERS
from humanik_ros.robot.config import ArmConfig, Gripper, RobotConfig
from humanik_ros.teleop.thresholds import Thresholds

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
ELSEWHERE = (
    r"(source|cd|touch|export|git|pip|rosdep|python3 -m venv|python -m colcon|torchrun"
    r"|ros2 (bag|service|topic|param|run|control|launch (?!humanik_ros)\w+)) "
)
"""Commands that install, or that are another program's."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?) *```", page.read_text(), re.S)


def commands(page):
    lines = "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines()
    return [shlex.join(words) for line in lines if (words := shlex.split(line, comments=True))]


def each(start):
    """Parametrize over the commands that begin with `start`, and the pages that they are on."""
    found = {line: page for page in PAGES for line in commands(page) if line.startswith(start)}
    return pytest.mark.parametrize(("line", "page"), found.items(), ids=list(found))


def having(start):
    pages = [page for page in PAGES if any(line.startswith(start) for line in commands(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def network():
    pytest.importorskip("rclpy", reason="the nodes need ROS 2; run `make test`")
    from network import Network

    with Network() as network:
        yield network


def make_up(name, device=None):
    """Write the scripted operator to `name`: as a capture, or as a `device` would record them."""
    path, (times, poses) = Path(name), script(3, 30, start=2)
    if name.endswith("/"):
        path = path / ("take.csv" if device else "take.bvh")
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    source = Source.load(device or "anatomical")
    joints = source.head.pose(), source.left_hand.pose(1), source.right_hand.pose(-1)
    reported = composed(composed(source.world.pose(), poses), np.array([*map(inverted, joints)]))
    reported[..., :3] /= METRES[source.unit]
    if path.suffix == ".bvh":
        path.write_text(bvh_text(solve(times, poses)))
    elif path.suffix == ".npz":
        np.savez(path, **amass_arrays(solve(times, poses)))
    elif path.suffix == ".csv":
        path.write_text(csv_text(times, reported))
    else:
        topics = [f"/{source.topic(topic)}" for topic in POSE_TOPICS]
        write_bag(path, pose_messages(EPOCH + times, reported, topics))


def save_yaml(page, words):
    """A YAML file that a command names is the page's first."""
    for name in re.findall(r"[\w.]+\.yaml", " ".join(words)):
        Path(name).write_text(blocks(page, "yaml")[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere_and_its_python_runs(page):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], link
    names = {}
    for snippet in blocks(page, "python"):
        for name in re.findall(r'read_motion\("([^"]+)"', snippet):
            make_up(name)
        exec(snippet, names)


def test_every_command_is_run_below_or_cannot_be():
    known = rf"{ELSEWHERE}|(humanik|make|ros2 launch|python -m humanik_ros\S+) "
    assert [line for page in PAGES for line in commands(page) if not re.match(known, line)] == []


@having("humanik ")
def test_a_pages_humanik_commands_run_in_order(page):
    for line in commands(page):
        program, verb, *words = [*shlex.split(line), ""]
        if program != "humanik" or verb == "demo":
            continue  # That serves a page until Ctrl-C, and has tests of its own.
        options = dict(pairwise(words))
        if not words[0].startswith("-") and words[0]:
            make_up(words[0], options.get("--source"))
        save_yaml(page, words)
        shortened = ["--steps", "1", "--batch", "1"] if verb == "train" else []
        result = CliRunner().invoke(app, [verb, *words[:-1], *shortened], catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
        assert Path(options.get("-o", ".")).exists()


@each("make ")
def test_a_make_command_names_what_the_makefile_has(line, page):
    makefile, (_, *words) = (ROOT / "Makefile").read_text(), shlex.split(line)
    for word in words:
        name, is_variable, value = word.partition("=")
        assert f"$({name})" in makefile if is_variable else f"\n{name}:" in makefile
        assert name != "NAME" or (ROOT / f"benchmarks/{value}.py").exists()


@each("make demo ROBOT=")
def test_a_robot_without_a_preset_follows_in_the_demo(network, line, page):
    from network import wait_for
    from sensor_msgs.msg import JointState

    save_yaml(page, [line])
    options = "--robot", line.partition("=")[2], "--domain", str(network.domain)
    demo = network.run(sys.executable, "-m", "humanik_ros.cli.main", "demo", *options)
    demo.wait_for_log("engaged")
    states = network.record(JointState, "joint_states")
    first = np.array(wait_for(states.copy, "joint states")[0].position)
    wait_for(lambda: np.abs(states[-1].position - first).max() > 0.5, "the robot to move")
    assert demo.stop() == 0 and "Traceback" not in demo.log


@each("python -m humanik_ros.nodes.running")
def test_a_node_starts_without_ros2(network, line, page):
    process = network.run(sys.executable, *shlex.split(line)[1:])
    process.wait_for_log("[WARN]")
    assert process.stop() == 0


@each("ros2 launch humanik_ros")
def test_a_launch_has_its_arguments_and_starts_if_ros2_is_installed(request, line, page):
    _, _, _, name, *arguments = words = shlex.split(line)
    code = (ROOT / "launch" / name).read_text() + (
        ROOT / "humanik_ros/nodes/runtime/launching.py"
    ).read_text()
    for key, value in (argument.split(":=") for argument in arguments):
        assert f'"{key}"' in code
        for schema in PARAMETERS.values():
            assert key not in schema.model_fields or schema.model_validate({key: value})
    if shutil.which("ros2"):
        save_yaml(page, words)
        network = request.getfixturevalue("network")
        launch = network.run(*words, "rviz:=false", f"domain:={network.domain}")
        launch.wait_for_log("engaged" if name == "demo.launch.py" else "]: ")
        launch.stop()
        assert "Traceback" not in launch.log and "has died" not in launch.log


def test_the_source_profile_of_the_docs_loads():
    Path("mine.yaml").write_text(blocks(ROOT / "docs/headsets.md", "yaml")[0])
    source = Source.load("mine.yaml")
    assert source.topic("head_pose") == "vr/hmd" and source.buttons.deadman == 2


@pytest.mark.parametrize(
    ("page", "schemas"),
    [
        ("headsets.md", [Source, Calibration, Buttons, Frame, Hand]),
        ("robots.md", [RobotConfig, ArmConfig, Gripper]),
        ("safety.md", [Thresholds]),
    ],
)
def test_a_reference_page_names_every_key(page, schemas):
    text = (ROOT / "docs" / page).read_text()
    assert [
        key for schema in schemas for key in schema.model_fields if f"`{key}`" not in text
    ] == []
