"""ros2_control's topics, services and actions, around controllers that run in cycles."""

import time

import numpy as np
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from controllers import TrajectoryController
from rclpy.action import ActionServer
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from humanik_ros.nodes.runtime import messages

CYCLE = 0.01


def clock():
    """The robot's, which is two hours ahead of ours."""
    return time.time() + 7200


class Forward:
    """A forward_command_controller. It listens while inactive too, as all controllers do."""

    kind, topic = Float64MultiArray, "commands"

    def __init__(self, node, group, positions, heard):
        self.group, self.names, self._heard = group, group.joint_names, heard
        node.create_subscription(self.kind, f"{group.controller}/{self.topic}", self._hear, 1)
        self.activate(positions)

    def activate(self, positions):
        self.is_active, self._command = True, positions

    def update(self, measured):
        return self._command

    def _hear(self, message):
        self._heard.append((time.monotonic(), message))
        if self.is_active:
            self._obey(message)

    def _obey(self, message):
        self._command = np.array(message.data)


class Trajectory(Forward):
    """Humble's joint_trajectory_controller, with its defaults. A message on its topic replaces a
    goal's trajectory, and that goal succeeds when the message ends. Only a goal ends a goal."""

    kind, topic = JointTrajectory, "joint_trajectory"

    def __init__(self, node, group, positions, heard):
        self._model, self._outcome = TrajectoryController(positions, CYCLE, "humble"), None
        super().__init__(node, group, positions, heard)
        name = group.controller
        self._states = node.create_publisher(
            JointTrajectoryControllerState, f"{name}/controller_state", 1
        )
        self._state, self._cycles = JointTrajectoryControllerState(joint_names=self.names), 0
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            f"{name}/follow_joint_trajectory",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
        )

    def activate(self, positions):
        self.is_active = True
        self._model.activate(positions)

    def update(self, measured):
        now = clock()
        self._model.is_active, self._cycles = self.is_active, self._cycles + 1
        command = self._model.update(now, measured)
        if self._model.has_ended(now):
            self._end_goal(True)
        if self.is_active and self._cycles % 2:
            self._state.header.stamp = messages.to_stamp(now)
            self._state.reference.positions = self._model.reference.tolist()
            self._state.feedback.positions = measured[0].tolist()
            self._states.publish(self._state)
        return command

    def _obey(self, message):
        assert message.joint_names == self.names
        times = [messages.seconds(point.time_from_start) for point in message.points]
        points = [(point.positions, point.velocities) for point in message.points]
        self._model.receive(clock(), messages.seconds(message.header.stamp), times, points)

    def _end_goal(self, has_succeeded):
        if self._outcome:
            self._outcome.set_result(has_succeeded)
        self._outcome = None

    async def _execute(self, goal):
        self._end_goal(False)
        self._obey(goal.request.trajectory)
        self._outcome = Future()
        goal.succeed() if await self._outcome else goal.abort()
        return FollowJointTrajectory.Result()


def serve_manager(node, controllers):
    def answer(_, response):
        response.controller = [
            ControllerState(
                name=controller.group.controller,
                state="active" if controller.is_active else "inactive",
                claimed_interfaces=[f"{name}/position" for name in controller.names],
            )
            for controller in controllers
        ]
        return response

    node.create_service(ListControllers, "controller_manager/list_controllers", answer)
