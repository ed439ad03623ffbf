"""The viewer node: several tabs at once, and the goals that it draws."""

import re
import sys
from contextlib import ExitStack

import msgspec
import numpy as np
import viser
from browser import needs_chromium, page_of, picture
from geometry_msgs.msg import PoseStamped
from network import wait_for
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from websockets.sync.client import connect

from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED

CAMERA = {
    "type": "ViewerCameraMessage",
    "wxyz": [1, 0, 0, 0],
    "position": [3, 0, 1],
    "look_at": [0, 0, 1],
    "up_direction": [0, 0, 1],
    "fov": 1,
    "near": 0.1,
    "far": 100,
    "image_height": 500,
    "image_width": 1000,
}


def test_tabs_come_and_go_without_a_race_with_the_servers_thread(network, monkeypatch):
    # In this mode, asyncio raises at every call from the wrong thread, and not only by bad luck.
    monkeypatch.setenv("PYTHONASYNCIODEBUG", "1")
    options = "--edit", "--domain", str(network.domain)
    demo = network.run(sys.executable, "-m", "humanik_ros.cli.main", "demo", *options)
    demo.wait_for_log("Open http")
    demo.wait_for_log("engaged")
    address = re.search(r"Open http(\S+)", demo.log)[1]
    for _ in range(3):
        with ExitStack() as stack:
            tabs = []
            for _ in range(3):
                tab = connect(
                    f"ws{address}",
                    subprotocols=[f"viser-v{viser.__version__}"],
                    max_size=None,
                    max_queue=None,
                )
                tabs.append(stack.enter_context(tab))
                tab.send(msgspec.msgpack.encode(CAMERA))
                assert all(tab.recv(30) for tab in tabs for _ in range(3))
    assert demo.stop() == 0 and "Traceback" not in demo.log


WAIST = """<robot name="waist"><link name="pelvis"/><link name="torso"/>
<joint name="waist" type="continuous">
<parent link="pelvis"/><child link="torso"/><origin xyz="0 0 1"/><axis xyz="0 0 1"/>
</joint></robot>"""


@needs_chromium
def test_a_goal_is_drawn_in_its_links_frame_for_as_long_as_it_arrives(network):
    viewer, node = network.start("viewer"), network.node
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data=WAIST))
    joints = node.create_publisher(JointState, "joint_states", 1)
    goals, sent = node.create_publisher(PoseStamped, "left_hand_goal", 1), []

    def publish():
        joints.publish(JointState(name=["waist"], position=[np.pi / 2]))
        for goal in sent[:]:
            goals.publish(goal)

    def send(frame, pose):
        goal = PoseStamped()
        goal.header.frame_id = frame
        messages.write_pose(goal.pose, pose)
        sent[:] = [goal]

    def axes():
        """The only coloured pixels, without a person."""
        return np.ptp(picture(page), axis=2) > 100

    def drawn(frame, pose):
        send(frame, pose)
        pixels = wait_for(lambda: [found] if (found := axes()).any() else [], "the goal", 60)[0]
        sent.clear()
        wait_for(lambda: not axes().any(), "the goal to be hidden", 60)
        return pixels

    node.create_timer(0.02, publish)
    with page_of(viewer) as page:
        page.wait_for_selector("canvas[data-engine]", timeout=90_000)
        in_root = drawn("pelvis", messages.on_floor(0.0, 0.8, np.pi / 2, 1.0))
        in_torso = drawn("preview/torso", messages.on_floor(0.8, 0.0, 0.0, 0.0))
        assert (in_root & in_torso).sum() > 0.8 * (in_root | in_torso).sum()
        send("torso", [np.nan] * 7)
        viewer.wait_for_log("left_hand_goal has a NaN")
    assert viewer.stop() == 0 and "Traceback" not in viewer.log


@needs_chromium
def test_a_table_arm_has_its_table_beside_the_operators_place(network):
    viewer = network.start("viewer")
    network.start("simulated_robot", robot="xarm7")

    def wood():
        """The columns with brown pixels. The operator would stand left of the middle."""
        red, green, blue = picture(page)[:, :670].transpose(2, 0, 1)
        is_wood = (red - blue > 25) & (red > green) & (green > blue)
        return is_wood.nonzero()[1].tolist() if is_wood.sum() > 1000 else []

    with page_of(viewer) as page:
        page.wait_for_selector("canvas[data-engine]", timeout=90_000)
        assert np.median(wait_for(wood, "the table", 60)) > 500
