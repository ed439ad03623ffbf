"""What the hardware is told by real ros2_control, on its mock hardware. It needs a sourced ROS.

make bench NAME=controllers [ARGS="trajectory position"]
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from controllers import rates
from humanik_ros.msg import TeleopStatus
from network import Network
from people import HEIGHT, script
from rclpy.serialization import deserialize_message
from rig import RATE, Operator, Rig
from robots import robot
from scipy.ndimage import gaussian_filter1d
from sensor_msgs.msg import JointState

from benchmarks.report import table
from humanik_ros.nodes.runtime import messages
from humanik_ros.teleop.safety.supervisor import Supervisor
from humanik_ros.teleop.thresholds import Thresholds
from humanik_ros.teleop.tick_result import OutputTraits

ENGAGEMENTS = (6.0, 2.3, 4.1, 5.2)
"""Seconds. Each ends with a release in mid-motion."""


def wave(pace: float) -> np.ndarray:
    """The script's wave, `pace` times as fast."""
    return script(4.5, RATE / pace, start=2.3)[1]


class MockRig(Rig):
    """The scripted operator, the two nodes, and a robot on the mock hardware."""

    def __init__(self, network: Network, name: str, output: str, rate: int) -> None:
        launch = f"ros2 launch humanik_ros mock.launch.py robot:={name} output:={output}"
        self.robot = network.run(*launch.split(), f"update_rate:={rate}")
        self.robot.wait_for_log("The mock robot is ready")
        network.start("body_tracker", height=HEIGHT)
        self.retargeter = network.start("retargeter", output=output, robot=name, speed=2.0)
        self.operator = Operator(network.node, wave(0.4))
        self.statuses, self._undo = network.record(TeleopStatus, "teleop_status"), []


@contextmanager
def mock(name: str, output: str, rate: int) -> Iterator[tuple[Network, MockRig]]:
    """A robot on the mock hardware, ready to be engaged."""
    with Network(quiet=True) as network:
        rig = MockRig(network, name, output, rate)
        rig.release()
        yield network, rig
        rig.robot.stop()


def drive(name: str, output: str, rate: int, kind: type, topic: str) -> tuple[list, np.ndarray]:
    """The messages on `topic`, during a slow wave and then one that is too fast for the robot; and
    (T, 4), when and where the right hand was in the slow one."""
    with mock(name, output, rate) as (network, rig):
        heard: list[bytes] = []
        network.node.create_subscription(kind, topic, heard.append, 2000, raw=True)
        rig.engage(2)
        rig.operator.right_hand.clear()
        time.sleep(8)
        hand = np.array(rig.operator.right_hand)
        rig.release()
        rig.operator.script = wave(1.5)
        for seconds in ENGAGEMENTS:
            rig.engage(seconds)
        rig.release()
    return [deserialize_message(data, kind) for data in heard], hand


def lag(name: str, stamps: np.ndarray, angles: np.ndarray, hand: np.ndarray) -> float:
    """The milliseconds that best line up the tip's velocity with the hand's."""
    arm, grid = robot(name).arms["right"], np.arange(hand[0, 0], hand[-1, 0], 0.001)
    tips = np.array([arm.forward(q)[0][:3] for q in angles])
    theirs, ours = (
        gaussian_filter1d([np.interp(grid, t, axis) for axis in path.T], 20, order=1)
        for t, path in ((hand[:, 0], hand[:, 1:]), (stamps, tips))
    )
    middle = theirs[:, 100:-300]
    shifted = (ours[:, 100 + k : k - 300] for k in range(200))
    return int(np.argmax([np.sum(middle * own) / np.linalg.norm(own) for own in shifted]))


def figures(name: str, times: np.ndarray, angles: np.ndarray, is_sound: np.ndarray) -> dict:
    """Of the right arm's cycles in motion, whose last two intervals `is_sound` (T - 1,)."""
    model = robot(name)
    limits = Supervisor(model, Thresholds(), OutputTraits()).limits[
        :2, model.groups["right"].joints
    ]
    speed, acceleration = (
        (values / limit).max(axis=1)
        for values, limit in zip(rates(times, angles), limits, strict=True)
    )
    counts = is_sound[1:] & is_sound[:-1] & (speed[1:] + speed[:-1] > 0)
    return {
        "cycles": int(counts.sum()),
        "top speed, % of limit": 100 * speed[is_sound].max(),
        "cycles over the speed limit by 5%, %": 100 * np.mean(speed[1:][counts] > 1.05),
        "cycles over the acceleration limit, %": 100 * np.mean(acceleration[counts] > 1),
    }


def trajectory(name: str, rate: int) -> dict:
    """By the controller's own reports, at the times for which it sampled the trajectory."""
    topic = f"{robot(name).groups['right'].controller}/controller_state"
    reports, hand = drive(name, "trajectory", rate, JointTrajectoryControllerState, topic)
    stamps = np.array([messages.seconds(report.header.stamp) for report in reports])
    sampled = np.diff([messages.seconds(report.reference.time_from_start) for report in reports])
    # That time starts anew with each motion.
    steps = np.where(abs(sampled - np.diff(stamps)) < 0.05, sampled, np.diff(stamps))
    angles = np.array([report.output.positions for report in reports])
    found = figures(name, np.r_[0, steps.cumsum()], angles, steps > 0)
    return found | {"lag, ms": lag(name, stamps, angles, hand)}


def position(name: str, rate: int) -> dict:
    """By the joint states, which repeat each command, in cycles that came when they were due."""
    topic, names = robot(name).config.joint_states[0], robot(name).groups["right"].joint_names
    states, hand = drive(name, "position", rate, JointState, topic)
    stamps = np.array([messages.seconds(state.header.stamp) for state in states]) - 1 / rate
    angles = np.array([[state.position[state.name.index(n)] for n in names] for state in states])
    found = figures(
        name, np.arange(len(stamps)) / rate, angles, abs(np.diff(stamps) * rate - 1) < 0.4
    )
    return found | {"lag, ms": lag(name, stamps, angles, hand)}


if __name__ == "__main__":
    for output in sys.argv[1:] or ("trajectory", "position"):
        measure = {"trajectory": trajectory, "position": position}[output]
        cases = [(name, rate) for name in ("g1", "panda") for rate in (100, 500)]
        table(output, {f"{name}, {rate} Hz": measure(name, rate) for name, rate in cases})
