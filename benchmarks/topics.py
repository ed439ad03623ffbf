"""Latency over DDS between processes, and how soon each fault starts the brake.

make bench NAME=topics
"""

import sys
import threading
import time

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from network import Network, wait_for
from people import HEIGHT, script
from rig import FAULTS, Rig
from sensor_msgs.msg import JointState

from benchmarks.report import table
from humanik_ros.devices.source import POSE_TOPICS
from humanik_ros.nodes import messages
from humanik_ros.nodes.base import NEWEST


def echo() -> None:
    """The least that an rclpy node can do: send one pose back."""
    rclpy.init()
    node = rclpy.create_node("echo")
    node.create_subscription(
        PoseStamped, "ping", node.create_publisher(PoseStamped, "pong", 10).publish, NEWEST
    )
    rclpy.spin(node)


def latency() -> None:
    """From publishing a set's last pose to receiving its joint states, beside a bare echo."""
    with Network() as network:
        network.start("body_tracker", height=HEIGHT)
        network.run(sys.executable, "-m", "benchmarks.topics", "echo")
        node, answered, heard = network.node, threading.Event(), []
        for kind, topic in ((JointState, "human/joint_states"), (PoseStamped, "pong")):
            node.create_subscription(
                kind, topic, lambda _: heard.append(time.perf_counter()) or answered.set(), 10
            )
        cases = {"body_tracker": POSE_TOPICS, "bare echo": ("ping",)}
        publishers = {
            name: [node.create_publisher(PoseStamped, t, 1) for t in topics]
            for name, topics in cases.items()
        }
        wait_for(
            lambda: all(p.get_subscription_count() for ps in publishers.values() for p in ps),
            "the nodes",
        )
        times: dict[str, list[float]] = {name: [] for name in cases}
        for stamp, poses in zip(*script(12, rate=90, start=1), strict=True):
            for name, own in publishers.items():
                sent = [PoseStamped() for _ in own]
                for message, pose in zip(sent, poses.tolist(), strict=False):
                    message.header.stamp = messages.to_stamp(stamp)
                    messages.write_pose(message.pose, pose)
                answered.clear()
                for publisher, message in zip(own, sent, strict=True):
                    began = time.perf_counter()
                    publisher.publish(message)
                if answered.wait(0.2):
                    times[name].append(1000 * (heard[-1] - began))
                time.sleep(0.004)
    table(
        "Round trip",
        {
            n: {"median, ms": np.median(t[90:]), "p99, ms": np.percentile(t[90:], 99)}
            for n, t in times.items()
        },
    )


def faults(repeats: int = 5) -> None:
    """Milliseconds from causing each fault to the tick that sends the brake."""
    times = {}
    with Network() as network:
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
    for part in [echo] if "echo" in sys.argv else [latency, faults]:
        part()
