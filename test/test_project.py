"""The files around the code cannot drift from it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from robots import Bench, robot

from humanik_ros.nodes.parameters import PARAMETERS, flattened

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "files", "geometry", "settings", "compiling"},
    {"body"},
    {"motion", "devices"},
    {"editing", "robot"},
    {"learning"},
    {"nodes", "msg"},
    {"cli"},
]


def test_imports_point_one_way_and_only_nodes_know_ros():
    rank = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "humanik_ros").glob("*/*.py"):
        imports = [
            node
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        for node in imports:
            top, *rest = (getattr(node, "module", None) or node.names[0].name).split(".")
            if top == "humanik_ros" and rest:
                assert rank[rest[0]] <= rank[path.parent.name], (path, rest)
            assert path.parent.name == "nodes" or not re.search("rclpy|_msgs|launch", top), path


@pytest.mark.parametrize("module", ["cli.main", "robot.teleop", "body.tracker", "motion.reading"])
def test_what_must_start_quickly_does_not_import_torch(module):
    check = f"import sys, humanik_ros.{module}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


@pytest.mark.parametrize("node", PARAMETERS)
def test_the_parameter_file_has_every_default_and_description(node):
    text, defaults = (ROOT / "config/nodes.yaml").read_text(), PARAMETERS[node]()
    assert yaml.safe_load(text)[f"/**/{node}"]["ros__parameters"] == defaults.model_dump(
        mode="json"
    )
    words = " ".join(text.replace("#", "").split())
    for name, (_, description) in flattened(defaults).items():
        assert description and f"{description} {name.rpartition('.')[2]}:" in words


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("config/controllers/*.yaml")), ids=lambda path: path.stem
)
def test_controller_files_list_each_groups_joints_in_its_order(path):
    controllers, groups = (
        yaml.safe_load(path.read_text()),
        robot(path.stem.rpartition("_")[0]).groups,
    )
    assert {name: c["ros__parameters"].get("joints") for name, c in controllers.items()} == {
        "controller_manager": None,
        **{group.controller: group.joint_names for group in groups.values()},
    }


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.stem
)
def test_a_pages_links_lead_somewhere_and_its_python_runs(page):
    text, names = page.read_text(), {}
    assert [
        link
        for link in re.findall(r"\]\((?!http)([^)#]+)", text)
        if not (page.parent / link).exists()
    ] == []
    for snippet in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(snippet, names)


def test_the_docs_robot_without_a_preset_can_be_driven(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/robots.md").read_text(), re.S)
    (tmp_path / "pr2.yaml").write_text(text)
    bench = Bench(str(tmp_path / "pr2.yaml")).press()
    assert np.ptp(bench.run(8), axis=0).max() > 0.5 and bench.phases() == {"engaged"}
