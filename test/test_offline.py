"""No library reaches for the network unasked, from any entry point."""

import os
import shutil
import subprocess
import sys

import pytest
from people import script
from platformdirs import user_cache_path
from recordings import csv_text

NAMESPACE = ["unshare", "--map-root-user", "--net"]
ENTRY_POINTS = {
    "library": ["-c", "from humanik_ros import BodyTracker, PoseEditor; BodyTracker()"],
    "command": ["-m", "humanik_ros.cli.main", "retarget", "take.csv", "-o", "out.mcap"],
    "node": ["-c", "import humanik_ros.nodes.running, onnxruntime"],
}


def sent_packets(counters):
    """From /proc/net/snmp and snmp6: the packets that were sent, or that found no route."""
    rows = [line.split() for line in counters.splitlines()]
    names, values = (row for row in rows if row[0] == "Ip:")
    found = dict(zip(names, values, strict=True)) | dict(row for row in rows if len(row) == 2)
    wanted = "OutRequests", "OutNoRoutes", "Ip6OutRequests", "Ip6OutNoRoutes"
    return sum(int(found.get(name, 0)) for name in wanted)


@pytest.fixture
def offline(tmp_path):
    """Runs Python in a network namespace with no link, and counts what it tried to send."""
    if not shutil.which("unshare") or subprocess.run([*NAMESPACE, "true"]).returncode:
        pytest.skip("needs a network namespace of its own")
    (cache := tmp_path / ".cache").mkdir()
    (cache / "humanik_ros").symlink_to(user_cache_path("humanik_ros", ensure_exists=True))
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(cache)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    counting = '"$@" >&2 && cat /proc/net/snmp*'

    def run(*words):
        command = [*NAMESPACE, "sh", "-c", counting, "sh", sys.executable, *words]
        counters = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return sent_packets(counters)

    return run


def test_an_attempt_to_reach_the_network_is_counted(offline):
    assert offline("-c", "import socket; socket.socket().connect_ex(('192.0.2.1', 80))") > 0


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_nothing_is_sent_and_no_telemetry_is_queued(offline, tmp_path, entry):
    (tmp_path / "take.csv").write_text(csv_text(*script(1, 60)))
    assert offline(*ENTRY_POINTS[entry]) == 0
    # ONNX Runtime uploads only after some seconds, but it stores a device id as it loads.
    assert [path.name for path in (tmp_path / ".cache").iterdir()] == ["humanik_ros"]
