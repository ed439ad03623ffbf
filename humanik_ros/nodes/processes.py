"""Starting nodes as processes without `ros2 launch`, which the ROS wheels lack."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from typing import Any

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.graph import NodeSpec, isolated
from humanik_ros.settings import shipped


def start(node: NodeSpec, domain: int, **options: Any) -> "subprocess.Popen[Any]":
    """Start `node` in `domain`, on this machine only. `options` go to `subprocess.Popen`."""
    command = [sys.executable, "-m", "humanik_ros.nodes.running", node.name, "--ros-args"]
    command += ["--params-file", str(shipped("config") / "nodes.yaml")]
    for name, value in node.parameters.items():
        command += ["-p", f"{node.name}:{name}:={json.dumps(value, ensure_ascii=False)}"]
    for old, new in node.remappings:
        command += ["-r", f"{old}:={new}"]
    return subprocess.Popen(command, env=os.environ | isolated(domain), **options)


def run_together(nodes: list[NodeSpec], domain: int) -> int:
    """Run `nodes` until Ctrl-C or until one ends. Return the worst exit status."""
    if not (find_spec("rclpy") and find_spec("humanik_ros.msg")):
        raise HumanikError(
            "the demo needs ROS 2 and this package's messages; run `make demo` in a clone"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes = [start(node, domain) for node in nodes]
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
