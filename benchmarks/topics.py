"""The nodes over DDS: latency, load, their start, and how soon each fault starts the brake.

make bench NAME=topics [ARGS="latency flood endurance outputs start faults"]
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import PoseStamped
from humanik_ros.msg import ArmTarget, BodyState, TeleopStatus
from network import Network, wait_for
from people import HEIGHT, script
from rclpy.executors import SingleThreadedExecutor
from rig import FAULTS, SIDES, Rig
from robots import robot
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from benchmarks.report import table
from humanik_ros.devices.source import POSE_TOPICS
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED, NEWEST
from humanik_ros.nodes.runtime.graph import NodeSpec

RATE = 144
TRACKER = NodeSpec("body_tracker", {"height": HEIGHT})
RETARGETER = NodeSpec("retargeter", {"output": "trajectory"})


class Headset:
    """Publishes the scripted operator, stamped with `time.perf_counter`."""

    def __init__(self, network: Network, rate: float = RATE) -> None:
        self.publishers = [network.node.create_publisher(PoseStamped, t, 1) for t in POSE_TOPICS]
        self._frames, self._period = cycle(script(rate=rate)[1]), 1 / rate
        self._messages = [PoseStamped() for _ in POSE_TOPICS]

    def play(self, seconds: float) -> Iterator[float]:
        """Send sets of poses on time. After each, yield when its last pose was published."""
        due = time.perf_counter()
        for _ in range(round(seconds / self._period)):
            stamp = messages.to_stamp(due)
            for message, pose in zip(self._messages, next(self._frames).tolist(), strict=True):
                message.header.stamp = stamp
                messages.write_pose(message.pose, pose)
            time.sleep(max(due - time.perf_counter(), 0))
            for publisher, message in zip(self.publishers, self._messages, strict=True):
                began = time.perf_counter()
                publisher.publish(message)
            yield began
            # Like a headset, it skips what it has missed rather than send that in a burst.
            due = max(due + self._period, time.perf_counter())

    def wait_for(self, condition, what: str) -> None:
        """Keep playing until `condition` is true."""
        wait_for(lambda: list(self.play(0.05)) and condition(), what)


class Cockpit:
    """The deadmen, and a G1 that is wherever it was last told to be."""

    def __init__(self, network: Network) -> None:
        node, self._robot = network.node, robot("g1")
        self._description = node.create_publisher(String, "robot_description", LATCHED)
        self._description.publish(String(data=self._robot.description.xml))
        self._joys = [node.create_publisher(Joy, f"{side}_joy", 1) for side in SIDES]
        self._states = node.create_publisher(JointState, "joint_states", 1)
        # What is only polled costs this process nothing while an answer is being timed.
        self.poller = SingleThreadedExecutor(context=node.context)
        polled = rclpy.create_node("poller", context=node.context, start_parameter_services=False)
        for side in SIDES:
            topic = f"{side}_arm_controller/joint_trajectory"
            polled.create_subscription(JointTrajectory, topic, partial(self._on_command, side), 1)
        polled.create_subscription(TeleopStatus, "teleop_status", self._on_status, 1)
        self.poller.add_node(polled)
        self._q, self._count, self.is_engaged = self._robot.ready.copy(), 0, False

    def update(self) -> None:
        """Publish the joint states, and press the deadmen again if an arm has stopped."""
        for _ in (*SIDES, "status"):
            self.poller.spin_once(0)
        names, self._count = self._robot.description.joint_names, self._count + 1
        self._states.publish(JointState(name=names, position=self._q.tolist()))
        for publisher in self._joys:
            publisher.publish(Joy(buttons=[0, int(self.is_engaged or self._count % 80 > 4)]))

    def _on_command(self, side: str, message: JointTrajectory) -> None:
        self._q[self._robot.groups[side].joints] = message.points[0].positions

    def _on_status(self, message: TeleopStatus) -> None:
        self.is_engaged = {group.phase for group in message.groups} == {"engaged"}


def arrivals(network: Network, kind: type, topic: str) -> list[float]:
    """The list that the time of every message on `topic` is appended to."""
    times: list[float] = []
    network.node.create_subscription(kind, topic, lambda _: times.append(time.perf_counter()), 100)
    return times


def waits(sent: list[float], heard: list[float]) -> np.ndarray:
    """Milliseconds from each of `sent` to the first of `heard` after it."""
    return 1000 * (np.append(heard, np.inf)[np.searchsorted(heard, sent)] - sent)


def spread(milliseconds: np.ndarray) -> dict[str, float]:
    """The median and the 99th percentile."""
    median, worst = np.percentile(milliseconds, (50, 99), method="higher")
    return {"median, ms": median, "p99, ms": worst}


@contextmanager
def tracking(rate: float = RATE) -> Iterator[tuple[Network, Headset, psutil.Process]]:
    """A tracker that is listening to a headset."""
    with Network(quiet=True) as network:
        process, headset = network.start_together(TRACKER), Headset(network, rate)
        wait_for(lambda: all(p.get_subscription_count() for p in headset.publishers), "the tracker")
        list(headset.play(1))
        yield network, headset, psutil.Process(process.popen.pid)


def echo() -> None:
    """The least that an rclpy node can do: send one pose back."""
    rclpy.init()
    node = rclpy.create_node("echo")
    node.create_subscription(
        PoseStamped, "ping", node.create_publisher(PoseStamped, "pong", 10).publish, NEWEST
    )
    rclpy.spin(node)


def round_trip(processes: list[list[NodeSpec]], kind: type, topic: str) -> dict[str, float]:
    """From publishing a set's last pose to hearing `topic`, with an echo between the sets."""
    with Network(quiet=True) as network:
        for nodes in processes:
            network.start_together(*nodes)
        network.run(sys.executable, "-m", "benchmarks.topics", "echo")
        headset, ping = Headset(network), network.node.create_publisher(PoseStamped, "ping", 1)
        cockpit = Cockpit(network) if kind is JointTrajectory else None
        answers, pongs = arrivals(network, kind, topic), arrivals(network, PoseStamped, "pong")
        message, sent, pinged = PoseStamped(), [], []

        def play(seconds: float) -> None:
            for began in headset.play(seconds):
                # After a longer gap, a command could be the timer's, and not the answer.
                counts = not cockpit or (cockpit.is_engaged and began - play.last < 0.008)
                play.last = began
                time.sleep(0.0027)
                pinged.append(time.perf_counter())
                ping.publish(message)
                sent.extend([began] * counts)
                time.sleep(0.0015)
                if cockpit:
                    cockpit.update()

        play.last = 0.0
        wait_for(lambda: play(1) or (answers and pongs and sent), "answers")
        del sent[:], pinged[:]
        play(30)
        if cockpit:
            cockpit.poller.shutdown()
        ours, bare = spread(waits(sent, answers)), spread(waits(pinged, pongs))
    ratio = ours["median, ms"] / bare["median, ms"]
    return ours | {"bare echo, ms": bare["median, ms"], "ratio": ratio, "sets": len(sent)}


def latency() -> None:
    """To the body's joint states, and to the later of the G1's two arm commands."""
    command = JointTrajectory, "right_arm_controller/joint_trajectory"
    rows = {
        "joint states": round_trip([[TRACKER]], JointState, "human/joint_states"),
        "command, two processes": round_trip([[TRACKER], [RETARGETER]], *command),
        "command, one process": round_trip([[TRACKER, RETARGETER]], *command),
    }
    table("From poses to", rows)


def under_load(rate: float, seconds: float, parts: int) -> dict[str, dict[str, object]]:
    """For each part of a run: how many sets were answered, how old they were, and the memory."""
    with tracking(rate) as (network, headset, process):
        ages: dict[float, float] = {}

        def heard(target: ArmTarget) -> None:
            stamp = messages.seconds(target.source_stamp)
            ages.setdefault(stamp, 1000 * (time.perf_counter() - stamp))

        network.node.create_subscription(ArmTarget, "right_arm_target", heard, 100)
        headset.wait_for(lambda: ages, "targets")
        rows = {}
        for part in range(1, parts + 1):
            time.sleep(0.05)
            ages.clear()
            sent = list(headset.play(seconds / parts))
            time.sleep(0.05)
            rows[f"until {part * seconds / parts:.0f} s"] = {
                "sent, Hz": len(sent) / (sent[-1] - sent[0]),
                "answered, %": 100 * len(ages) / len(sent),
                **spread(np.array([*ages.values()])),
                "last set answered": sent[-1] - max(ages) < sent[-1] - sent[-2],
                "memory, MB": process.memory_info().rss / 1e6,
            }
    return rows


def endurance() -> None:
    """Ten minutes at a fast headset's rate. An age runs from a set's stamp to its arm target."""
    table(f"At {RATE} Hz", under_load(RATE, 600, 5))


def flood() -> None:
    """Ten times that rate, and then as many as this process can send."""
    table(f"At {10 * RATE} Hz", under_load(10 * RATE, 30, 3))
    table("Flat out", under_load(100 * RATE, 6, 2))


def outputs() -> None:
    """The tracker's processor time for a set of poses, as one topic after another is heard."""
    topics = {
        "nothing": None,
        "human/joint_states": JointState,
        "right_arm_target": ArmTarget,
        "human/body": BodyState,
        "/tf": TFMessage,
        "human/markers": MarkerArray,
    }
    rows = {}
    with tracking() as (network, headset, process):
        for topic, kind in topics.items():
            if kind:
                heard = arrivals(network, kind, topic)
                headset.wait_for(heard.copy, topic)
            before, sets = sum(process.cpu_times()), len(list(headset.play(10)))
            spent = 1000 * (sum(process.cpu_times()) - before) / sets
            rows[f"and {topic}" if kind else topic] = {"processor, ms": spent}
    table("Subscribed to", rows)


def start(repeats: int = 5) -> None:
    """From starting the tracker's process, while poses stream, to its first body."""
    seconds = []
    with Network(quiet=True) as network:
        headset, bodies = Headset(network), arrivals(network, BodyState, "human/body")
        for _ in range(repeats + 1):
            bodies.clear()
            began, tracker = time.perf_counter(), network.start_together(TRACKER)
            headset.wait_for(lambda: bodies, "a body")
            seconds.append(bodies[0] - began)
            tracker.stop()
            time.sleep(0.1)
    # The very first start on a machine also compiles.
    table(
        "Start", {"first body": {"median, s": np.median(seconds[1:]), "worst, s": max(seconds[1:])}}
    )


def faults(repeats: int = 5) -> None:
    """Milliseconds from causing each fault to the tick that sends the brake."""
    times = {}
    with Network(quiet=True) as network:
        rig = Rig(network, "trajectory")
        for fault in FAULTS:
            times[fault] = [1000 * rig.provoke(fault) for _ in range(repeats)]
        times["the tracker is killed"] = []
        for _ in range(repeats):
            rig.engage()
            seen, began = len(rig.statuses), time.time()
            rig.tracker.popen.kill()
            status = rig.next_stop(seen)
            times["the tracker is killed"].append(
                1000 * (messages.seconds(status.header.stamp) - began)
            )
            rig.tracker = network.start("body_tracker", height=HEIGHT)
    table(
        "Fault",
        {name: {"median, ms": np.median(t), "worst, ms": max(t)} for name, t in times.items()},
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, flood, endurance, outputs, start, faults)}
    for name in sys.argv[1:] or parts:
        (parts | {"echo": echo})[name]()
