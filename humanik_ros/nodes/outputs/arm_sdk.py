"""The Unitree G1's own interface for its arms. It never touches lowcmd, which bypasses balance."""

import struct
import zlib

import numpy as np
from std_srvs.srv import Trigger
from unitree_hg.msg import LowCmd, LowState, MotorCmd

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.outputs.base import COMMANDS, Output
from humanik_ros.nodes.runtime.base import BaseNode
from humanik_ros.teleop.impedance import DAMPING, HAND_BACK_SECONDS, STIFFNESS, TRAITS, Impedance
from humanik_ros.teleop.session import Session
from humanik_ros.teleop.tick_result import TickResult

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow")
_WRIST = ("wrist_roll", "wrist_pitch", "wrist_yaw")
MOTORS = [
    *(f"{side}_{joint}_joint" for side in ("left", "right") for joint in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{joint}_joint" for side in ("left", "right") for joint in _ARM + _WRIST),
]
"""The joint in each motor slot. The slot after the last holds the blend weight."""
_WAIST = range(12, 15)
_WAIST_GAIN = 4.0
_MODELS = {
    "23 joints": (1, 4, 10),
    "29 joints": (2, 5, 11, 13, 15),
    "29 joints and a locked waist": (3, 6, 12, 14, 16),
}
"""The values of `mode_machine`, by which a G1 says what it is."""
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class ArmSdkOutput(Output):
    """Takes over both arms and the waist where they are, and holds whatever is not being driven.

    Only the service `hand_back` returns them to the balance controller, since that moves them.
    """

    traits = TRAITS

    def __init__(self, node: BaseNode, session: Session) -> None:
        super().__init__(node, session)
        robot, names = self.robot, self.robot.description.joint_names
        driven = {name for group in robot.groups.values() for name in group.joint_names}
        if not (
            driven <= set(MOTORS[_WAIST.start :]) and set(MOTORS[: _WAIST.start]) <= set(names)
        ):
            raise HumanikError("the output arm_sdk is only for the arms and waist of a G1")
        self._slots = [slot for slot, name in enumerate(MOTORS) if name in names]
        self._names = tuple(MOTORS[slot] for slot in self._slots)
        self._joints = [robot.description.joint(name) for name in self._names]
        self._model = "29 joints" if "left_wrist_yaw_joint" in names else "23 joints"
        self._impedance, self._efforts = Impedance(robot), np.zeros(len(names))
        self._message, self._is_moving, self._is_heard = LowCmd(), False, False
        self._held: list[tuple[MotorCmd, int]] = []
        self._wrong_model = ""
        self.publishers["arms"] = node.create_publisher(LowCmd, "arm_sdk", COMMANDS)
        self._states = node.listen(LowState, "lowstate", self._on_state)
        node.create_service(Trigger, "hand_back", self._on_hand_back)

    def _command(self, now: float, result: TickResult) -> None:
        self._is_moving, self._is_heard = bool(result.commands), result.measured is not None
        if commands := self._impedance.commands(result, self._efforts):
            positions, velocities, torques = (values.tolist() for values in commands[:3])
            for motor, joint in self._held:
                motor.q, motor.dq, motor.tau = positions[joint], velocities[joint], torques[joint]
            self._message.motor_cmd[len(MOTORS)].q = commands.weight
            self._message.crc = checksum(self._message)
            self.publishers["arms"].publish(self._message)

    def inhibit_reason(self) -> str:
        """See `Output`."""
        if self._impedance.is_handing_back:
            return "the arms are being handed back"
        return self._wrong_model or super().inhibit_reason()

    def advice(self) -> list[str]:
        """See `Output`."""
        if not self.node.count_publishers(self._states.topic_name):
            return ["nothing publishes lowstate; a G1 needs Cyclone DDS on its network interface"]
        if self.node.count_publishers(self.publishers["arms"].topic_name) > 1:
            return ["turn off the G1's own service g1_arm_example, which publishes on arm_sdk"]
        return super().advice()

    def _on_state(self, state: LowState) -> None:
        motors = [state.motor_state[slot] for slot in self._slots]
        positions, efforts = np.array([(motor.q, motor.tau_est) for motor in motors]).T
        if not np.isfinite(positions).all():
            raise HumanikError("lowstate has a NaN or an infinite position")
        if state.mode_machine != self._message.mode_machine or not self._held:
            self._adopt(state.mode_machine)
        self._efforts[self._joints] = np.nan_to_num(efforts)
        # The tick's unit is not documented, so only arrivals can be judged.
        self.joints.note(self.node.now(), 0.0, self._names, positions)

    def _adopt(self, mode_machine: int) -> None:
        """Check the model that the robot reports, and give gains to the motors that it has."""
        model = next((name for name, modes in _MODELS.items() if mode_machine in modes), "")
        self._wrong_model = ""
        if not model.startswith(self._model):
            found = f"a G1 with {model}" if model else "unknown"
            self._wrong_model = (
                f"lowstate's mode_machine {mode_machine} is {found}"
                f", but the robot's YAML is for {self._model}; the presets are g1 and g1_23"
            )
        self._message, self._held = LowCmd(mode_machine=mode_machine), []
        for slot, joint in zip(self._slots, self._joints, strict=True):
            if slot >= _WAIST.start and not (slot in _WAIST[1:] and "locked" in model):
                motor, gain = self._message.motor_cmd[slot], _WAIST_GAIN if slot in _WAIST else 1.0
                motor.kp, motor.kd = gain * STIFFNESS, gain * DAMPING
                self._held.append((motor, joint))

    def _on_hand_back(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self._is_heard:
            response.message = "lowstate is not arriving"
        elif self._is_moving:
            response.message = "let go of both deadmen first"
        elif self._impedance.is_handed_back or self._impedance.is_handing_back:
            response.success = True
            response.message = "the arms are already handed back, or on their way"
        elif reason := self.inhibit_reason():
            response.message = reason
        # An earlier retargeter may still hold the arms, but only if they are at rest.
        elif moving := self.joints.refusal(self.node.now(), [*self.robot.groups.values()]):
            response.message = moving.reason
        else:
            self._impedance.hand_back()
            response.success = True
            response.message = f"the balance controller takes over within {HAND_BACK_SECONDS:g} s"
        return response


def checksum(message: LowCmd) -> int:
    """Unitree's CRC: CRC-32/MPEG-2 over the C struct's 32-bit words, without the last."""
    packed = struct.pack("<BBxx", message.mode_pr, message.mode_machine)
    for m in message.motor_cmd:
        packed += struct.pack("<Bxxx5fI", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, m.reserve)
    words = np.frombuffer(packed + struct.pack("<4I", *message.reserve), "<u4")
    # zlib's CRC is the same one with every bit order reversed, and inverted at the end.
    crc = zlib.crc32(words.byteswap().tobytes().translate(_REVERSED_BITS)) ^ 0xFFFFFFFF
    return int(f"{crc:032b}"[::-1], 2)


OUTPUT = ArmSdkOutput
