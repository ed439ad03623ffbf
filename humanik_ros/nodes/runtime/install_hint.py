"""What to do about a missing module. It needs nothing that could be missing itself."""

import sys

RECIPE = """\
source /opt/ros/jazzy/setup.bash
cd ~/ws                                   # the clone is src/humanik_ros
rosdep install --from-paths src --ignore-src -y
python3 -m venv --system-site-packages venv
touch venv/COLCON_IGNORE && source venv/bin/activate
pip install --upgrade pip
pip install ./src/humanik_ros $(python src/humanik_ros/tools/numpy_pin.py)
python -m colcon build --packages-select humanik_ros --cmake-clean-cache
source install/setup.bash
"""


def missing(module: str) -> str:
    """The message for a `module` that cannot be imported."""
    if module.startswith("unitree_hg"):
        return "the output arm_sdk is for a G1, and needs unitree_hg built; see docs/robots/g1.md"
    return (
        f"{sys.executable} cannot import {module}. Without ROS, run `make demo` in a clone. "
        f"With ROS, build the package like this:\n\n{RECIPE}"
    )
