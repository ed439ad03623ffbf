"""A robot's model: its URDF, arm inverse kinematics, self-collision and controllers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from humanik_ros.robot.ik.arm import Arm

__all__ = ["Arm"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a node without a robot never waits for the mesh libraries.
    if name != "Arm":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.ik.arm").Arm
