"""A G1 in MuJoCo whose motors obey arm_sdk's law, with hands that the URDF does not know of."""

from collections import deque

import mujoco
import numpy as np
from physics import mujoco_spec
from robots import PERIOD, Bench

from humanik_ros.teleop.impedance import DAMPING, STIFFNESS, Impedance

_STEPS = 5


class SoftG1:
    """At weight zero the balance controller holds the ready posture stiffly. It is heard, and
    obeys, `delay` periods late each way."""

    def __init__(self, robot, hand_mass=0.7, delay=1):
        self.robot, names = robot, robot.description.joint_names
        spec = mujoco_spec(robot.description)
        for arm in robot.config.driven_arms.values():
            centre = np.add(arm.tip_offset, (0.09, 0.005, 0.01))
            spec.body(arm.tip).add_body(pos=centre, mass=hand_mass + 1e-3, inertia=[1e-3] * 3)
        for name in names:
            spec.joint(name).armature, spec.joint(name).frictionloss = 0.012, 0.1
        self.model = spec.compile()
        self.model.opt.timestep = PERIOD / _STEPS
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self.model.jnt_actfrclimited[:] = False
        self.data = mujoco.MjData(self.model)
        self.slots = [self.model.joint(name).qposadr[0] for name in names]
        self.gains = np.where(["waist" in name for name in names], 4.0, 1.0)
        self.is_leg = np.array([any(p in n for p in ("hip", "knee", "ankle")) for n in names])
        self.efforts, self._link = np.zeros(len(names)), deque([None] * delay)
        self.reboot()

    @property
    def q(self):
        return self.data.qpos[self.slots]

    def reboot(self):
        self.data.qpos[self.slots], self.data.qvel[:], self.commands = self.robot.ready, 0, None
        mujoco.mj_forward(self.model, self.data)

    def advance(self, commands):
        self._link.append(commands)
        self.commands = self._link.popleft() or self.commands
        for _ in range(_STEPS):
            q, dq = self.q, self.data.qvel[self.slots]
            torques = self.gains * (STIFFNESS * (self.robot.ready - q) - DAMPING * dq)
            torques += self.data.qfrc_bias[self.slots]
            if self.commands:
                goal, speed, tau, weight = self.commands
                ours = self.gains * (STIFFNESS * (goal - q) + DAMPING * (speed - dq)) + tau
                torques += weight * ~self.is_leg * (ours - torques)
            self.data.qfrc_applied[self.slots] = self.efforts = torques
            mujoco.mj_step(self.model, self.data)


class SoftBench(Bench):
    """A bench whose `q` is where the soft G1 really is. `told` is where it was last told to be."""

    def __init__(self, name="g1", thresholds=None, reports_efforts=True, **options):
        super().__init__(name, thresholds, "arm_sdk")
        self.g1, self.obeys = SoftG1(self.robot, **options), False
        self.reports_efforts, self.told = reports_efforts, self.q.copy()

    def restart(self):
        super().restart()
        self.impedance = Impedance(self.robot)

    def tick(self):
        sent = super().tick()
        commands = self.impedance.commands(self.result, self.g1.efforts * self.reports_efforts)
        self.told = commands.positions if commands else self.told
        self.g1.advance(commands)
        self.q[:] = self.g1.q
        return sent
