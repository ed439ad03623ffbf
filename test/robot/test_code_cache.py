"""A copy of the package is run, updated and run again, each time in a new process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from robots import robot

import humanik_ros
from humanik_ros.robot import se3
from humanik_ros.robot.collision import distance
from humanik_ros.robot.ik import solver

MODULES = {
    "gain.py": "GAIN = 2",
    "robot/inner.py": """from humanik_ros import gain
from humanik_ros.robot.se3 import jit
inner = jit(lambda x: gain.GAIN * x)""",
    "robot/outer.py": """from humanik_ros.robot.inner import inner
from humanik_ros.robot.se3 import jit
outer = jit(lambda x: inner(x) + 1)""",
}
SCRIPT = """from humanik_ros.robot.outer import outer
print(outer(10), "cached" if outer.stats.cache_hits else "compiled")"""


@pytest.fixture
def install(tmp_path):
    folder = tmp_path / "humanik_ros"
    skipped = shutil.ignore_patterns("__pycache__", "*.safetensors")
    shutil.copytree(Path(humanik_ros.__file__).parent, folder, ignore=skipped)
    for name, text in MODULES.items():
        (folder / name).write_text(text)
    return folder


def run(install, cache):
    command, env = [sys.executable, "-Bc", SCRIPT], os.environ | {"XDG_CACHE_HOME": str(cache)}
    return subprocess.run(command, cwd=install.parent, env=env, capture_output=True, text=True)


def test_code_is_reused_until_anything_that_it_imports_changes(install, tmp_path):
    files = set(install.rglob("*"))
    assert run(install, tmp_path / "cache").stdout == "21 compiled\n"
    (install / "cli/main.py").write_text("")
    assert run(install, tmp_path / "cache").stdout == "21 cached\n"
    (install / "gain.py").write_text("GAIN = 3")
    assert run(install, tmp_path / "cache").stdout == "31 compiled\n"
    assert set(install.rglob("*")) == files


def test_without_a_cache_folder_it_compiles_and_says_so(install, tmp_path):
    (tmp_path / "cache").touch()
    result = run(install, tmp_path / "cache")
    assert result.stdout == "21 compiled\n" and result.stderr.count("XDG_CACHE_HOME") == 1
    assert not [*install.rglob("__pycache__")]


def test_damaged_code_is_compiled_again(install, tmp_path):
    assert run(install, tmp_path / "cache").stdout == "21 compiled\n"
    inner, outer = (next(tmp_path.glob(f"cache/**/*.{name}.*")) for name in ("inner", "outer"))
    outer.write_bytes(inner.read_bytes())
    inner.write_bytes(inner.read_bytes()[:-100])
    result = run(install, tmp_path / "cache")
    assert result.stdout == "21 compiled\n" and result.stderr.count("is damaged") == 2
    assert run(install, tmp_path / "cache").stdout == "21 cached\n"


def test_every_robot_runs_the_machine_code_that_was_prepared_with_the_panda():
    def signatures(name):
        model = robot(name)
        for side, arm in model.arms.items():
            distance.contacts(model.obstacles[side].afresh(), model.frames(model.ready), 0.01)
            arm.solve((9, 0, 0, 0, 0, 0, 1), 0.0)
        functions = distance.contacts, solver.solve_local, solver.solve_global, se3.tree_frames
        return [len(function.signatures) for function in functions]

    prepared = signatures("panda")
    assert all(signatures(name) == prepared for name in ("g1", "talos", "ur5", "so101"))
