"""The controllers and the mock hardware, read back from the files that ros2_control would get."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from robots import PRESETS, robot

from humanik_ros.errors import HumanikError
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot
from humanik_ros.robot.ros2_control.mock_hardware import mock_driver, mock_urdf

FOLDER = Path(__file__).parents[3] / "config/controllers"


def sections(content):
    return {name.removeprefix("/**/"): each["ros__parameters"] for name, each in content.items()}


def shipped(name):
    return sections(yaml.safe_load((FOLDER / f"{name}.yaml").read_text()))


def changed(folder, text):
    (folder / "mine.yaml").write_text(text)
    return Robot(RobotConfig.load(str(folder / "mine.yaml")))


@pytest.mark.parametrize("name", PRESETS)
def test_each_commanded_joint_has_one_controller_and_every_joint_starts_ready(name):
    pinocchio = pytest.importorskip("pinocchio")
    driver = mock_driver(robot(name), "trajectory", "jazzy")
    joints = ElementTree.fromstring(driver.urdf).findall("ros2_control/joint")
    start = {
        joint.get("name"): float(joint.findtext("state_interface[@name='position']/param"))
        for joint in joints
    }
    assert set(start) == set(pinocchio.buildModelFromXML(driver.urdf).names[1:])
    assert start == dict(zip(robot(name).description.joint_names, robot(name).ready, strict=True))

    own = [sections(driver.parameters).get(node, {}) for node in driver.controllers]
    claimed = [joint for each in own if each for joint in each.get("joints") or [each["joint"]]]
    commanded = [joint.get("name") for joint in joints if joint.findall("command_interface")]
    assert sorted(claimed) == sorted(commanded)


def test_the_vendors_hardware_plugin_is_never_loaded():
    def plugins(urdf):
        return [each.text for each in ElementTree.fromstring(urdf).findall("*/hardware/plugin")]

    assert "mock" not in plugins(robot("xarm7").description.xml)[0]
    assert plugins(mock_urdf(robot("xarm7"))) == ["mock_components/GenericSystem"]


def test_names_stay_text_and_none_is_taken_for_a_longer_one(tmp_path):
    urdf = (Path(__file__).parents[1] / "srs_arm.urdf").read_text()
    urdf = urdf.replace('"j2"', '"j1&quot;/&gt;&lt;plugin&gt;&amp;"').replace('"j3"', '"j10"')
    (tmp_path / "srs_arm.urdf").write_text(urdf)
    mine = changed(tmp_path, (Path(__file__).parents[1] / "srs_arm.yaml").read_text())
    system = ElementTree.fromstring(mock_urdf(mine)).find("ros2_control")
    names = [joint.get("name") for joint in system.findall("joint")]
    assert 'j1"/><plugin>&' in names and len([*system.iter("plugin")]) == 1
    # This is how GenericSystem finds an interface's joint.
    assert [next(n for n in names if n in f"{name}/position") for name in names] == names


@pytest.mark.parametrize(
    ("changes", "mimics"),
    [
        ("", True),
        ("arms: {right: {gripper: {joint: panda_finger_joint2}}}", False),
        ("arms: {right: {gripper: null}}\nlocked: [panda_finger_joint1]", False),
    ],
)
def test_a_joint_mimics_unless_it_is_commanded_or_its_source_is_locked(tmp_path, changes, mimics):
    urdf = ElementTree.fromstring(mock_urdf(changed(tmp_path, f"like: panda\n{changes}")))
    finger = urdf.find("ros2_control/joint[@name='panda_finger_joint2']")
    found = finger.get("mimic"), {each.get("name"): each.text for each in finger.findall("param")}
    following = None, {"mimic": "panda_finger_joint1", "multiplier": "1.0"}
    assert found == (following if mimics else ("false", {}))


@pytest.mark.parametrize(
    ("distro", "own", "vendors"),
    [
        ("humble", "position_controllers", "position_controllers"),
        ("jazzy", "parallel_gripper_action_controller", "position_controllers"),
        ("kilted", "parallel_gripper_action_controller", "parallel_gripper_action_controller"),
    ],
)
def test_a_grippers_controller_is_one_that_the_distribution_has(distro, own, vendors):
    for name, plugin in ("so101", own), ("fr3", vendors):
        assert f"'{plugin}/GripperActionController'" in str(
            mock_driver(robot(name), "position", distro).parameters
        )


def test_the_shipped_files_have_the_drivers_rates_and_grippers():
    franka, talos = shipped("fr3_trajectory"), shipped("talos_position")
    assert franka["controller_manager"]["update_rate"] == 1000
    assert shipped("xarm7_trajectory")["controller_manager"]["update_rate"] == 150
    assert "gripper" not in str(franka).lower()
    assert franka["fr3_arm_controller"]["command_interfaces"] == ["effort"]
    assert talos["arm_left_controller"]["joints"] == [f"arm_left_{n}_joint" for n in range(1, 8)]
    assert talos["gripper_left_controller"]["joints"] == ["gripper_left_joint"]
    types = talos["controller_manager"]
    assert types["arm_left_controller"]["type"].endswith("/ForwardCommandController")
    assert types["gripper_left_controller"]["type"].endswith("/JointTrajectoryController")
    assert types["joint_state_broadcaster"]["type"].endswith("/JointStateBroadcaster")


def test_a_gripper_cannot_share_its_arms_controller(tmp_path):
    text = "like: so101\narms: {right: {gripper: {action: arm_controller/gripper_cmd}}}"
    with pytest.raises(HumanikError, match="a name of its own"):
        mock_driver(changed(tmp_path, text), "trajectory", "jazzy")
