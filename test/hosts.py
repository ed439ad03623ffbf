"""Two test hosts: network namespaces of our own, joined by a link that delays, drops and breaks.

Run as a script, it is a helper inside one of them: `clock` or `watch`.
"""

import fcntl
import json
import os
import random
import select
import struct
import subprocess
import sys
import threading
import time
from collections import deque

_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


class Hosts:
    def __init__(self, delay, loss):
        self.names = [f"hk{os.getpid()}{letter}" for letter in "ab"]
        self.is_cut, self._delay, self._loss, self._running = False, delay, loss, True
        self._taps = []

    def __enter__(self):
        for number, name in enumerate(self.names, start=1):
            self._taps.append(os.open("/dev/net/tun", os.O_RDWR))
            fcntl.ioctl(
                self._taps[-1],
                _TUNSETIFF,
                struct.pack("16sH22x", name.encode(), _TAP_WITHOUT_HEADER),
            )
            ip("netns", "add", name)
            ip("link", "set", name, "netns", name)
            ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", name)
            for device in ("lo", name):
                ip("-n", name, "link", "set", device, "up")
            ip("-n", name, "route", "add", "224.0.0.0/4", "dev", name)
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for name, tap in zip(self.names, self._taps, strict=True):
            os.close(tap)
            ip("netns", "delete", name)

    def command(self, host, *words):
        """Python with `words` on a host. Shared memory is off, or DDS would go round the link."""
        settings = [
            "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET",
            "FASTDDS_BUILTIN_TRANSPORTS=UDPv4",
            "ROS_LOCALHOST_ONLY=0",
        ]
        return ["ip", "netns", "exec", self.names[host], "env", *settings, sys.executable, *words]

    def _carry(self):
        queue, chance = deque(), random.Random(0)
        while self._running:
            for tap in select.select(self._taps, [], [], 0.002)[0]:
                frame = os.read(tap, 65536)
                if not self.is_cut and chance.random() > self._loss:
                    queue.append(
                        (time.monotonic() + self._delay, self._taps[tap == self._taps[0]], frame)
                    )
            while queue and queue[0][0] < time.monotonic():
                os.write(*queue.popleft()[1:])


def helper(role):
    import rclpy
    from humanik_ros.msg import TeleopStatus
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import JointState

    from humanik_ros.nodes.runtime.messages import seconds, to_stamp

    rclpy.init()
    node = rclpy.create_node(role)
    if role == "clock":
        clock = node.create_publisher(Clock, "/clock", 1)
        node.create_timer(0.004, lambda: clock.publish(Clock(clock=to_stamp(time.time() - 86400))))
    else:
        phases = []

        def show(state):
            print(
                json.dumps([seconds(state.header.stamp), phases[-2:], list(state.position)]),
                flush=True,
            )

        node.create_subscription(
            TeleopStatus, "teleop_status", lambda s: phases.extend(g.phase for g in s.groups), 10
        )
        node.create_subscription(JointState, "joint_states", show, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    helper(sys.argv[1])
