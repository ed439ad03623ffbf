"""Build this package with colcon into the running venv, so that its Python can run the nodes.

The ROS wheels lack a few interfaces. Those are generated too, but never beside a sourced ROS.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy
import yaml

ROOT = Path(__file__).resolve().parents[1]
VENV = Path(sys.prefix)
SITE = Path(sysconfig.get_path("purelib"))
WORKSPACE, INSTALL = VENV / "workspace", VENV / "ros"

PACKAGE_XML = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>A stand-in with the same wire format.</description><license>Apache-2.0</license>
<maintainer email="maintainers@example.org">humanik_ros maintainers</maintainer>
<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(needed ament_cmake rosidl_default_generators {needed})
  find_package(${{needed}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needed})
ament_package()"""


def mend_wheels() -> None:
    """The wheels' CMake files name include folders of the machine that built them."""
    for path in (VENV / "share").rglob("*.cmake"):
        text = path.read_text()
        mended = re.sub(r'/opt/python/[^;"]*/numpy/_?core/include', numpy.get_include(), text)
        mended = re.sub(
            r'/opt/python/[^;"]*/include/python[\d.]+', sysconfig.get_path("include"), mended
        )
        if mended != text:
            path.write_text(mended)


def write_stand_ins() -> None:
    """Make a package in the workspace for each entry of stand_ins.yaml."""
    for name, files in yaml.safe_load((ROOT / "tools/stand_ins.yaml").read_text()).items():
        texts = {file: "\n".join(lines) + "\n" for file, lines in files.items()}
        needed = sorted(set(re.findall(r"(\w+)/", "".join(texts.values()))))
        cmake = CMAKE_LISTS.format(name=name, files=" ".join(files), needed=" ".join(needed))
        texts |= {"package.xml": PACKAGE_XML.format(name=name), "CMakeLists.txt": cmake}
        for file, text in texts.items():
            path = WORKSPACE / "src" / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)


def main() -> None:
    """Build, then tell the venv's Python where the result is."""
    environment = os.environ | {"PATH": f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    for tool in ("cmake", "make", "c++"):
        if not shutil.which(tool, path=environment["PATH"]):
            sys.exit(f"Generating ROS messages needs {tool}: apt install build-essential cmake")
    on_wheels = "ROS_DISTRO" not in os.environ
    (WORKSPACE / "src").mkdir(parents=True, exist_ok=True)
    if on_wheels:
        mend_wheels()
        write_stand_ins()
        environment |= {"AMENT_PREFIX_PATH": str(VENV), "CMAKE_PREFIX_PATH": str(VENV)}
    build = [
        sys.executable,
        "-m",
        "colcon",
        "build",
        "--merge-install",
        "--install-base",
        str(INSTALL),
    ]
    build += [
        "--base-paths",
        "src",
        str(ROOT),
        "--cmake-args",
        "-Wno-dev",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    if subprocess.run(build, cwd=WORKSPACE, env=environment, check=False).returncode:
        sys.exit("colcon failed")

    # The checkout comes first, so that edits take effect without another build.
    (generated,) = INSTALL.glob("**/*-packages/humanik_ros")
    (SITE / "humanik_messages.pth").write_text(f"{ROOT}\n{generated.parent}\n")
    # The wheels put every folder named like this on the library path.
    if on_wheels and not (link := SITE / "ros_humanik.libs").is_symlink():
        link.symlink_to(INSTALL / "lib")


if __name__ == "__main__":
    main()
