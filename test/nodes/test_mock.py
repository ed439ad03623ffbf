"""What mock.launch.py hands to ROS, read by ROS itself, and its care for a real robot."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
import yaml
from network import wait_for
from robots import robot
from sensor_msgs.msg import JointState

from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.robot.ros2_control.mock_hardware import mock_driver

ROOT = Path(__file__).parents[2]


def prepare(network, file, *arguments):
    process = network.run(sys.executable, "-m", "humanik_ros.nodes.prepare_mock", file, *arguments)
    return process.popen.wait(120), process.log


def named(network, name, *arguments, **options):
    arguments = ["--ros-args", *map(str, arguments)]
    return rclpy.create_node(name, context=network.node.context, cli_args=arguments, **options)


def test_ros_reads_the_controller_files_in_any_namespace(network):
    for path in ROOT.glob("config/controllers/*.yaml"):
        section, values = [*yaml.safe_load(path.read_text()).items()][1]
        name = section.rpartition("/")[2]
        node = named(network, name, "--params-file", path, namespace="lab")
        assert node.declare_parameter("joints", [""]).value == values["ros__parameters"]["joints"]
        node.destroy_node()


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_ros_resolves_the_controllers_topics_to_the_drivers_names(network, tmp_path, distro):
    (tmp_path / "mine.yaml").write_text("like: fr3\narms: {right: {controller: /cell/arm}}")
    mine = Robot(RobotConfig.load(str(tmp_path / "mine.yaml")))
    driver = mock_driver(mine, "trajectory", distro)
    manager = driver.parameters["/**/controller_manager"]["ros__parameters"]

    def resolved(name, topic):
        shared = [word for rule in driver.remappings for word in ("-r", rule)]
        node = named(network, name, *manager.get(name, {}).get("node_options_args", shared))
        found = node.resolve_topic_name(topic)
        node.destroy_node()
        return found

    def by_all(topic):
        return {resolved(name, topic) for name in driver.controllers}

    assert by_all("joint_states") == {"/joint_states", "/franka/joint_states"}
    assert "/cell/arm/joint_trajectory" in by_all("~/joint_trajectory")
    assert "/franka_gripper/gripper_action/_action/status" in by_all("~/gripper_cmd/_action/status")
    description = "~/robot_description" if distro == "humble" else "robot_description"
    assert resolved("controller_manager", description) == "/robot_description"


def test_the_arguments_reach_the_controller_manager(network, tmp_path):
    assert prepare(network, tmp_path / "out", "ur5", "Position", "500")[0] == 0
    parameters = json.loads((tmp_path / "out").read_text())["parameters"]
    manager = parameters["/**/controller_manager"]["ros__parameters"]
    assert manager["update_rate"] == 500 and "Forward" in manager["ur_arm_controller"]["type"]


@pytest.mark.parametrize(
    ("output", "rate", "reason"),
    [("arm_sdk", "", "trajectory or position"), ("position", "0", "update_rate")],
)
def test_a_bad_argument_is_named(network, tmp_path, output, rate, reason):
    status, log = prepare(network, tmp_path / "out", "ur5", output, rate)
    assert status == 1 and reason in log and "Traceback" not in log


@pytest.mark.parametrize("sign", ["/lab/controller_manager", "franka/joint_states"])
def test_it_refuses_to_start_beside_what_may_be_a_real_robot(network, tmp_path, sign):
    if sign.endswith("controller_manager"):
        other = named(network, "controller_manager", namespace="lab")
    else:
        other = named(network, "driver")
        other.create_publisher(JointState, sign, 1)
    status, log = prepare(network, tmp_path / "out", "fr3", "trajectory", "")
    other.destroy_node()
    assert status == 1 and sign in log and "ROS_DOMAIN_ID" in log
    assert not (tmp_path / "out").exists()


def test_the_launch_brings_a_robot_up_ready_if_ros2_control_is_installed(network):
    command = ["ros2", "pkg", "prefix", "controller_manager"]
    if not shutil.which("ros2") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs ros2_control")
    launch = network.run("ros2", "launch", "humanik_ros", "mock.launch.py", "robot:=talos")
    launch.wait_for_log("The mock robot is ready")
    state = wait_for(network.record(JointState, "joint_states").copy, "joint states")[0]
    ready = zip(robot("talos").description.joint_names, robot("talos").ready, strict=True)
    assert dict(zip(state.name, state.position, strict=True)) == dict(ready)
    assert launch.stop() == 0
