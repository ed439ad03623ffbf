"""The output `preview`: the simulated robot, on topics that no real controller has."""

from collections.abc import Callable
from typing import Any

from trajectory_msgs.msg import JointTrajectory

from humanik_ros.body.anatomy import Side
from humanik_ros.nodes.outputs.base import GripperPublisher
from humanik_ros.nodes.outputs.senders import SendersOutput, TrajectorySender
from humanik_ros.nodes.runtime.base import BaseNode
from humanik_ros.nodes.runtime.graph import PREVIEW_GRIPPER, PREVIEW_TRAJECTORY
from humanik_ros.robot.config import Gripper
from humanik_ros.teleop.session import Session


class PreviewOutput(SendersOutput):
    """It reads only `joint_states`, and never a real driver's own topic."""

    def __init__(self, node: BaseNode, session: Session) -> None:
        super().__init__(node, session)
        self._connect(JointTrajectory, PREVIEW_TRAJECTORY, ())
        groups = self.robot.groups.items()
        self.senders = {
            name: TrajectorySender(self, group, session.thresholds) for name, group in groups
        }

    def _gripper(self, side: Side, gripper: Gripper, on_done: Callable[[], None]) -> Any:
        return GripperPublisher(self.node, PREVIEW_GRIPPER.format(side), on_done)


OUTPUT = PreviewOutput
