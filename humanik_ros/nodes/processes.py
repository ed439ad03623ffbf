"""Starting nodes as processes without `ros2 launch`, which the ROS wheels lack."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.graph import NodeSpec, isolated
from humanik_ros.nodes.recipe import missing
from humanik_ros.settings import shipped


def start(nodes: Sequence[NodeSpec], domain: int, **options: Any) -> "subprocess.Popen[Any]":
    """Start `nodes` in one process, in `domain`, on this machine only. `options` go to `Popen`."""
    command = [sys.executable, "-m", "humanik_ros.nodes.running", "+".join(n.name for n in nodes)]
    command += ["--ros-args", "--params-file", str(shipped("config") / "nodes.yaml")]
    for node in nodes:
        for name, value in node.parameters.items():
            command += ["-p", f"{node.name}:{name}:={json.dumps(value, ensure_ascii=False)}"]
        for old, new in node.remappings:
            command += ["-r", f"{old}:={new}"]
    return subprocess.Popen(command, env=os.environ | isolated(domain), **options)


def run_together(nodes: list[NodeSpec], domain: int) -> int:
    """Run `nodes` until Ctrl-C or until one ends. Return the worst exit status."""
    for module in ("rclpy", "humanik_ros.msg"):
        if not find_spec(module):
            raise HumanikError(missing(module))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes = [start([node], domain) for node in nodes]
    try:
        while all(process.poll() is None for process in processes):
            time.sleep(0.2)
    except KeyboardInterrupt:
        pass
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    for process in processes:
        process.terminate()
    return max(abs(process.wait()) for process in processes)
