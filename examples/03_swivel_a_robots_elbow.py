"""Swing a Unitree G1's elbow out, while its hand stays where it is."""

import numpy as np

from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.model import Robot

arm = Robot(RobotConfig.load("g1")).arms["left"]
q = np.array([-0.3, 0.3, 0.0, 0.3, 0.0, 0.0, 0.0])
hand, _ = arm.forward(q)

for degrees in (20, 40, 60):
    q = arm.solve(hand, np.radians(degrees), seed=q)
    pose, swivel = arm.forward(q)
    moved = 1000 * np.linalg.norm(pose[:3] - hand[:3])
    print(f"swivel {np.degrees(swivel):.1f} degrees, hand moved {moved:.3f} mm, q = {q.round(2)}")
