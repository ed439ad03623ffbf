"""The Unitree G1's own interface for its arms. It never touches lowcmd, which bypasses balance."""

import struct
import zlib

import numpy as np
from unitree_hg.msg import LowCmd, LowState

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.base import BaseNode
from humanik_ros.nodes.outputs import COMMANDS, Output
from humanik_ros.robot.guard import Command, Phase
from humanik_ros.robot.teleop import Teleop

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = (
    "shoulder_pitch",
    "shoulder_roll",
    "shoulder_yaw",
    "elbow",
    "wrist_roll",
    "wrist_pitch",
    "wrist_yaw",
)
MOTORS = [
    *(f"{side}_{joint}_joint" for side in ("left", "right") for joint in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{joint}_joint" for side in ("left", "right") for joint in _ARM),
]
"""The joint in each motor slot. The slot after the last holds the blend weight."""
_WAIST, _ARMS = range(12, 15), range(15, 29)
_STIFFNESS, _DAMPING, _WAIST_GAIN = 60.0, 1.5, 4.0
_RAMP_SECONDS = 1.0
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class ArmSdkOutput(Output):
    """Takes over both arms and the waist where they are, and holds whatever is not being driven.

    The weight only ever rises. Lowering it would hand the arms back to the balance controller,
    which would move them unasked.
    """

    def __init__(self, node: BaseNode, teleop: Teleop) -> None:
        super().__init__(node, teleop)
        description = teleop.robot.description
        driven = {name for group in teleop.robot.groups.values() for name in group.joint_names}
        if not (
            driven <= set(MOTORS[_WAIST.start :]) and set(MOTORS) <= set(description.joint_names)
        ):
            raise HumanikError(
                "the output arm_sdk is only for the arms and waist of a G1 with 29 joints"
            )
        self._joints = [description.joint(name) for name in MOTORS]
        self._weight, self._message = 0.0, LowCmd()
        for slot in (*_WAIST, *_ARMS):
            motor, gain = self._message.motor_cmd[slot], _WAIST_GAIN if slot in _WAIST else 1.0
            motor.kp, motor.kd = gain * _STIFFNESS, gain * _DAMPING
        teleop.takeover = _RAMP_SECONDS
        self.publishers["arms"] = node.create_publisher(LowCmd, "arm_sdk", COMMANDS)
        node.listen(LowState, "lowstate", self._on_state)

    def send(self, commands: list[Command]) -> None:
        """See `Output`."""
        teleop = self.teleop
        if not commands:
            return
        if teleop.held is None:
            teleop.held = teleop.joints.measured.copy()
        if any(guard.phase is Phase.ENGAGED for guard in teleop.guards.values()):
            self._weight = min(self._weight + teleop.seconds / _RAMP_SECONDS, 1.0)
            teleop.takeover = (1 - self._weight) * _RAMP_SECONDS
        for command in commands:
            teleop.held[command.group.joints] = command.positions
        for slot in (*_WAIST, *_ARMS):
            self._message.motor_cmd[slot].q = float(teleop.held[self._joints[slot]])
        self._message.motor_cmd[len(MOTORS)].q = self._weight
        self._message.crc = checksum(self._message)
        self.publishers["arms"].publish(self._message)

    def _on_state(self, state: LowState) -> None:
        positions = [motor.q for motor in state.motor_state[: len(MOTORS)]]
        if not np.isfinite(positions).all():
            raise HumanikError("lowstate has a NaN or an infinite position")
        self._message.mode_machine = state.mode_machine
        # The tick's unit is not documented, so only arrivals can be judged.
        self.teleop.joints.note(self.node.now(), 0.0, MOTORS, positions)


def checksum(message: LowCmd) -> int:
    """Unitree's CRC: CRC-32/MPEG-2 over the C struct's 32-bit words, without the last."""
    packed = struct.pack("<BBxx", message.mode_pr, message.mode_machine)
    for m in message.motor_cmd:
        packed += struct.pack("<Bxxx5fI", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, m.reserve)
    words = np.frombuffer(packed + struct.pack("<4I", *message.reserve), "<u4")
    # zlib's CRC is the same one with every bit order reversed, and inverted at the end.
    crc = zlib.crc32(words.byteswap().tobytes().translate(_REVERSED_BITS)) ^ 0xFFFFFFFF
    return int(f"{crc:032b}"[::-1], 2)
