"""The prepare_mock executable: `prepare_mock FILE ROBOT OUTPUT UPDATE_RATE`.

It writes a `MockDriver` to FILE as JSON for mock.launch.py, whose Python cannot read a robot.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.runtime.install_hint import missing

if TYPE_CHECKING:
    from rclpy.node import Node

_DISCOVERY_SECONDS = 3.0
_MANAGER_SERVICE = "controller_manager_msgs/srv/ListControllers"


def main() -> None:
    """Write the file, or exit with the reason why not."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _prepare(*sys.argv[1:])
    except HumanikError as error:
        sys.exit(str(error))
    except ImportError as error:
        sys.exit(missing(error.name or str(error)))


def _prepare(file: str, name: str, output: str, update_rate: str) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from humanik_ros.settings import checked

    # The node comes first, so that DDS discovers the others while the robot loads.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node, discovered = rclpy.create_node("prepare_mock"), time.monotonic() + _DISCOVERY_SECONDS
    try:
        from humanik_ros.robot.config import RobotConfig
        from humanik_ros.robot.model import Robot
        from humanik_ros.robot.ros2_control.mock_hardware import mock_driver

        config = RobotConfig.load(name)
        if update_rate:
            values = config.model_dump() | {"update_rate": update_rate}
            config = checked(RobotConfig, values, "bad argument")
        driver = mock_driver(Robot(config), output.lower(), os.environ.get("ROS_DISTRO", ""))
        time.sleep(max(0.0, discovered - time.monotonic()))
        for sign in _signs_of_a_robot(node, config.joint_states[0]):
            raise HumanikError(
                f"{sign}, so a real robot may be in this ROS graph, and would take the commands "
                "meant for the mock. Stop it, or use another ROS_DOMAIN_ID in each terminal."
            )
    finally:
        node.destroy_node()
        rclpy.shutdown()
    Path(file).write_text(json.dumps(asdict(driver)), encoding="utf-8")


def _signs_of_a_robot(node: "Node", driver_topic: str) -> Iterator[str]:
    """A controller manager in any namespace, or a publisher on a topic that the mock would use."""
    # A client alone puts a service in this list, so the node that it is under must be there too.
    services = node.get_service_names_and_types()
    managers = {name.rpartition("/")[0] for name, types in services if _MANAGER_SERVICE in types}
    for name, namespace in node.get_node_names_and_namespaces():
        path = f"{namespace.rstrip('/')}/{name}"
        if name == "controller_manager" or path in managers:
            yield f"the controller manager {path} is already running"
    for topic in (driver_topic, "joint_states", "robot_description"):
        if node.count_publishers(topic):
            yield f"{topic} already has a publisher"


if __name__ == "__main__":
    main()
