"""Drag a hand in the browser, and the whole body follows. It needs no ROS."""

import time

import numpy as np

from humanik_ros import JOINT_NAMES, BodyTracker, Handle, PoseEditor, Skeleton
from humanik_ros.body.anatomy import PARENTS
from humanik_ros.motion.scripted import scripted_poses
from humanik_ros.nodes.page.private_server import PrivateServer

base = BodyTracker(Skeleton.from_height(1.75)).step(0.0, *scripted_poses(np.zeros(1))[0])
editor, server = PoseEditor(), PrivateServer()
wrist = base.positions[JOINT_NAMES.index("left_wrist")]
hand = server.scene.add_transform_controls("/hand", 0.2, disable_rotations=True, position=wrist)
server.scene.add_grid("/floor")

while True:
    body = editor.edit(base, [Handle("left_wrist", position=hand.position)], mode="global")
    bones = np.stack([body.positions, body.positions[PARENTS]], axis=1)
    server.scene.add_line_segments("/body", bones, (96, 146, 212), thickness=0.03)
    time.sleep(1 / 30)
