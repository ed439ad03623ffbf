"""What the launch files' nodes give RViz to draw, before and after their inputs arrive."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from drawn import Drawn
from geometry_msgs.msg import PoseStamped
from humanik_ros.msg import ArmTarget, BodyState
from network import wait_for
from rig import ArmSdkG1
from robots import robot
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED
from humanik_ros.nodes.runtime.graph import NodeSpec, viewer_of, with_robot


def launched(network, output, **parameters):
    """Start what teleop.launch.py does, except for the retargeter."""
    world = {"world_frame": parameters.get("world_frame", "world")}
    nodes = with_robot(
        NodeSpec("body_tracker", world),
        NodeSpec("retargeter", {"output": output}),
        NodeSpec("simulated_robot", parameters),
    )
    network.start_together(*(node for node in nodes if node.name != "retargeter"))
    return nodes


def test_a_figure_waits_for_poses_and_nothing_else_takes_it_for_a_person(network):
    drawn = Drawn(network, "tracking")
    topics = {
        "human/body": BodyState,
        "left_arm_target": ArmTarget,
        "human/joint_states": JointState,
    }
    heard = [network.record(kind, topic) for topic, kind in topics.items()]
    network.start("body_tracker", height=1.75)
    drawn.wait_for([], ["poses"])
    heights = [drawn.pose_of(m)[2, 3] for m in drawn.named("waiting") if not m.text]
    assert 0 < min(heights) < 0.05 and 1.6 < max(heights) < 1.75
    assert not any(heard) and set(drawn.edges) == {"human/floor"}

    player = network.start("pose_player")
    drawn.wait_for(["Operator"])
    assert not drawn.named("waiting")
    player.stop()
    drawn.wait_for(["Operator"], ["poses"])
    assert len(drawn.named("waiting")) == 1

    # The balls ride on their joints, and each circle passes through its elbow or knee.
    balls = {ball.header.frame_id: drawn.pose_of(ball) for ball in drawn.named("trackers")}
    assert set(balls) == {"human/head", "human/left_wrist", "human/right_wrist"}
    assert all(np.allclose(pose, drawn.transform(name), atol=0.01) for name, pose in balls.items())
    middles = "left_elbow", "right_elbow", "left_knee", "right_knee"
    for circle, joint in zip(drawn.named("swivel circles"), middles, strict=True):
        points = np.array([(p.x, p.y, p.z, 1) for p in circle.points]) @ drawn.pose_of(circle).T
        assert np.linalg.norm(points - drawn.transform(f"human/{joint}")[:, 3], axis=1).min() < 0.03
    assert all(marker.frame_locked for marker in drawn.markers.values())

    # An RViz that opens now gets the last body, with the stamp that it had.
    transforms = network.record(TFMessage, "/tf")
    Drawn(network, "tracking").wait_for(["Operator"], ["poses"])
    stamp = wait_for(transforms.copy, "the last body")[0].transforms[0].header.stamp
    assert stamp == heard[0][-1].header.stamp


def test_an_arm_whose_root_is_called_world_stands_on_a_table_beside_the_operator(network):
    drawn = Drawn(network, "demo")
    network.start_together(
        NodeSpec("body_tracker", {}), NodeSpec("simulated_robot", {"robot": "xarm7"})
    )
    drawn.wait_for(["Robot"], ["poses"])
    assert "world" not in drawn.edges
    assert drawn.transform("link_base")[:3, 3] == pytest.approx((0, 1.3, 0.75))
    boxes = wait_for(lambda: drawn.named("table"), "the table")
    ends = [drawn.pose_of(box)[2, 3] + side * box.scale.z / 2 for box in boxes for side in (-1, 1)]
    assert (min(ends), max(ends)) == pytest.approx((0, 0.75))


def test_a_previews_goal_is_drawn_in_its_base_for_a_moment(network):
    drawn = Drawn(network, "teleop")
    launched(network, "preview", robot="panda")
    drawn.wait_for(["Preview"], ["poses"])
    goal, goals = PoseStamped(), network.node.create_publisher(PoseStamped, "right_hand_goal", 1)
    goal.pose.position.x = 0.4
    (axes,) = wait_for(lambda: goals.publish(goal) or drawn.named("right_hand_goal"), "the axes")
    assert drawn.pose_of(axes)[:3, 3] == pytest.approx((0.4, 1.3, 0.75))
    assert 0 < messages.seconds(axes.lifetime) < 0.5


ON_A_STAND = """<link name="ground"/><joint name="stand" type="fixed"><origin xyz="0.2 0 0.9"/>
<parent link="ground"/><child link="panda_link0"/></joint></robot>"""


@pytest.mark.parametrize(
    ("name", "world_frame", "link", "height"),
    [
        ("g1", "world", "pelvis", 0.793),
        ("g1", "pelvis", "pelvis", 0.793),
        ("xarm7", "world", "link_base", 0.75),
        ("panda", "ground", "panda_link0", 0.75),
    ],
)
def test_a_real_robot_is_drawn_beside_the_operator_once_its_driver_speaks(
    network, name, world_frame, link, height
):
    drawn, model = Drawn(network, "teleop"), robot(name)
    nodes = launched(network, "trajectory", robot=name, world_frame=world_frame)
    drawn.wait_for([], ["poses", "robot_description"])
    urdf = model.description.with_file_meshes()
    urdf = urdf.replace("</robot>", ON_A_STAND) if name == "panda" else urdf
    descriptions = network.node.create_publisher(String, "robot_description", LATCHED)
    descriptions.publish(String(data=urdf))
    drawn.wait_for([], ["poses", "joint_states"])

    # A driver may report the arms alone.
    joints = np.concatenate([arm.joints for arm in model.arms.values()])
    names, q = [model.description.joint_names[joint] for joint in joints], model.ready
    states = network.node.create_publisher(JointState, "joint_states", 1)
    timer = network.node.create_timer(
        0.05, lambda: states.publish(JointState(name=names, position=q[joints].tolist()))
    )
    on_page = network.record(JointState, dict(viewer_of(nodes).remappings)["joint_states"])
    drawn.wait_for(["Robot"], ["poses"])
    assert drawn.transform(f"display/{link}")[:3, 3] == pytest.approx((0, 1.3, height))
    tip = model.description.mount(model.config.arms["right"].tip)
    np.testing.assert_allclose(
        drawn.transform(f"display/{model.config.arms['right'].tip}"),
        drawn.transform(f"display/{link}")
        @ model.description.frames(q, link)[tip.body]
        @ tip.transform,
        atol=1e-9,
    )
    assert wait_for(on_page.copy, "the page's joints")[0].name == model.description.joint_names

    # The driver's own frames get no parent from us, and lie on the copy's.
    assert all(frame.startswith(("display/", "human/")) for frame in drawn.edges.copy())
    if (copy := drawn.transform(f"display/{world_frame}")) is not None:
        np.testing.assert_allclose(drawn.transform(world_frame), copy, atol=1e-9)
    assert drawn.transform(world_frame) is not None
    timer.cancel()
    drawn.wait_for(["Robot"], ["poses", "joint_states"])


def test_a_g1_under_arm_sdk_is_drawn_from_lowstate(network):
    pytest.importorskip("unitree_hg")
    drawn = Drawn(network, "teleop")
    launched(network, "arm_sdk")
    drawn.wait_for([], ["poses", "lowstate"])
    g1 = ArmSdkG1(network.node, "arm_sdk")
    drawn.wait_for(["Robot"], ["poses"])
    g1.silent, description = True, g1.robot.description
    time.sleep(0.2)
    wrist = description.mount("left_wrist_yaw_link")
    found = np.linalg.inv(drawn.transform("display/pelvis")) @ drawn.transform(
        "display/left_wrist_yaw_link"
    )
    expected = description.frames(g1.path[-1], "pelvis")[wrist.body] @ wrist.transform
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_launchs_parameter_file_lasts_as_long_as_its_process():
    code = (
        "from humanik_ros.nodes.runtime.graph import parameter_file;"
        "path = parameter_file({}); print(open(path).read(), path)"
    )
    text, path = subprocess.check_output([sys.executable, "-c", code], text=True).split(maxsplit=1)
    assert text == "{}" and not Path(path.strip()).exists()
