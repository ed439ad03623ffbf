"""Other IK libraries, set up to solve the G1's left arm for a hand pose and an elbow position.

Each solver is a function of a (4, 4) hand frame and an elbow, both in torso_link, which iterates
from its last answer until the hand is within 0.1 mm and 0.01 degrees, and returns the 7 angles.
"""

from xml.etree import ElementTree

import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin
import placo
from robots import robot

ARM = robot("g1").arms["left"]
TIP, ELBOW = "left_wrist_yaw_link", "left_elbow_link"
_METRES, _RADIANS, _ITERATIONS = 1e-4, np.radians(0.01), 30


def arm_only_urdf() -> str:
    """The G1 cut down to this arm and without meshes, so that no peer does needless work."""
    whole, arm = (
        ElementTree.fromstring(robot("g1").description.xml),
        ElementTree.Element("robot", name="arm"),
    )
    joints = [joint for joint in whole.findall("joint") if joint.get("name") in ARM.joint_names]
    names = {"torso_link", *(joint.find("child").get("link") for joint in joints)}
    for link in whole.findall("link"):
        if link.get("name") in names:
            ElementTree.SubElement(arm, "link", link.attrib).append(link.find("inertial"))
    arm.extend(joints)
    return ElementTree.tostring(arm, encoding="unicode")


def with_placo(start):
    """placo, with a frame task and a position task."""
    model = placo.RobotWrapper("", placo.Flags.ignore_collisions, arm_only_urdf())
    model.state.q[7:] = start
    model.update_kinematics()
    solver = placo.KinematicsSolver(model)
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    hand, elbow = (
        solver.add_frame_task(TIP, np.eye(4)),
        solver.add_position_task(ELBOW, np.zeros(3)),
    )
    hand.configure("hand", "soft", 1.0, 1.0)
    elbow.configure("elbow", "soft", 0.1)
    position, orientation = hand.position(), hand.orientation()

    def solve(frame, point):
        hand.T_world_frame, elbow.target_world = frame, point
        for _ in range(_ITERATIONS):
            solver.solve(True)
            model.update_kinematics()
            position.update()
            orientation.update()
            if position.error_norm() < _METRES and orientation.error_norm() < _RADIANS:
                break
        return model.state.q[7:].copy()

    return solve


def with_pink(start, wrist_only=False):
    """pink. If `wrist_only`, a weak pull to the zero posture takes the elbow task's place."""
    model = pin.buildModelFromXML(arm_only_urdf())
    state = pink.Configuration(model, model.createData(), np.array(start))
    hand = pink.FrameTask(TIP, 1.0, 1.0, lm_damping=1.0 if wrist_only else 0.0)
    other = pink.PostureTask(1e-2) if wrist_only else pink.FrameTask(ELBOW, 0.3, 0.0)

    def solve(frame, point):
        hand.set_target(pin.SE3(frame))
        other.set_target(np.zeros(7) if wrist_only else pin.SE3(np.eye(3), point))
        for _ in range(8 if wrist_only else _ITERATIONS):
            state.integrate_inplace(
                pink.solve_ik(state, [hand, other], 1.0, "quadprog", safety_break=False), 1.0
            )
            error = hand.compute_error(state)
            if np.linalg.norm(error[:3]) < _METRES and np.linalg.norm(error[3:]) < _RADIANS:
                break
        return state.q.copy()

    return solve


def with_mink(start):
    """mink, with two frame tasks."""
    state = mink.Configuration(mujoco.MjModel.from_xml_string(arm_only_urdf()), np.array(start))
    hand, elbow = mink.FrameTask(TIP, "body", 1.0, 1.0), mink.FrameTask(ELBOW, "body", 0.3, 0.0)
    limits = [mink.ConfigurationLimit(state.model)]

    def solve(frame, point):
        hand.set_target(mink.SE3.from_matrix(frame))
        elbow.set_target(mink.SE3.from_translation(point))
        for _ in range(_ITERATIONS):
            state.integrate_inplace(
                mink.solve_ik(state, [hand, elbow], 1.0, "daqp", limits=limits), 1.0
            )
            error = hand.compute_error(state)
            if np.linalg.norm(error[:3]) < _METRES and np.linalg.norm(error[3:]) < _RADIANS:
                break
        return state.q.copy()

    return solve
