"""The files around the code cannot drift from it."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from robots import Bench

from humanik_ros.motion.scripted import HEIGHT
from humanik_ros.nodes.runtime.graph import SCRIPTED_HEIGHT
from humanik_ros.nodes.runtime.install_hint import RECIPE
from humanik_ros.nodes.runtime.parameters import PARAMETERS, flattened
from tools import write_controllers, write_parameters

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "files", "geometry", "settings", "compiling"},
    {"body"},
    {"motion", "devices"},
    {"editing", "robot"},
    {"learning", "teleop"},
    {"nodes", "msg"},
    {"cli"},
]


def imports(statements):
    kinds = ast.Import | ast.ImportFrom
    return [getattr(s, "module", "") or s.names[0].name for s in statements if isinstance(s, kinds)]


def test_imports_point_one_way_and_only_nodes_know_ros():
    rank = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "humanik_ros").glob("*/**/*.py"):
        package = path.relative_to(ROOT / "humanik_ros").parts[0]
        for module in imports(ast.walk(ast.parse(path.read_text()))):
            top, *rest = module.split(".")
            if top == "humanik_ros" and rest:
                assert rank[rest[0]] <= rank[package], (path, rest)
            assert package == "nodes" or not re.search("rclpy|_msgs|launch", top), path


@pytest.mark.parametrize(
    "module", ["cli.main", "teleop.session", "body.tracker.body_tracker", "motion.reading"]
)
def test_what_must_start_quickly_does_not_import_torch(module):
    check = f"import sys, humanik_ros.{module}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


def test_the_parameter_file_is_the_one_that_the_code_writes():
    assert write_parameters.PATH.read_text() == write_parameters.text(), "run write_parameters.py"
    assert write_parameters.DESCRIPTIONS.read_text() == write_parameters.descriptions()
    for node, schema in PARAMETERS.items():
        found = yaml.safe_load(write_parameters.text())[f"/**/{node}"]["ros__parameters"]
        assert found == schema().model_dump(mode="json")
        assert all(description for _, description in flattened(schema()).values())


def test_launching_needs_only_what_a_distribution_has():
    known = {*sys.stdlib_module_names, "ament_index_python", "launch", "launch_ros", "yaml"}
    paths = [*ROOT.glob("launch/*.py"), ROOT / "humanik_ros/nodes/running.py"]
    paths.append(ROOT / "humanik_ros/nodes/prepare_mock.py")
    for path in paths:
        statements = ast.parse(path.read_text()).body
        for module in imports(statements):
            if module.startswith("humanik_ros.") and (ROOT / module.replace(".", "/")).is_dir():
                names = [s.names for s in statements if getattr(s, "module", "") == module]
                folder = ROOT / module.replace(".", "/")
                paths += [folder / f"{alias.name}.py" for group in names for alias in group]
            elif module.startswith("humanik_ros."):
                paths.append(ROOT / f"{module.replace('.', '/')}.py")
            else:
                assert module.partition(".")[0] in known, (path, module)
    assert SCRIPTED_HEIGHT == HEIGHT


def test_package_xml_names_every_ros_package_that_is_imported():
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    declared = {entry.text for entry in manifest if entry.tag in ("depend", "exec_depend")}
    used = {
        module.partition(".")[0]
        for path in ROOT.glob("humanik_ros/nodes/**/*.py")
        for module in imports(ast.walk(ast.parse(path.read_text())))
    }
    ours = {
        name for name in used if re.search("^(rcl|launch|ament)|_(msgs|srvs|interfaces)$", name)
    }
    assert "rclpy" in ours and ours <= declared


def test_a_missing_module_prints_the_recipe_of_the_docs():
    # -S leaves out every installed library, as a Python other than the venv's would.
    command = [sys.executable, "-ES", "-m", "humanik_ros.nodes.running", "body_tracker"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1 and "cannot import rclpy" in result.stderr
    assert RECIPE in result.stderr and RECIPE in (ROOT / "docs/install.md").read_text()


def test_the_controller_files_are_the_ones_that_the_code_writes():
    shipped = {path.name: path.read_text() for path in write_controllers.FOLDER.iterdir()}
    assert shipped == write_controllers.texts(), "run write_controllers.py"


def test_the_docs_robot_without_a_preset_can_be_driven(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/robots.md").read_text(), re.S)
    (tmp_path / "pr2.yaml").write_text(text)
    bench = Bench(str(tmp_path / "pr2.yaml")).press()
    assert np.ptp(bench.run(8), axis=0).max() > 0.5 and bench.phases() == {"engaged"}
