import subprocess
import sys
from pathlib import Path

import pytest

CHECK = """
import gc, numba
from robots import robot
from test_unasked_motion import live_through
from humanik_ros.teleop.warm_up import rehearse

def signatures():
    kernels = (o for o in gc.get_objects() if isinstance(o, numba.core.dispatcher.Dispatcher))
    return {{(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}}

made = robot("{name}")
rehearse(made)
before = signatures()
live_through("{name}", "trajectory", 0)
assert signatures() == before, signatures() - before
"""


@pytest.mark.parametrize("name", ["g1_waist", "panda"])
def test_nothing_is_left_to_compile_once_a_robot_moves(name):
    folders = [str(Path(__file__).parents[up]) for up in (0, 2)]
    code = f"import sys; sys.path += {folders}" + CHECK.format(name=name)
    subprocess.run([sys.executable, "-c", code], check=True)
