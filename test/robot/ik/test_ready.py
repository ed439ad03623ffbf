import ast
from itertools import product

import mujoco
import numpy as np
import pytest
from physics import Meshes
from robots import robot
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.model import Robot
from humanik_ros.settings import shipped


def with_ready(name, ready=None, description=None):
    config = RobotConfig.load(name)
    arms = {side: arm.model_copy(update={"ready": ready}) for side, arm in config.arms.items()}
    return Robot(config.model_copy(update={"arms": arms}), description)


@pytest.mark.parametrize("path", sorted(shipped("config").glob("robots/*")), ids=lambda p: p.stem)
def test_no_preset_has_a_poor_ready_posture(path):
    assert robot(path.stem).warnings == ()


@pytest.mark.parametrize("name", ["panda", "xarm7", "ur5"])
def test_a_table_arm_can_reach_and_roll_from_the_chosen_posture(name):
    chosen = with_ready(name)
    arm, limits, meshes = chosen.arms["right"], chosen.groups["right"].limits, Meshes(robot(name))
    start = chosen.ready[arm.joints]
    pose = arm.forward(start)[0]
    assert pose[0] > 0.25 and abs(pose[1]) < 0.02 and chosen.warnings == ()
    for move in [(0.3, 0, 0, 0), (0, 0, 0.25, 0), (0, 0.15, 0, 0), (0, -0.15, 0, 0), (0, 0, 0, 1)]:
        q = chosen.ready.copy()
        for *shift, roll in np.linspace(0, move, 30):
            turn = Rotation.from_rotvec([roll * np.pi / 2, 0, 0]) * Rotation.from_quat(pose[3:])
            angles = arm.solve(np.r_[pose[:3] + shift, turn.as_quat()], seed=q[arm.joints])
            assert np.abs(angles - q[arm.joints]).max() < 0.2 and abs(angles[0] - start[0]) < 0.8
            assert (limits[0] <= angles).all() and (angles <= limits[1]).all()
            np.testing.assert_allclose(arm.forward(angles)[0][:3], pose[:3] + shift, atol=1e-4)
            q[arm.joints] = angles
            assert not meshes.touching(q)


@pytest.mark.parametrize("name", ["g1", "g1_23", "talos"])
def test_a_humanoid_is_ready_with_its_forearms_forward(name):
    chosen, meshes = with_ready(name), Meshes(robot(name))
    assert not meshes.touching(chosen.ready) and chosen.warnings == ()
    mujoco.mj_comPos(meshes.model, meshes.data)
    for side, arm in chosen.arms.items():
        elbow = meshes.data.joint(arm.joint_names[3]).xanchor
        tip = meshes.data.body(chosen.config.arms[side].tip)
        assert (tip.xpos - elbow)[0] > 0.95 * np.linalg.norm(tip.xpos - elbow)
        assert elbow[2] < meshes.data.joint(arm.joint_names[1]).xanchor[2] - 0.1
        jacobian = np.zeros((6, meshes.model.nv))
        mujoco.mj_jacBody(meshes.model, meshes.data, jacobian[:3], jacobian[3:], tip.id)
        columns = [meshes.model.joint(joint).dofadr[0] for joint in arm.joint_names]
        assert np.linalg.svd(jacobian[:, columns], compute_uv=False)[-1] > 0.05


def test_an_elbow_that_bends_both_ways_is_bent_the_human_way():
    widened = Description(robot("talos").description.xml)
    for side, joint in product(("left", "right"), (2, 4)):
        widened.limits[:, widened.joint(f"arm_{side}_{joint}_joint")] = -2.3, 2.6
    chosen = with_ready("talos", description=widened)
    for arm in chosen.arms.values():
        assert arm.upper[3] == 2.6 and -1.9 < chosen.ready[arm.joints[3]] < -1.2
    backward = with_ready("talos", (0, 0, 0, 1.2, 0, 0, 0), widened)
    assert "points the forearm backward" in backward.warnings[0]


def test_an_offset_elbow_goes_to_the_side_with_room():
    # The Panda is straight at -0.47 rad, so a little of its range is on the far side.
    with pytest.raises(HumanikError, match="leave it out, or try") as error:
        with_ready("panda", (0,) * 7)
    suggested = ast.literal_eval(str(error.value).rpartition("try ")[2])
    assert -2.5 < suggested[3] < -1.5 and with_ready("panda", suggested).warnings == ()
    assert suggested == with_ready("panda").ready[:7].tolist()


@pytest.mark.parametrize(
    ("name", "ready", "fault"),
    [
        ("panda", (0, 0, 0, -0.2, 0, 1.7, 0), r"leaves panda_joint4 only 0.17 rad"),
        ("panda", (0, -0.5, 0, -2.2, 0, 1.7, 2.85), "has panda_joint7 0.05 rad from its limit"),
        ("panda", (0, 0.6, 0, -1.0, 0, 1.7, 0), "cm ahead"),
        ("ur5", (0, -1.8, 1.9, -1.6, 0, 0), "singularity"),
    ],
)
def test_a_poor_posture_is_taken_with_a_warning(name, ready, fault):
    given = with_ready(name, ready)
    np.testing.assert_array_equal(given.ready[: len(ready)], ready)
    assert fault in given.warnings[0] and "Leave `ready` out" in given.warnings[0]


def test_a_posture_of_the_wrong_length_is_answered_with_the_joints():
    with pytest.raises(HumanikError, match=r"shoulder_pan_joint, .*wrist_3_joint; leave it out"):
        with_ready("ur5", (0.5,) * 7)
