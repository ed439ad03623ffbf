"""Running a node as a process: `python -m humanik_ros.nodes.running NAME --ros-args ...`.

Several names joined by + share the process.
"""

import gc
import os
import sys
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.runtime.install_hint import missing
from humanik_ros.nodes.runtime.signals import StopRequest

if TYPE_CHECKING:
    from rclpy.executors import Executor

    from humanik_ros.nodes.runtime.base import BaseNode

DISPLAYS = ("viewer", "robot_display")
"""Nodes that only draw. If one fails, the others keep running."""

_LONGEST_WIND_DOWN = 3.0
_LONGEST_WAIT = 0.05
"""Seconds that a node with nothing to do may take to notice a request to stop."""


def run(name: str) -> None:
    """Spin the node in the module `name` until a signal or an exception, then wind it down."""
    stop = StopRequest()
    # The arrays here are tiny, and a library's thread pool only adds latency.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        _spin(name.split("+"), stop)
    except HumanikError as error:
        sys.exit(f"{name}: {error}")
    except ImportError as error:
        sys.exit(f"{name}: {missing(error.name or str(error))}")


def _spin(names: list[str], stop: StopRequest) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    # On a distribution's own Python this fails plainly, before an old numpy can fail obscurely.
    import_module("humanik_ros.settings")
    # rclpy's own handler would close the publishers before the retargeter could send its brake.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    nodes = _create(names)
    executor, errors = _executor(nodes), _Errors()
    # A full collection over everything imported would pause the node for tens of milliseconds.
    gc.freeze()
    # Until here nothing has been sent, so there was nothing to wind down.
    stop.exit_at_once = False
    while not (stop.is_set or errors.first):
        errors.catch(executor.spin_once, _LONGEST_WAIT)
    stop.set()
    _wind_down(nodes, executor, errors)
    # On a busy machine, unloading the libraries alone takes seconds.
    stop.restart_timeout()
    spun = executor.get_nodes()
    executor.shutdown()
    for node in spun:
        errors.catch(node.destroy_node)
    rclpy.shutdown()
    gc.unfreeze()
    if errors.first:
        raise errors.first


def _create(names: list[str]) -> "list[BaseNode]":
    nodes = []
    for name in names:
        try:
            nodes.append(import_module(f"humanik_ros.nodes.{name}").NODE())
        except Exception as error:
            if name not in DISPLAYS or set(names) <= set(DISPLAYS):
                raise
            _log_error(f"Going on without the {name}, which could not start: {error}")
    if len(nodes) < len(names):
        # A half-built node would stay in the graph, and fail again when rclpy destroys it.
        gc.collect()
    return nodes


def _executor(nodes: "list[BaseNode]") -> "Executor":
    """rclpy's fastest executor, holding `nodes`."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        # It came with rclpy 7.1.4, so Humble has none.
        executor = SingleThreadedExecutor()
    else:
        executor = EventsExecutor()
        # If a task raises while it holds exactly one node, it crashes, and no brake is sent.
        # See https://github.com/ros2/rclpy/issues/1641. The underscore hides this second node.
        spare = rclpy.create_node(
            f"_humanik_{os.getpid()}",
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        executor.add_node(spare)
    for node in nodes:
        executor.add_node(node)
    return executor


def _wind_down(nodes: "list[BaseNode]", executor: "Executor", errors: "_Errors") -> None:
    """Spin until every node has finished. An exception in one must not stop another's brake."""
    deadline = time.monotonic() + _LONGEST_WIND_DOWN
    while nodes := [node for node in nodes if not errors.catch(node.wind_down)]:
        if time.monotonic() > deadline:
            names = " and ".join(node.get_name() for node in nodes)
            _log_error(f"{names} did not wind down within {_LONGEST_WIND_DOWN:g} s")
            return
        errors.catch(executor.spin_once, _LONGEST_WAIT)


class _Errors:
    """Keeps the `first` exception to end the process with, and logs one of each other type."""

    def __init__(self) -> None:
        self.first: BaseException | None = None
        self._seen: set[type] = set()

    def catch(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What `function` returns, or None if it raises."""
        try:
            return function(*arguments)
        except BaseException as error:
            if self.first is None:
                self.first = error
            elif type(error) not in self._seen:
                _log_error(traceback.format_exc())
            self._seen.add(type(error))
            return None


def _log_error(text: str) -> None:
    from rclpy.logging import get_logger

    # Unlike print, ROS's logger does not raise once the terminal has hung up.
    get_logger("humanik_ros").error(text)


if __name__ == "__main__":
    run(sys.argv[1])
