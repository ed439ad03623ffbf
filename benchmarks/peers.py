"""`Arm.solve` beside other IK libraries: python -m benchmarks.peers, or make bench NAME=peers.

Each peer is a function of a (4, 4) hand frame and an elbow, both in the arm's base. It iterates
from its last answer until the hand is within 0.1 mm and 0.01 degrees, and returns the angles. Only
an arm with a swivel gets an elbow task.
"""

from dataclasses import dataclass
from xml.etree import ElementTree

import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin
import placo
from robots import robot, smooth_path

from benchmarks.report import table
from benchmarks.timing import compared, in_turns
from humanik_ros.robot import Arm

_METRES, _RADIANS, _ITERATIONS = 1e-4, np.radians(0.01), 30


@dataclass(frozen=True)
class Subject:
    """A preset's arm, with the links that the peers place."""

    preset: str
    side: str
    tip: str
    elbow: str | None = None

    @property
    def arm(self) -> Arm:
        return robot(self.preset).arms[self.side]

    def urdf(self) -> str:
        """The robot cut down to this arm, without meshes, so that no peer does needless work."""
        whole = ElementTree.fromstring(robot(self.preset).description.xml)
        links = {link.get("name"): link for link in whole.findall("link")}
        above = {joint.find("child").get("link"): joint for joint in whole.findall("joint")}
        names = [self.tip]
        while names[0] != robot(self.preset).config.base:
            names.insert(0, above[names[0]].find("parent").get("link"))
        arm = ElementTree.Element("robot", name="arm")
        for name in names:
            ElementTree.SubElement(arm, "link", name=name).extend(links[name].findall("inertial"))
        arm.extend(above[name] for name in names[1:])
        return ElementTree.tostring(arm, encoding="unicode")


G1 = Subject("g1", "left", "left_wrist_yaw_link", "left_elbow_link")
PANDA = Subject("panda", "right", "panda_hand_tcp", "panda_link4")
UR5 = Subject("ur5", "right", "tool0")
ARM = G1.arm


def with_placo(start, subject=G1):
    """placo, with a frame task and a position task."""
    model = placo.RobotWrapper("", placo.Flags.ignore_collisions, subject.urdf())
    model.state.q[7:] = start
    model.update_kinematics()
    solver = placo.KinematicsSolver(model)
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    hand, elbow = solver.add_frame_task(subject.tip, np.eye(4)), None
    hand.configure("hand", "soft", 1.0, 1.0)
    if subject.elbow:
        elbow = solver.add_position_task(subject.elbow, np.zeros(3))
        elbow.configure("elbow", "soft", 0.1)
    position, orientation = hand.position(), hand.orientation()

    def solve(frame, point):
        hand.T_world_frame = frame
        if elbow is not None:
            elbow.target_world = point
        for _ in range(_ITERATIONS):
            solver.solve(True)
            model.update_kinematics()
            position.update()
            orientation.update()
            if position.error_norm() < _METRES and orientation.error_norm() < _RADIANS:
                break
        return model.state.q[7:].copy()

    return solve


def with_pink(start, subject=G1):
    """pink."""
    model = pin.buildModelFromXML(subject.urdf())
    state = pink.Configuration(model, model.createData(), np.array(start))
    hand = pink.FrameTask(subject.tip, 1.0, 1.0)
    other = pink.FrameTask(subject.elbow, 0.3, 0.0)

    def solve(frame, point):
        hand.set_target(pin.SE3(frame))
        other.set_target(pin.SE3(np.eye(3), point))
        for _ in range(_ITERATIONS):
            state.integrate_inplace(
                pink.solve_ik(state, [hand, other], 1.0, "quadprog", safety_break=False), 1.0
            )
            error = hand.compute_error(state)
            if np.linalg.norm(error[:3]) < _METRES and np.linalg.norm(error[3:]) < _RADIANS:
                break
        return state.q.copy()

    return solve


def with_mink(start, subject=G1):
    """mink, with two frame tasks."""
    state = mink.Configuration(mujoco.MjModel.from_xml_string(subject.urdf()), np.array(start))
    hand, elbow = (
        mink.FrameTask(subject.tip, "body", 1.0, 1.0),
        mink.FrameTask(subject.elbow, "body", 0.3, 0.0),
    )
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


def side_by_side(subject: Subject, peers: dict) -> None:
    """Print the time of each solver along a smooth 90 Hz path, and how often it met the hand."""
    arm, path = subject.arm, smooth_path(subject.arm, 30, seed=5)
    if not arm.has_swivel:
        # Six joints cannot steer round a singularity, and a peer that crosses one stays lost.
        path = robot(subject.preset).ready[arm.joints] + 0.2 * path
    goals, frames = [*map(arm.forward, path)], np.array([*map(arm.frames, path)])
    hands, elbows = list(frames[:, -1]), list(frames[:, arm.elbow_joint, :3, 3].copy())
    answers = {"Arm.solve": (ours := [path[0]])}
    calls = {"Arm.solve": lambda i: ours.append(arm.solve(*goals[i], ours[-1]))}
    for name, make in peers.items():
        solve, found = make(path[0], subject), answers.setdefault(name, [path[0]])
        calls[name] = lambda i, solve=solve, found=found: found.append(solve(hands[i], elbows[i]))
    rows = compared(in_turns(calls, len(path)))
    for name, found in answers.items():
        reached = np.array([arm.frames(q)[-1, :3, 3] for q in found[1:]])
        errors = np.linalg.norm(reached - frames[:, -1, :3, 3], axis=1)
        rows[name]["within 0.1 mm, %"] = 100 * np.mean(errors < _METRES)
    table(f"{subject.preset}, {len(arm.joints)} joints", rows)


def main() -> None:
    """Three peers on the G1, and the fastest of them on two arms for a table."""
    side_by_side(G1, {"placo": with_placo, "pink": with_pink, "mink": with_mink})
    for subject in (PANDA, UR5):
        side_by_side(subject, {"placo": with_placo})


if __name__ == "__main__":
    main()
