"""Real nodes in their own processes, and a node in this one to talk to them over DDS."""

import fcntl
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

from humanik_ros.nodes.runtime import processes
from humanik_ros.nodes.runtime.graph import NodeSpec, isolated

_DOMAINS = count(os.getpid())


def wait_for(condition, what, seconds=120):
    """Poll until `condition` gives something true. The first start of a node has to compile."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def claim_domain():
    """A domain that no other test of this user is in, and a file to close when done with it."""
    domain = 20 + next(_DOMAINS) % 60
    claim = Path(tempfile.gettempdir(), f"humanik_domain_{os.getuid()}_{domain}").open("w")  # noqa: SIM115
    with suppress(BlockingIOError):
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return domain, claim
    claim.close()
    return claim_domain()


class Process:
    def __init__(self, launch):
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        self.popen = launch(stdout=self._log, stderr=subprocess.STDOUT, start_new_session=True)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log or self.popen.poll() is not None, text)
        assert text in self.log, self.log

    def stop(self, number=signal.SIGINT):
        """Send a signal as a terminal would, and return the exit status."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)
        return self.popen.wait(30)


class Network:
    """A ROS domain of its own, on this machine only. Unless `quiet`, it prints each log."""

    def __init__(self, quiet=False):
        self._quiet = quiet
        self.domain, self._claim = claim_domain()
        os.environ.update(isolated(self.domain))
        self._context = rclpy.Context()
        rclpy.init(context=self._context, domain_id=self.domain)
        self.node = rclpy.create_node("test", context=self._context)
        self.heard, self.processes = defaultdict(list), []
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._running = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.stop(signal.SIGKILL)
            if not self._quiet:
                print(process.log)
        self._running = False
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)
        self._claim.close()

    def start(self, name, remappings=(), **parameters):
        return self.start_together(NodeSpec(name, parameters, remappings))

    def start_together(self, *specs):
        return self.adopt(lambda **options: processes.start(specs, self.domain, **options))

    def run(self, *command):
        return self.adopt(lambda **options: subprocess.Popen(command, **options))

    def adopt(self, launch):
        self.processes.append(Process(launch))
        return self.processes[-1]

    def record(self, kind, topic, qos=None):
        """The list that every message on `topic` is appended to."""
        self.node.create_subscription(
            kind, topic, self.heard[topic].append, qos or QoSProfile(depth=500)
        )
        return self.heard[topic]

    def _spin(self):
        while self._running:
            self._executor.spin_once(timeout_sec=0.05)
