"""Starting nodes as processes without `ros2 launch`, which the ROS wheels lack."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.running import DISPLAYS
from humanik_ros.nodes.runtime.graph import NodeSpec, isolated
from humanik_ros.nodes.runtime.install_hint import missing
from humanik_ros.nodes.runtime.signals import STOP_SIGNALS, STOP_TIMEOUT, STOP_WITH_PARENT
from humanik_ros.settings import shipped

_log = logging.getLogger(__name__)


def start(nodes: Sequence[NodeSpec], domain: int, **options: Any) -> "subprocess.Popen[Any]":
    """Start `nodes` in one process, in `domain`, on this machine only. `options` go to `Popen`."""
    command = [sys.executable, "-m", "humanik_ros.nodes.running", "+".join(n.name for n in nodes)]
    command += ["--ros-args", "--params-file", str(shipped("config") / "nodes.yaml")]
    for node in nodes:
        for name, value in node.parameters.items():
            command += ["-p", f"{node.name}:{name}:={json.dumps(value, ensure_ascii=False)}"]
        for old, new in node.remappings:
            command += ["-r", f"{old}:={new}"]
    environment = os.environ | isolated(domain) | {STOP_WITH_PARENT: "1"}
    return subprocess.Popen(command, env=environment, **options)


def run_together(nodes: list[NodeSpec], domain: int) -> int:
    """Run `nodes` until a signal, or until one ends that is not a display.

    Return the worst exit status, leaving out the displays'.
    """
    for module in ("rclpy", "humanik_ros.msg"):
        if not find_spec(module):
            raise HumanikError(missing(module))
    received: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    processes = {node.name: start([node], domain) for node in nodes}
    needed = [process for name, process in processes.items() if name not in DISPLAYS]
    displays = {name: process for name, process in processes.items() if name in DISPLAYS}
    while not received and all(process.poll() is None for process in needed):
        for name in [name for name, process in displays.items() if process.poll() is not None]:
            del displays[name]
            _log.warning("The %s has ended. The other nodes go on until Ctrl-C.", name)
        time.sleep(0.1)
    # Python restores the default actions on its way out, unless a signal is ignored.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    _stop([*processes.values()])
    return max(abs(process.returncode) for process in needed)


def _stop(processes: "list[subprocess.Popen[Any]]") -> None:
    for process in processes:
        process.terminate()
        # A suspended node can wind down only once it runs again.
        process.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + 2 * STOP_TIMEOUT + 1
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        process.kill()
        process.wait()
