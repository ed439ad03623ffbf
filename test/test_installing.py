"""What installing asks pip for, and where it refuses to start."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tools.numpy_pin import requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("installed", "kept"), [("1.21.5", "1.26.4"), ("1.26.4", "1.26.4"), ("2.3.5", "2.3.5")]
)
def test_a_distributions_numpy_is_kept_unless_it_is_too_old(installed, kept):
    assert requirement(installed) == f"numpy=={kept}"


@pytest.mark.parametrize(
    ("processor", "distribution", "is_refused"),
    [("aarch64", "", True), ("aarch64", "jazzy", False), ("x86_64", "", False)],
)
def test_make_refuses_at_once_where_it_has_no_ros(tmp_path, processor, distribution, is_refused):
    for name in ("Makefile", "pyproject.toml", "package.xml", "CMakeLists.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / "uname").write_text(f'#!/bin/sh\n[ "$1" = -m ] && echo {processor} || echo Linux')
    (tmp_path / "uname").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "ROS_DISTRO": distribution}
    result = subprocess.run(
        ["make", "--dry-run", "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ("Source a ROS distribution first" in result.stderr) == is_refused
    assert ("pip install" not in result.stdout) == is_refused == bool(result.returncode)
