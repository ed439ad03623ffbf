"""Running one node as a process: `python -m humanik_ros.nodes.running NAME --ros-args ...`."""

import gc
import os
import signal
import sys
import threading
import time
from importlib import import_module

from humanik_ros.errors import HumanikError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LONGEST_WIND_DOWN = 3.0


def run(name: str) -> None:
    """Spin the node in the module `name` until a signal, and then let it finish."""
    # Nothing has been sent while the node starts, so there is nothing to finish.
    for number in _SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))
    # The arrays here are tiny, and a library's thread pool only adds latency.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        _spin(name)
    except HumanikError as error:
        sys.exit(f"{name}: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {sys.executable} cannot import {error.name}. See docs/install.md.")


def _spin(name: str) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    # rclpy's own handler would close the publishers before the retargeter could send its brake.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = import_module(f"humanik_ros.nodes.{name}").NODE()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    # A full collection over everything imported would pause the node for tens of milliseconds.
    gc.freeze()
    stopping = threading.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    try:
        while not stopping.is_set():
            executor.spin_once(0.05)
        deadline = time.monotonic() + _LONGEST_WIND_DOWN
        while not node.wind_down() and time.monotonic() < deadline:
            executor.spin_once(0.05)
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
        gc.unfreeze()
    # `ros2 launch` repeats the signal, which must not catch Python on its way out.
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    run(sys.argv[1])
