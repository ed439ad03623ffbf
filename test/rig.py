"""A closed loop over real topics: an operator, the two nodes, and a G1 with MuJoCo's physics."""

import gc
import time
from functools import partial

import mujoco
import numpy as np
import ros2_control
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import PoseStamped
from humanik_ros.msg import ArmTarget, TeleopStatus
from network import wait_for
from people import HEIGHT, moved, script
from physics import mujoco_spec
from rclpy.action import ActionClient
from robots import robot
from sensor_msgs.msg import JointState, Joy
from soft_g1 import SoftG1
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from humanik_ros.devices.source import POSE_TOPICS
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED
from humanik_ros.teleop.impedance import MotorCommands

RATE = 90
SIDES = ("left", "right")


class Operator:
    """Waves both arms, stamping with a clock an hour behind ours. Its attributes spoil that."""

    def __init__(self, node, poses=None):
        self._poses = [node.create_publisher(PoseStamped, topic, 1) for topic in POSE_TOPICS]
        self._joys = [node.create_publisher(Joy, f"{side}_joy", 1) for side in SIDES]
        self.script = script(4.5, RATE, start=2.3)[1] if poses is None else poses
        self._frame, self.right_hand = 0, []
        self.deadman, self.trigger = False, 0.0
        self.mend()
        node.create_timer(1 / RATE, self._send)

    def mend(self):
        self.silent, self.change, self.restamp = set(), lambda poses: poses, lambda stamp: stamp

    def _send(self):
        self._frame += 1
        stamp, last = time.time() - 3600, len(self.script) - 1
        poses = self.change(self.script[abs(self._frame % (2 * last) - last)].copy())
        self.right_hand.append((stamp + 3600, *poses[2, :3]))
        for publisher, pose in zip(self._poses, poses.tolist(), strict=True):
            message = PoseStamped()
            message.header.stamp = messages.to_stamp(self.restamp(stamp))
            messages.write_pose(message.pose, pose)
            if "poses" not in self.silent:
                publisher.publish(message)
        joy = Joy(buttons=[0, int(self.deadman)], axes=[0.0, 0.0, 0.0, 0.0, self.trigger])
        joy.header.stamp = messages.to_stamp(stamp)
        for publisher in self._joys if "joy" not in self.silent else ():
            publisher.publish(joy)


class PhysicalG1:
    """Position servos on every joint, under gravity, behind the controllers of one `output`.

    Attributes:
        commands: when each command came, and the message.
        path: the joints' positions, a hundred times a second.
    """

    def __init__(self, node, output):
        self.robot = robot("g1")
        self.names = self.robot.description.joint_names
        spec = mujoco_spec(self.robot.description)
        for name in self.names:
            spec.joint(name).armature = 0.02
            spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(
                # Critically damped, or an arm would still be ringing long after its brake.
                kp=150,
                dampratio=1,
            )
        self._model = spec.compile()
        self._model.opt.timestep, self._model.opt.integrator = (
            0.005,
            mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
        )
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self._data = mujoco.MjData(self._model)
        self._slots = [self._model.joint(name).qposadr[0] for name in self.names]
        self._data.qpos[self._slots] = self._data.ctrl[:] = self.robot.ready
        self.commands, self.path, self.silent, self.jammed = [], [], False, False
        self._serve_ros2_control(node, output)
        node.create_timer(0.01, self._advance)

    def _serve_ros2_control(self, node, output):
        self._description = node.create_publisher(String, "robot_description", LATCHED)
        self._description.publish(String(data=self.robot.description.xml))
        states = node.create_publisher(JointState, "joint_states", 1)

        def report(q):
            message = JointState(name=self.names, position=q.tolist())
            message.header.stamp = messages.to_stamp(ros2_control.clock())
            states.publish(message)

        self._report = report
        kind = ros2_control.Trajectory if output == "trajectory" else ros2_control.Forward
        self.controllers = {
            name: kind(node, group, self.robot.ready[group.joints], self.commands)
            for name, group in self.robot.groups.items()
        }
        ros2_control.serve_manager(node, self.controllers.values())

    def _advance(self):
        measured = np.array([self._data.qpos[self._slots], self._data.qvel[self._slots]])
        for controller in self.controllers.values():
            joints = controller.group.joints
            self._data.ctrl[joints] = controller.update(measured[:, joints])
        if not self.jammed:
            mujoco.mj_step(self._model, self._data, 2)
        self.path.append(self._data.qpos[self._slots].copy())
        if not self.silent:
            self._report(self.path[-1])


class ArmSdkG1:
    """A G1 with soft motors and loaded hands. Motor slots follow the URDF's own order."""

    def __init__(self, node, _):
        from unitree_hg.msg import LowCmd, LowState

        self.robot, self.g1 = robot("g1"), SoftG1(robot("g1"), delay=0)
        description = self.robot.description
        self._joints = [
            description.joint(j.name) for j in description.urdf.joints if j.type != "fixed"
        ]
        self.commands, self.path, self.silent, self.jammed = [], [], False, False
        self.state, self._newest = LowState(mode_machine=5), None
        self._states = node.create_publisher(LowState, "lowstate", 1)
        node.create_subscription(LowCmd, "arm_sdk", self._obey, 10)
        node.create_timer(0.01, self._advance)

    def _obey(self, message):
        self.commands.append((time.monotonic(), message))
        values = np.empty((3, 29))
        values[:, self._joints] = np.transpose([(m.q, m.dq, m.tau) for m in message.motor_cmd[:29]])
        self._newest = MotorCommands(*values, message.motor_cmd[29].q)

    def _advance(self):
        self.g1.advance(self._newest)
        self.path.append(self.g1.q)
        for motor, joint in zip(self.state.motor_state, self._joints, strict=False):
            motor.q, motor.tau_est = float(self.path[-1][joint]), float(self.g1.efforts[joint])
        if not self.silent:
            self._states.publish(self.state)


class Rig:
    def __init__(self, network, output, **parameters):
        self.network = network
        self.tracker = network.start("body_tracker", height=HEIGHT)
        self.retargeter = network.start("retargeter", output=output, **parameters)
        self.robot = (ArmSdkG1 if output == "arm_sdk" else PhysicalG1)(network.node, output)
        self.operator = Operator(network.node)
        self.statuses = network.record(TeleopStatus, "teleop_status")
        self._undo = []
        action = "left_arm_controller/follow_joint_trajectory"
        self._planner = ActionClient(network.node, FollowJointTrajectory, action)
        # Collecting all that the tests have loaded would pause the operator for too long.
        gc.freeze()

    def groups(self):
        return self.statuses[-1].groups if self.statuses else []

    def is_(self, phase):
        return {group.phase for group in self.groups()} == {phase}

    def release(self):
        """Mend every fault, let go, and wait until a press would engage."""
        while self._undo:
            self._undo.pop()()
        self.operator.mend()
        self.operator.deadman = self.robot.silent = self.robot.jammed = False
        time.sleep(0.15)
        try:
            wait_for(lambda: self.is_("idle") and not any(g.fault for g in self.groups()), "")
        except AssertionError:
            raise AssertionError(f"the arms never became ready: {self.statuses[-1:]}") from None

    def engage(self, seconds=0.3):
        """Press until both arms have stayed engaged for `seconds`. A busy machine can stop them."""
        for _ in range(10):
            self.release()
            self.operator.deadman = True
            time.sleep(seconds)
            if self.is_("engaged"):
                return
        raise AssertionError(f"the arms would not stay engaged: {self.groups()}")

    def provoke(self, fault):
        """Engage, cause one of `FAULTS`, and return the seconds until the brake that names it.

        A pause in this process is a fault too. If that comes first, the attempt is made again.
        """
        for _ in range(4):
            self.engage()
            seen, began = len(self.statuses), time.time()
            began = FAULTS[fault](self) or began
            status = self.next_stop(seen)
            if any(fault in group.reason for group in status.groups):
                return messages.seconds(status.header.stamp) - began
        raise AssertionError(f"the arms stopped for another reason: {status.groups}")

    def next_stop(self, seen):
        """The first status after the `seen` ones that gives a reason for a stop."""

        def stops():
            return [s for s in self.statuses[seen:] if any(group.reason for group in s.groups)]

        return wait_for(stops, "a brake", 20)[0]

    def plan(self, turn, seconds):
        """Send the left arm a goal as MoveIt would, to `turn` its last joint. Return a function
        that waits for the goal's status, and gives that and the distance left to the goal."""
        group = self.robot.controllers["left"].group
        end = self.robot.path[-1][group.joints] + turn * np.eye(7)[-1]
        point = JointTrajectoryPoint(positions=end.tolist(), velocities=[0.0] * 7)
        point.time_from_start = messages.to_stamp(seconds, Duration)
        trajectory = JointTrajectory(joint_names=group.joint_names, points=[point])
        assert self._planner.wait_for_server(20)
        sent = self._planner.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))

        def outcome():
            result = wait_for(sent.result, "the goal's answer", 20).get_result_async()
            status = wait_for(result.result, "the goal's end", 20).status
            time.sleep(0.2)
            return status, np.abs(self.robot.path[-1][group.joints] - end).max()

        return outcome

    def rival(self, kind, topic, qos=1):
        publisher = self.network.node.create_publisher(kind, topic, qos)
        self._undo.append(lambda: self.network.node.destroy_publisher(publisher))
        return publisher


def _set(name, attribute, value):
    return lambda rig: setattr(getattr(rig, name), attribute, value)


def _freeze(rig):
    frozen = []

    def change(poses):
        frozen.append(poses[2].copy())
        poses[2] = frozen[0]
        return poses

    rig.operator.change = change


def _delay(rig):
    """Stamps fall behind at half speed, so the delay has grown by 150 ms after 0.3 s."""
    start = time.time()
    rig.operator.restamp = lambda stamp: stamp - (time.time() - start) / 2
    return start + 0.3


def _send_goal(rig):
    rig._undo.append(rig.plan(0.0, 0.3))


def _deactivate(rig):
    controller = rig.robot.controllers["left"]
    controller.is_active = False
    rig._undo.append(lambda: controller.activate(rig.robot.path[-1][controller.group.joints]))


def _shove(rig):
    """Something stronger than the servos throws the elbow out of place."""
    rig.robot.jammed = True
    rig.robot._data.qpos[rig.robot._slots[rig.robot.names.index("left_shoulder_yaw_joint")]] += 0.7


def _rival(kind, topic):
    return lambda rig: rig.rival(kind, topic) and None


FAULTS = {
    "deadman was released": _set("operator", "deadman", False),
    "hand or the head is lost": _set("operator", "change", lambda poses: poses * [[1], [0], [1]]),
    "hand jumped": _set(
        "operator", "change", lambda poses: poses + np.outer([0, 0, 0.3], np.eye(7)[2])
    ),
    "recentred": _set("operator", "change", lambda poses: moved(poses, 0.6)),
    "arm_target is not arriving": _set("operator", "silent", {"poses"}),
    "joy is not arriving": _set("operator", "silent", {"joy"}),
    "controller is not arriving": _set("robot", "silent", True),
    "have stopped": lambda rig: setattr(rig.operator, "restamp", partial(min, time.time() - 3600)),
    "has grown": _delay,
    "frozen": _freeze,
    "lags its command": _shove,
    "publishes on /left_arm_controller": _rival(
        JointTrajectory, "left_arm_controller/joint_trajectory"
    ),
    "publishes on /right_arm_target": _rival(ArmTarget, "right_arm_target"),
    "publishes on /left_joy": _rival(Joy, "left_joy"),
    "is that controller active": _deactivate,
    "goal is active": _send_goal,
}
"""What the retargeter should say, and how to make it happen."""
