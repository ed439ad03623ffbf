"""Robots: their description, arm IK, collision, and guarded teleoperation."""

from humanik_ros.robot.arm import Arm

__all__ = ["Arm"]
