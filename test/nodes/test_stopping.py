"""Every stop runs each node's wind-down and ends the process. A display's end stops nothing."""

import os
import random
import re
import signal
import sys
import time
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGTERM

import pytest
from humanik_ros.msg import TeleopStatus
from network import wait_for

from humanik_ros.nodes.runtime.signals import STOP_WITH_PARENT

BRAKED = "brake has 0 left"
RUN_SAMPLES = f"""
import os, sys, humanik_ros.nodes
if os.environ.get("WITHOUT_EVENTS_EXECUTOR"):
    sys.modules["rclpy.experimental"] = None
humanik_ros.nodes.__path__.append({str(Path(__file__).parent / "samples")!r})
from humanik_ros.nodes.running import run
run(sys.argv[1])
"""


@pytest.fixture(params=["the fastest executor", "Humble's executor"])
def each_executor(request, monkeypatch):
    if "Humble" in request.param:
        monkeypatch.setenv("WITHOUT_EVENTS_EXECUTOR", "1")


def start(network, names, *parameters, prefix=()):
    flags = [word for parameter in parameters for word in ("-p", parameter)]
    return network.run(*prefix, sys.executable, "-c", RUN_SAMPLES, names, "--ros-args", *flags)


def assert_goes_on(process):
    ticks = process.log.count("tick")
    wait_for(lambda: process.log.count("tick") > ticks + 1, "more ticks", 20)
    assert "brake has" not in process.log


@pytest.mark.parametrize(
    "signals",
    [[SIGINT], [SIGTERM], [SIGHUP], [SIGINT, SIGTERM], [SIGINT, SIGINT, SIGHUP]],
    ids=lambda signals: "+".join(number.name for number in signals),
)
def test_signals_brake_and_end_a_node(network, signals):
    node = start(network, "braking")
    node.wait_for_log("tick")
    for number in signals:
        node.popen.send_signal(number)
    assert node.popen.wait(30) == 0 and BRAKED in node.log


def test_signals_that_last_until_the_exit_spoil_nothing(network, each_executor):
    node, chance = start(network, "braking"), random.Random(0)
    node.wait_for_log("tick")
    deadline = time.monotonic() + 30
    while node.popen.poll() is None and time.monotonic() < deadline:
        node.popen.send_signal(chance.choice([SIGINT, SIGTERM, SIGHUP]))
    assert node.popen.poll() == 0 and BRAKED in node.log and "Traceback" not in node.log


def test_a_pause_is_not_a_stop(network):
    node = start(network, "braking")
    node.wait_for_log("tick")
    node.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    node.popen.send_signal(signal.SIGCONT)
    assert_goes_on(node)


def test_under_a_flood_timers_keep_time_and_the_earlier_subscription_is_read_first(
    network, each_executor
):
    node = start(network, "busy")
    node.wait_for_log("floods between ticks")
    assert "read ['joy 2', 'target 1', 'target 2']" in node.log
    # Five fit into the timer's period, and a busy machine makes them fewer.
    assert 0 < int(re.search(r"(\d+) floods", node.log)[1]) <= 20
    assert node.stop() == 0


@pytest.mark.parametrize("fault", ["timer", "subscription", "task"])
def test_a_callback_that_keeps_raising_ends_the_process_after_the_brake(
    network, each_executor, fault
):
    node = start(network, "faulty+braking", f"faulty:fault:={fault}")
    assert node.popen.wait(60) == 1 and BRAKED in node.log
    assert node.log.count(f"RuntimeError: the {fault} failed") == 1


def test_a_task_that_raises_does_not_crash_a_process_with_one_node(network):
    node = start(network, "faulty", "fault:=task")
    assert node.popen.wait(60) == 1 and "RuntimeError: the task failed" in node.log


@pytest.mark.parametrize("fault", ["wind_down", "endless"])
def test_a_wind_down_that_never_finishes_holds_up_no_other(network, fault):
    node = start(network, "faulty+braking", f"faulty:fault:={fault}")
    node.wait_for_log("tick")
    assert node.stop() == (fault == "wind_down")
    assert BRAKED in node.log and "faulty did not wind down" in node.log


def test_a_deadlocked_node_is_ended_and_shows_where(network):
    node = start(network, "faulty", "fault:=deadlock")
    node.wait_for_log("deadlocked")
    assert node.stop() == -signal.SIGALRM and "in _tick" in node.log


def test_a_node_brakes_when_its_launcher_is_killed(network):
    launcher = "env", f"{STOP_WITH_PARENT}=1", "sh", "-c", '"$@" & wait', "sh"
    node = start(network, "braking", prefix=launcher)
    node.wait_for_log("tick")
    node.popen.kill()
    wait_for(lambda: BRAKED in node.log, "the brake", 20)


def test_a_viewer_that_cannot_start_leaves_the_rest_of_its_process_running(network):
    shared, alone = (
        start(network, name, "viewer:port:=80") for name in ("viewer+braking", "viewer")
    )
    shared.wait_for_log("Going on without the viewer")
    assert_goes_on(shared)
    assert shared.stop() == 0 and BRAKED in shared.log
    assert alone.popen.wait(60) == 1 and "port" in alone.log


def test_a_viewer_that_cannot_draw_leaves_the_rest_of_its_process_running(network):
    from std_msgs.msg import String

    from humanik_ros.nodes.runtime.base import LATCHED

    node = start(network, "viewer+braking")
    # The description's own checks pass this, and the mesh loader does not.
    visual = f'<visual><geometry><mesh filename="{__file__}"/></geometry></visual>'
    network.node.create_publisher(String, "robot_description", LATCHED).publish(
        String(data=f'<robot name="r"><link name="a">{visual}</link></robot>')
    )
    node.wait_for_log("Could not draw")
    assert_goes_on(node)
    assert node.stop() == 0 and BRAKED in node.log


def children(process):
    """The process ids of the nodes that `process` started, by name."""
    pid = process.popen.pid
    ids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    commands = {int(child): Path(f"/proc/{child}/cmdline").read_text() for child in ids}
    return {re.search(r"running\0(\w+)", line)[1]: child for child, line in commands.items()}


def test_the_demo_outlives_its_viewer_and_a_hangup_ends_every_node(network):
    demo = network.run(
        sys.executable, "-m", "humanik_ros.cli.main", "demo", "--domain", str(network.domain)
    )
    demo.wait_for_log("engaged")
    nodes = children(demo)
    os.kill(nodes["viewer"], signal.SIGKILL)
    demo.wait_for_log("The viewer has ended")
    statuses = network.record(TeleopStatus, "teleop_status")
    wait_for(lambda: len(statuses) > 10, "the retargeter to go on", 20)
    for number in (SIGHUP, SIGINT, SIGTERM):
        demo.popen.send_signal(number)
    assert demo.popen.wait(30) == 0 and "Traceback" not in demo.log
    assert not any(Path(f"/proc/{pid}").exists() for pid in nodes.values())
