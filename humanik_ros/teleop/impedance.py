"""Commands for soft motors that we share with a balance controller, as under the G1's arm_sdk.

A motor's torque is  stiffness (q - measured q) + damping (dq - measured dq) + tau.  With gains this
low an arm would sag by centimetres, so tau is what the motion takes, with the hands' loads.
"""

import math
from typing import NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.description.dynamics import body_inertias, inverse_dynamics, point_mass
from humanik_ros.robot.model import Robot
from humanik_ros.teleop.tick_result import OutputTraits, TickResult

TRAITS = OutputTraits(holds_every_joint=True, tracking_error=0.02)
STIFFNESS, DAMPING = 60.0, 1.5
HAND_BACK_SECONDS = 5.0

_ROTOR_INERTIA = 0.01
"""kg m^2, of a motor as seen through its gears."""
_LOAD_OFFSET = 0.07
"""Metres from the tip toward the fingers, where a hand's and its load's mass is taken to be."""
_HEAVIEST = 2.0
_LEARNING, _SETTLED_LEARNING = 2.5, 0.1
"""Per second: how fast a load is learnt at first, and once it is known. Soon it must be slow, or
pressing on a table would be taken for a change of load."""
_LEAP = 0.15
"""Radians, further than a joint goes between two reports while it is handed back."""
_SLOW = 0.3
"""rad/s, above which an arm's error is mostly the link's delay and says little of its load."""


class MotorCommands(NamedTuple):
    """For all N joints: q, dq and tau. `weight` is our share against the balance controller's."""

    positions: Floats
    velocities: Floats
    torques: Floats
    weight: float


class Impedance:
    """Takes the joints over at full weight, exactly where they are, and hands them back if asked.

    A weight that rose slowly would drop arms that an earlier retargeter still holds up.

    Attributes:
        loads: (arms,), the kilograms that each hand carries beyond what the URDF says.
        is_handed_back: whether the last weight was zero.
    """

    def __init__(self, robot: Robot) -> None:
        self._description = description = robot.description
        self._joints = [arm.joints for arm in robot.arms.values()]
        self._inertias = body_inertias(description)
        self._unit_loads = []
        for side, arm in robot.arms.items():
            fingers = np.array(robot.config.driven_arms[side].fingers)
            point = arm.chain.origins[len(arm.joints)] @ np.append(_LOAD_OFFSET * fingers, 1.0)
            self._unit_loads.append(point_mass(description, arm.joints[-1] + 1, point[:3]))
        self.loads, self._evidence = np.zeros((2, len(self._joints)))
        self._is_ours, self._handing_back, self.is_handed_back = False, math.nan, False
        # Compiled now, since the first command must not wait for it.
        self._torques(np.array([robot.ready, 0 * robot.ready, 0 * robot.ready]))

    @property
    def is_handing_back(self) -> bool:
        """Whether the weight is on its way down."""
        return not math.isnan(self._handing_back)

    def hand_back(self) -> None:
        """Lower the weight slowly, so that the balance controller takes the arms to its posture."""
        if not self.is_handing_back:
            self._handing_back = 0.0

    def commands(self, result: TickResult, efforts: Floats) -> MotorCommands | None:
        """What to send for `result`, if anything, given the motors' measured torques (N,)."""
        if result.commands:
            weight, motion, self._handing_back = 1.0, result.motion, math.nan
        elif self.is_handing_back and self._lower_weight(result):
            weight, motion = (1 + math.cos(math.pi * min(self._handing_back, 1))) / 2, self._held
        else:
            return None

        torques, *per_load = self._torques(motion)
        if result.measured is not None and not (self._is_ours and self.is_handing_back):
            self._learn_loads(result, motion, efforts - torques, per_load)
        self._is_ours, self.is_handed_back = weight > 0, not weight
        if not weight:
            self._handing_back = math.nan
        torques += self.loads @ per_load + _ROTOR_INERTIA * motion[2]
        return MotorCommands(motion[0], motion[1], torques, weight)

    def _torques(self, motion: Floats) -> list[Floats]:
        """What `motion` takes: for the robot itself, then for a kilogram in each hand."""
        description = self._description
        frames = description.frames(motion[0], description.root)
        return [
            inverse_dynamics(description.parents, frames, motion, inertias)
            for inertias in (self._inertias, *self._unit_loads)
        ]

    def _lower_weight(self, result: TickResult) -> bool:
        """Go on handing back, but only while the robot is heard."""
        if result.measured is None:
            return False
        if not self._handing_back:
            self._held = result.motion
        elif np.abs(result.measured - self._seen)[np.hstack(self._joints)].max() > _LEAP:
            # It has restarted while it was not heard, and our pose would only pull it back.
            self._handing_back = 1.0
        self._handing_back += result.seconds / HAND_BACK_SECONDS
        self._seen: Floats = result.measured.copy()
        return True

    def _learn_loads(
        self, result: TickResult, motion: Floats, surplus: Floats, per_load: list[Floats]
    ) -> None:
        """At a takeover a load is read off the `surplus` of the motors' torques. From then on it is
        corrected by the torque that the stiffness has to add."""
        assert result.measured is not None
        for arm, joints in enumerate(self._joints):
            lever = per_load[arm][joints]
            # An arm that hangs straight down says nothing of its load.
            fit = lever / (lever @ lever + 0.3)
            if self._is_ours:
                calm = 1 / (1 + (np.abs(motion[1, joints]).max() / _SLOW) ** 4)
                self._evidence[arm] += calm * (fit @ lever) * result.seconds
                rate = max(_LEARNING / (1 + self._evidence[arm] / 1.5), _SETTLED_LEARNING)
                error = motion[0, joints] - result.measured[joints]
                load = self.loads[arm] + calm * rate * result.seconds * STIFFNESS * (fit @ error)
            else:
                load, self._evidence[arm] = max(fit @ surplus[joints], self.loads[arm]), 0.0
            self.loads[arm] = min(max(load, 0.0), _HEAVIEST)
