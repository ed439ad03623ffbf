import sys
import time

import pytest
import rclpy
from browser import needs_chromium, page_of, picture
from humanik_ros.msg import GroupStatus, TeleopStatus
from network import wait_for
from rig import Operator
from sensor_msgs.msg import Joy

from humanik_ros.nodes.runtime.graph import NodeSpec, overrides, parameter_file
from humanik_ros.settings import shipped


@needs_chromium
def test_the_demos_page_shows_a_moving_person_and_robot(network):
    demo = network.run(
        sys.executable, "-m", "humanik_ros.cli.main", "demo", "--domain", str(network.domain)
    )
    demo.wait_for_log("engaged")
    with page_of(demo) as page:
        page.get_by_text("height 1.75 m").wait_for(timeout=90_000)
        page.get_by_text("latency").nth(1).wait_for(timeout=90_000)
        page.get_by_text("engaged").first.wait_for(timeout=90_000)

        def person_and_robot():
            pixels = picture(page)
            person = pixels[:, :450, 2] - pixels[:, :450, 0] > 40
            robot = pixels[120:320, 480:670].max(axis=2) < 200
            return [person, robot] if min(person.sum(), robot.sum()) > 500 else []

        def both_moved():
            masks = zip(first, person_and_robot() or first, strict=True)
            return all((before != now).sum() > 50 for before, now in masks)

        first = wait_for(person_and_robot, "both to be drawn")
        wait_for(both_moved, "both to move")
    assert demo.stop() == 0 and "Traceback" not in demo.log


@pytest.mark.parametrize("section", ["/**/retargeter", "retargeter", "/**"])
def test_launch_arguments_win_over_a_parameter_file(network, tmp_path, section):
    mine = tmp_path / "mine.yaml"
    mine.write_text(f"{section}: {{ros__parameters: {{output: position, robot: talos, n: 1.5}}}}")
    given = {"output": "preview", "robot": "", "n": "1.8", "urdf": "a: [ü]"}
    specs = [NodeSpec("retargeter", given), NodeSpec("body_tracker", {"height": "1.8"})]
    files = shipped("config") / "nodes.yaml", mine, parameter_file(overrides(specs, {}))
    node = rclpy.create_node(
        "retargeter",
        context=network.node.context,
        cli_args=["--ros-args", *(word for f in files for word in ("--params-file", str(f)))],
        automatically_declare_parameters_from_overrides=True,
    )
    assert {name: node.get_parameter(name).value for name in given} == given | {"robot": "talos"}
    assert not node.has_parameter("height")
    node.destroy_node()


def test_the_player_never_presses_the_deadman_of_a_real_robot(network):
    network.start("pose_player", joy=True)
    joys, status = (
        network.record(Joy, "preview/left_joy"),
        network.node.create_publisher(TeleopStatus, "teleop_status", 1),
    )

    def after_hearing(output):
        wait_for(lambda: status.get_subscription_count() and joys, "the player")
        for _ in range(5):
            status.publish(
                TeleopStatus(output=output, groups=[GroupStatus(name="left", phase="idle")])
            )
            time.sleep(0.05)
        return any(joy.buttons[1] for joy in joys[:])

    assert not after_hearing("trajectory") and after_hearing("preview")


def test_the_trigger_drives_a_gripper_action_only_under_the_deadman(network):
    from control_msgs.action import GripperCommand
    from rclpy.action import ActionServer

    goals = []

    def on_goal(handle):
        goals.append(handle.request.command.position)
        handle.succeed()
        return GripperCommand.Result()

    server = ActionServer(network.node, GripperCommand, "panda_gripper/gripper_action", on_goal)
    topic = "panda_arm_controller/joint_trajectory"
    network.start("simulated_robot", ((f"preview/{topic}", topic),), robot="panda")
    network.start("retargeter", robot="panda", output="trajectory")
    network.start("body_tracker")
    operator, statuses = Operator(network.node), network.record(TeleopStatus, "teleop_status")
    wait_for(
        lambda: statuses and statuses[-1].groups and not statuses[-1].groups[0].fault, "readiness"
    )
    for operator.trigger in (0.5, 1.0, 0.0):
        time.sleep(0.1)
    assert not goals

    def squeeze():
        for operator.deadman, operator.trigger in ((False, 0.0), (True, 0.0), (True, 0.75)):
            time.sleep(0.3)
        return goals

    assert wait_for(squeeze, "a goal")[-1] == pytest.approx(0.039 / 4)
    server.destroy()
