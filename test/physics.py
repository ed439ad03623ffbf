"""MuJoCo as an oracle for contact between a robot's meshes."""

from xml.etree import ElementTree

import mujoco
import numpy as np

from humanik_ros.robot.description.urdf import resolve


def mujoco_spec(description):
    """The URDF in MuJoCo, where a link without collision shapes collides with its visual ones."""
    robot = ElementTree.fromstring(description.xml)
    for old in robot.findall("mujoco"):
        robot.remove(old)
    options = {
        "strippath": "false",
        "fusestatic": "false",
        "balanceinertia": "true",
        "boundmass": "0.01",
        "boundinertia": "1e-5",
    }
    ElementTree.SubElement(ElementTree.SubElement(robot, "mujoco"), "compiler", options)
    for link in robot.findall("link"):
        solid = link.find("collision") is not None
        for visual in link.findall("visual"):
            visual.tag = "collision"
            if solid:
                link.remove(visual)
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str(resolve(mesh.get("filename"), description.folder)))
    return mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))


class Meshes:
    """Finds which rigid bodies of a robot touch, apart from those that touch when it is ready."""

    def __init__(self, robot):
        self.model = mujoco_spec(robot.description).compile()
        self.data = mujoco.MjData(self.model)
        self.slots = [self.model.joint(name).qposadr[0] for name in robot.description.joint_names]
        self.always = set()
        self.always = self.touching(robot.ready)

    def touching(self, q):
        self.data.qpos[self.slots] = q
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        links = self.model.geom_bodyid[np.array(self.data.contact.geom, int).reshape(-1, 2)]
        bodies = self.model.body_weldid[links]
        return {
            tuple(sorted(self.model.body(b).name for b in pair)) for pair in bodies
        } - self.always
