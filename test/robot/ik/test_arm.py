import numpy as np
import pytest
from people import swivel_axes
from robots import PRESETS, robot, smooth_path
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError
from humanik_ros.geometry.arrays import unit
from humanik_ros.robot import Arm
from humanik_ros.robot.config import RobotConfig
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.model import Robot

G1 = "package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf"
NAMES = PRESETS
ARMS = [(name, side) for name in NAMES if name != "g1_waist" for side in robot(name).arms]
SEVEN = [(name, side) for name, side in ARMS if robot(name).arms[side].has_swivel]


def is_met(arm, q, pose, swivel):
    found, angle = arm.forward(q)
    turn = Rotation.from_quat(found[3:]).inv() * Rotation.from_quat(pose[3:])
    return (
        np.linalg.norm(found[:3] - pose[:3]) < 1e-4
        and turn.magnitude() < np.radians(0.01)
        and np.cos(angle - swivel) > np.cos(np.radians(0.5))
        and (arm.lower <= q).all()
        and (q <= arm.upper).all()
    )


@pytest.mark.parametrize(("name", "side"), ARMS)
def test_smooth_paths_are_followed_exactly_by_pinocchios_kinematics(name, side):
    pin = pytest.importorskip("pinocchio")
    arm, config = robot(name).arms[side], robot(name).config
    model = pin.buildModelFromXML(robot(name).description.xml)
    data, joints = model.createData(), [model.joints[model.getJointId(n)] for n in arm.joint_names]

    def tip(q):
        motion = np.zeros(model.nv)
        motion[[joint.idx_v for joint in joints]] = q
        pin.framesForwardKinematics(model, data, pin.integrate(model, pin.neutral(model), motion))
        base, end = (
            data.oMf[model.getFrameId(n, pin.BODY)] for n in (config.base, config.arms[side].tip)
        )
        return base.actInv(end) * pin.SE3(np.eye(3), np.array(config.arms[side].tip_offset, float))

    path, met = smooth_path(arm, 8), []
    q = path[0]
    for true in path:
        pose, swivel = pin.SE3ToXYZQUAT(tip(true)), arm.forward(true)[1]
        q = arm.solve(pose, swivel, seed=q)
        error = pin.log6(tip(q).actInv(tip(true)))
        exact = np.linalg.norm(error.linear) < 1e-4 and np.linalg.norm(error.angular) < np.radians(
            0.01
        )
        met.append(exact and is_met(arm, q, pose, swivel))
    assert np.mean(met) >= 0.995


@pytest.mark.parametrize(("name", "side"), ARMS)
def test_random_poses_are_solved_from_a_far_seed(name, side):
    arm, random = robot(name).arms[side], np.random.default_rng(1)
    draws = random.uniform(arm.lower.clip(min=-7), arm.upper.clip(max=7), (400, 2, len(arm.joints)))
    goals = [arm.forward(true) for true in draws[:, 0]]
    assert (
        np.mean(
            [
                is_met(arm, arm.solve(*g, seed), *g)
                for g, seed in zip(goals, draws[:, 1], strict=True)
            ]
        )
        >= 0.99
    )


@pytest.mark.parametrize(("name", "side"), SEVEN)
def test_the_robots_swivel_is_the_humans_formula(name, side):
    arm, limb = robot(name).arms[side], int(side == "right")
    for q in smooth_path(arm, 8)[::40]:
        shoulder, elbow, wrist = arm.landmarks(q)
        zero, outward = swivel_axes(np.tile(unit(wrist - shoulder), (4, 1)))
        expected = np.arctan2((elbow - shoulder) @ outward[limb], (elbow - shoulder) @ zero[limb])
        assert arm.forward(q)[1] == pytest.approx(
            expected * robot(name).config.arms[side].swivel_sign
        )


def test_the_landmarks_of_a_true_srs_arm_are_where_its_axes_meet():
    arm = robot("srs_arm").arms["left"]
    for q in smooth_path(arm, 8)[::40]:
        points = arm.landmarks(q)
        np.testing.assert_allclose(points[0], [0, 0.12, 0.45], atol=1e-12)
        np.testing.assert_allclose(np.linalg.norm(np.diff(points, axis=0), axis=1), [0.3, 0.25])


def test_yaml_overrides_the_landmarks_the_torso_and_the_swivel(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        """like: panda
arms:
  right:
    torso: {forward: [0, 1, 0], left: [-1, 0, 0]}
    landmarks: {wrist: {link: panda_link7, xyz: [0, 0, 0.107]}}
    swivel_sign: 1
    swivel_offset: 0.5
"""
    )
    mine = Robot(RobotConfig.load(str(tmp_path / "mine.yaml"))).arms["right"]
    q = np.array([np.pi / 2, -0.5, 0, -2.2, 0, 1.7, 0])
    flange = Arm(robot("panda").description, "panda_link0", "panda_link8", "right").forward(q)[0]
    np.testing.assert_allclose(mine.landmarks(q)[2], flange[:3], atol=1e-9)
    plain = Arm(
        robot("panda").description,
        "panda_link0",
        "panda_link8",
        "right",
        landmarks={"wrist": ("panda_link8", (0, 0, 0))},
    )
    assert np.cos(
        mine.forward(q)[1] - 0.5 - plain.forward(q * [0, 1, 1, 1, 1, 1, 1])[1]
    ) == pytest.approx(1)


def test_position_comes_before_orientation_and_that_before_swivel():
    arm = Arm.from_urdf(G1, base="torso_link", tip="left_wrist_yaw_link", side="left")
    ready = np.array([0, 0.35, 0, 0.3, 0, 0, 0])
    pose, swivel = arm.forward(ready)
    q = arm.solve(pose, swivel + np.pi, seed=ready)
    assert is_met(arm, q, pose, arm.forward(q)[1])

    arm, ready = robot("talos").arms["left"], robot("talos").config.arms["left"].ready
    pose, swivel = arm.forward(ready)
    backwards = np.r_[
        pose[:3], (Rotation.from_quat(pose[3:]) * Rotation.from_euler("y", 3.0)).as_quat()
    ]
    np.testing.assert_allclose(
        arm.forward(arm.solve(backwards, swivel, ready))[0][:3], pose[:3], atol=1e-4
    )


@pytest.mark.parametrize(("name", "side"), [("so101", "right"), ("g1_23", "left")])
def test_five_joints_meet_the_position_and_come_as_near_to_the_orientation_as_scipy(name, side):
    arm, random = robot(name).arms[side], np.random.default_rng(2)
    for seed in smooth_path(arm, 8)[::24]:
        pose = arm.forward(seed)[0]
        wanted = Rotation.from_rotvec(random.normal(0, 0.4, 3)) * Rotation.from_quat(pose[3:])

        def angle(q, wanted=wanted):
            return (wanted.inv() * Rotation.from_quat(arm.forward(q)[0][3:])).magnitude()

        def miss(q, pose=pose):
            return arm.forward(q)[0][:3] - pose[:3]

        q = arm.solve(np.r_[pose[:3], wanted.as_quat()], seed=seed)
        best = minimize(
            lambda q: angle(q) ** 2,
            q,
            bounds=np.c_[arm.lower, arm.upper],
            constraints={"type": "eq", "fun": miss},
        )
        assert np.linalg.norm(miss(q)) < 5e-5 and angle(q) < angle(best.x) + np.radians(0.2)


@pytest.mark.parametrize(("name", "side"), ARMS)
def test_any_position_in_reach_is_met_whatever_the_orientation_and_the_seed(name, side):
    arm, random = robot(name).arms[side], np.random.default_rng(3)
    size = (40, 2, len(arm.joints))
    for true, seed in random.uniform(arm.lower.clip(min=-7), arm.upper.clip(max=7), size):
        pose = np.r_[arm.forward(true)[0][:3], random.normal(size=4)]
        np.testing.assert_allclose(
            arm.forward(arm.solve(pose, seed=seed))[0][:3], pose[:3], atol=1e-4
        )


def test_without_a_swivel_the_elbow_is_left_where_it_is():
    arm = robot("g1").arms["left"]
    q = robot("g1").ready[arm.joints]
    np.testing.assert_array_equal(arm.solve(arm.forward(q)[0], seed=q), q)


def test_a_locked_joint_is_fixed_and_a_misspelt_one_is_refused():
    assert len(robot("g1_23").description.joint_names) == 23
    with pytest.raises(HumanikError, match="no movable joint 'wrist'"):
        Description.from_file(G1, locked=["wrist"])


@pytest.mark.parametrize(("name", "side"), ARMS)
def test_a_still_target_out_of_reach_leaves_the_arm_still(name, side):
    arm = robot(name).arms[side]
    for q in smooth_path(arm, 8)[::240]:
        pose, swivel = arm.forward(q)
        pose[:3] += 3 * unit(pose[:3] - arm.landmarks(q)[0])
        path = [q := arm.solve(pose, swivel, q) for _ in range(12)]
        assert np.abs(path[-1] - path[-2]).max() * 90 < 0.01


@pytest.mark.parametrize(
    ("base", "tip", "side", "message"),
    [
        (
            "pelvis",
            "left_wrist_yaw_link",
            "left",
            "has 10 movable.*Bases that work with this tip: torso_link",
        ),
        (
            "torso_link",
            "left_elbow_link",
            "left",
            "has 4 movable.*this base: .*left_wrist_yaw_link",
        ),
        ("left_elbow_link", "torso_link", "left", "is not a chain"),
        ("torso", "left_wrist_yaw_link", "left", "no link 'torso'; it has pelvis"),
        ("torso_link", "left_wrist_yaw_link", "port", "'left' or 'right'"),
    ],
)
def test_a_chain_that_is_not_an_arm_is_refused(base, tip, side, message):
    with pytest.raises(HumanikError, match=message):
        Arm.from_urdf(G1, base, tip, side)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml[:-300], "cannot be read"),
        (
            lambda xml: xml.replace('<link name="a"/>', '<link name="a"/><link name="spare"/>'),
            "one root link",
        ),
        (
            lambda xml: xml.replace('lower="0" upper="2.4"', 'lower="3" upper="2.4"'),
            "j4 needs a lower",
        ),
        (
            lambda xml: xml.replace(
                'name="srs">', 'name="srs" xmlns:xacro="http://ros.org/xacro"><xacro:arm/>'
            ),
            "xacro",
        ),
    ],
)
def test_a_bad_urdf_names_its_fault(change, message):
    with pytest.raises(HumanikError, match=message):
        Description(change(robot("srs_arm").description.xml))


@pytest.mark.parametrize("pose", [[np.nan] * 7, [0.0] * 7, [np.inf, 0, 0, 0, 0, 0, 1], [0, 0, 1]])
def test_a_bad_pose_is_refused(pose):
    with pytest.raises(HumanikError, match="pose"):
        robot("g1").arms["left"].solve(pose, 0.0)
