"""Running a node as a process: `python -m humanik_ros.nodes.running NAME --ros-args ...`.

Several names joined by + share the process.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.recipe import missing

_LONGEST_WIND_DOWN = 3.0


def run(name: str) -> None:
    """Spin the node in the module `name` until a signal, and then let it finish."""
    # Nothing has been sent while the node starts, so there is nothing to finish.
    _on_signals(lambda *_: os._exit(0))
    # The arrays here are tiny, and a library's thread pool only adds latency.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        _spin(name.split("+"))
    except HumanikError as error:
        sys.exit(f"{name}: {error}")
    except ImportError as error:
        sys.exit(f"{name}: {missing(error.name or str(error))}")


def _spin(names: list[str]) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from humanik_ros.nodes.spinning import Spinner

    # On a distribution's own Python this fails plainly, before an old numpy can fail obscurely.
    import_module("humanik_ros.settings")
    # rclpy's own handler would close the publishers before the retargeter could send its brake.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    nodes = [import_module(f"humanik_ros.nodes.{name}").NODE() for name in names]
    spinner, stopping = Spinner(nodes), threading.Event()
    # A full collection over everything imported would pause the node for tens of milliseconds.
    gc.freeze()
    _on_signals(lambda *_: stopping.set())
    try:
        while not stopping.is_set():
            spinner.spin_once()
        deadline = time.monotonic() + _LONGEST_WIND_DOWN
        while not all(node.wind_down() for node in nodes) and time.monotonic() < deadline:
            spinner.spin_once()
    finally:
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()
        gc.unfreeze()
    # `ros2 launch` repeats the signal, which must not catch Python on its way out.
    _on_signals(signal.SIG_IGN)


def _on_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handler)


if __name__ == "__main__":
    run(sys.argv[1])
