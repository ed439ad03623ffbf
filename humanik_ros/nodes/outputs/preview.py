"""The output `preview`: the simulated robot, on topics that no real controller has."""

from collections.abc import Callable

from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from humanik_ros.body.anatomy import Side
from humanik_ros.nodes.outputs.senders import SendersOutput, TrajectorySender
from humanik_ros.nodes.runtime.base import RELIABLE, BaseNode
from humanik_ros.nodes.runtime.graph import PREVIEW_GRIPPER, PREVIEW_TRAJECTORY
from humanik_ros.robot.config import Gripper
from humanik_ros.teleop.session import Session


class PreviewGripper:
    """The simulated gripper, which is wherever it is told to be at once."""

    def __init__(self, node: BaseNode, side: Side, on_done: Callable[[], None]) -> None:
        topic, self._on_done = PREVIEW_GRIPPER.format(side), on_done
        self._publisher = node.create_publisher(Float64MultiArray, topic, RELIABLE)

    def send(self, position: float) -> None:
        """Send the gripper to `position`."""
        self._publisher.publish(Float64MultiArray(data=[position]))
        self._on_done()

    def trouble(self) -> str:
        """There is none that the arms do not have too."""
        return ""


class PreviewOutput(SendersOutput):
    """It reads only `joint_states`, and never a real driver's own topic."""

    def __init__(self, node: BaseNode, session: Session) -> None:
        super().__init__(node, session)
        self._connect(JointTrajectory, PREVIEW_TRAJECTORY, ())
        groups = self.robot.groups.items()
        self.senders = {
            name: TrajectorySender(self, group, session.thresholds) for name, group in groups
        }

    def _gripper(self, side: Side, gripper: Gripper, on_done: Callable[[], None]) -> PreviewGripper:
        return PreviewGripper(self.node, side, on_done)


OUTPUT = PreviewOutput
