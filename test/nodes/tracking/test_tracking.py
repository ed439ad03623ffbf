import io
import shutil
import signal
import time

import numpy as np
import pytest
import yourdfpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from humanik_ros.msg import ArmTarget, BodyState, TeleopStatus
from network import wait_for
from people import (
    HEIGHT,
    SKELETON,
    TRACKED,
    bvh_text,
    calibration_take,
    moved,
    script,
    scripted_motion,
)
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from robots import robot
from rosgraph_msgs.msg import Clock
from scipy.spatial import KDTree
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from humanik_ros import JOINT_NAMES, read_motion
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.source import POSE_TOPICS
from humanik_ros.geometry.poses import IDENTITY, to_matrix
from humanik_ros.motion.resampling import grounded
from humanik_ros.nodes.runtime import messages
from humanik_ros.nodes.runtime.base import LATCHED
from humanik_ros.nodes.runtime.graph import demo_nodes
from humanik_ros.robot.description.urdf import resolve

STANDING = script(1)[1][0]


def positions(body):
    return np.array([messages.read_pose(joint)[:3] for joint in body.joints])


class Headset:
    def __init__(self, network, topics=POSE_TOPICS):
        self.bodies = network.record(BodyState, "human/body")
        self._publishers = [
            network.node.create_publisher(PoseStamped, topic, 1) for topic in topics
        ]
        self._clock, self.stamp = network.node.create_publisher(Clock, "/clock", 1), 100.0
        self.pause = 0.02

    def send(self, poses):
        self.stamp += 0.02
        self._clock.publish(Clock(clock=messages.to_stamp(self.stamp)))
        for publisher, pose in zip(self._publishers, poses, strict=True):
            if pose is not None:
                message = PoseStamped()
                message.header.stamp = messages.to_stamp(self.stamp)
                messages.write_pose(message.pose, [*map(float, pose)])
                publisher.publish(message)
        time.sleep(self.pause)

    def until(self, poses, condition):
        """Send `poses` until a new body meets `condition`."""
        seen = len(self.bodies)
        wait_for(
            lambda: self.send(poses) or (self.bodies[seen:] and condition(self.bodies[-1])),
            "a body",
        )
        return self.bodies[-1]


def is_exact(body):
    return np.abs(positions(body)[TRACKED] - STANDING[:, :3]).max() < 1e-5


@pytest.fixture(params=["captured", "scripted"])
def clip(request, tmp_path):
    path = tmp_path / "my take: 1.bvh"
    if request.param == "captured":
        shutil.copy(request.getfixturevalue("corpus") / "test/cmu_14_24.bvh", path)
    else:
        path.write_text(bvh_text(scripted_motion()))
    return path


def test_a_clip_played_over_dds_gives_its_body_and_moves_the_robot(network, clip, request):
    nodes = [network.start(spec.name, **spec.parameters) for spec in demo_nodes(str(clip), "g1")]
    statuses = network.record(TeleopStatus, "teleop_status")
    wait_for(
        lambda: statuses and {group.phase for group in statuses[-1].groups} == {"engaged"},
        "a press",
    )
    time.sleep(2)
    bodies, targets = (
        network.record(BodyState, "human/body"),
        network.record(ArmTarget, "right_arm_target"),
    )
    states = network.record(JointState, "joint_states")
    wait_for(lambda: len(bodies) > 240, "bodies")
    # What comes while the nodes stop one by one would show a robot that follows nobody.
    bodies, targets, states = bodies[:], targets[:], states[:]
    assert [node.stop() for node in nodes] == [0] * 4
    assert not any("Traceback" in node.log for node in nodes)

    truth, found = grounded(read_motion(clip)).positions, np.array([*map(positions, bodies)])
    apart, frames = KDTree(truth[:, TRACKED].reshape(-1, 9)).query(found[:, TRACKED].reshape(-1, 9))
    assert np.median(apart) < 1e-5 and np.linalg.norm(found - truth[frames], axis=-1).mean() < 0.07

    arm, model = robot("g1").arms["right"], robot("g1").description
    path = np.array([state.position for state in states])
    assert (path >= model.limits[0]).all() and (path <= model.limits[1]).all()
    assert np.ptp(path[:, arm.joints], axis=0).max() > 0.2
    asked = np.interp(
        *([messages.seconds(m.header.stamp) for m in ms] for ms in (states, targets)),
        [t.swivel for t in targets],
    )
    # The captured person waves faster than the robot can, and then its elbow gives way.
    if request.node.callspec.params["clip"] == "scripted":
        swivels = [arm.forward(q)[1] for q in path[:, arm.joints]]
        assert np.median(np.abs(swivels - asked)) < 0.1


def test_the_urdfs_and_joint_states_reproduce_tf_and_no_frame_has_two_parents(network):
    static = network.record(
        TFMessage, "/tf_static", QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    urdfs = [
        network.record(String, topic, LATCHED)
        for topic in ("human/robot_description", "robot_description")
    ]
    transforms, states = (
        network.record(TFMessage, "/tf"),
        network.record(JointState, "human/joint_states"),
    )
    markers = network.record(MarkerArray, "human/markers")
    for name, parameters in (
        ("pose_player", {}),
        ("body_tracker", {"height": 1.8}),
        ("simulated_robot", {}),
    ):
        network.start(name, **parameters)
    wait_for(
        lambda: len(states) > 30 and markers and all(urdfs) and len(static) == 2, "every topic"
    )
    wait_for(
        lambda: len({m.transforms[0].child_frame_id for m in transforms[:]}) == 2, "both trees"
    )

    state = states[-10]
    message = next(m for m in transforms if m.transforms[0].header.stamp == state.header.stamp)
    world = {"human/floor": np.eye(4)}
    for entry in message.transforms:
        local = to_matrix(messages.read(entry.transform.translation, entry.transform.rotation))
        world[entry.child_frame_id] = world[entry.header.frame_id] @ local
    human = yourdfpy.URDF.load(io.StringIO(urdfs[0][-1].data), load_meshes=False)
    human.update_cfg(dict(zip(state.name, state.position, strict=True)))
    assert {f"human/{name}" for name in JOINT_NAMES} < set(human.link_map)
    for link in human.link_map:
        np.testing.assert_allclose(
            world["human/pelvis"] @ human.get_transform(link), world[link], atol=1e-8
        )

    kinds = {m.transforms[0].child_frame_id: m.transforms for m in [*transforms, *static]}
    children = [entry.child_frame_id for entries in kinds.values() for entry in entries]
    assert len(children) == len(set(children)) and set(robot("g1").description.links) < set(
        children
    )
    shown = {marker.ns for marker in markers[-1].markers if marker.action == marker.ADD}
    assert shown == {"trackers", "swivel circles"}
    g1 = yourdfpy.URDF.load(io.BytesIO(urdfs[1][-1].data.encode()), load_meshes=False)
    meshes = [v.geometry.mesh.filename for link in g1.robot.links for v in link.visuals]
    assert meshes and all(mesh.startswith("file:///") and resolve(mesh, None) for mesh in meshes)


def test_bad_late_and_missing_poses_are_named_and_the_node_carries_on(network):
    tracker, headset = network.start("body_tracker", height=HEIGHT), Headset(network)
    diagnostics, targets = (
        network.record(DiagnosticArray, "/diagnostics"),
        network.record(ArmTarget, "left_arm_target"),
    )
    headset.until(STANDING, is_exact)

    headset.until([STANDING[0], [np.inf] * 7, STANDING[2]], lambda _: "infinite" in tracker.log)
    for lost in ([np.nan] * 7, [0] * 7, IDENTITY, -IDENTITY, None):
        headset.until(STANDING, is_exact)
        headset.until(
            [STANDING[0], lost, STANDING[2]],
            lambda body: list(body.estimated) == [False, True, False],
        )
    headset.until(
        [STANDING[0], None, STANDING[2]],
        lambda _: diagnostics and diagnostics[-1].status[0].message == "no poses on left_hand_pose",
    )
    assert not targets[-1].measured

    headset.stamp -= 50
    headset.until(STANDING, is_exact)
    assert "time went backwards on head_pose" in tracker.log

    beyond = STANDING + np.outer([0, 0.9, 0], np.eye(7)[0])
    headset.until(beyond, lambda body: body.missed[1] and targets[-1].hand.position.x > 1)
    np.testing.assert_allclose(messages.read_pose(targets[-1].hand), beyond[1])
    headset.until(STANDING * [100, 100, 100, 1, 1, 1, 1], lambda _: "in metres" in tracker.log)
    assert tracker.stop() == 0


def test_a_stalled_topic_repeats_its_pose_and_stamp_and_stays_measured(network):
    network.start("body_tracker", height=HEIGHT, use_sim_time=True)
    headset, targets = Headset(network), network.record(ArmTarget, "left_arm_target")
    headset.until(STANDING, lambda _: targets[30:] and all(t.measured for t in targets[-30:]))
    start = len(targets)
    for silent in ({0, 1, 2}, {0}, {1}):
        for frame in range(25):
            if frame == 10:
                seen = len(targets)
            poses = moved(STANDING, shift=(0.001 * frame, 0, 0))
            headset.send([None if index in silent else pose for index, pose in enumerate(poses)])
        held = targets[seen:]
        if silent == {0}:
            assert held and all((messages.read_pose(t.head) == STANDING[0]).all() for t in held)
        if silent == {1}:
            assert all((messages.read_pose(t.hand) == STANDING[1]).all() for t in held)
            assert len({messages.seconds(t.source_stamp) for t in held}) == 1
        for _ in range(10):
            headset.send(STANDING)
    assert all(target.measured for target in targets[start:])


def test_an_extra_tracker_at_the_origin_is_lost(network):
    network.start("body_tracker", height=HEIGHT, extra_trackers=True)
    headset = Headset(network, [*POSE_TOPICS, "left_ankle_pose"])
    ankle, raised = JOINT_NAMES.index("left_ankle"), np.array([0.2, 0.15, 0.3, 0, 0, 0, 1])
    headset.until([*STANDING, raised], lambda body: positions(body)[ankle, 2] > 0.299)
    body = headset.until([*STANDING, IDENTITY], lambda body: positions(body)[ankle, 2] < 0.1)
    assert positions(body)[ankle, 1] > 0.04


def test_swapped_hands_are_pointed_out_until_they_are_mended(network):
    tracker, headset = network.start("body_tracker", height=HEIGHT), Headset(network)
    statuses = network.record(DiagnosticStatus, "human/status")
    headset.pause = 0.003
    headset.until(STANDING[[0, 2, 1]], lambda _: "swap the two, or set source" in tracker.log)
    seen = len(statuses)
    headset.until(STANDING, lambda _: statuses[seen:] and statuses[-1].message == "running")
    assert {"rate", "latency"} < {entry.key for entry in statuses[-1].values}


def test_a_backlog_is_skipped_for_the_newest_poses_and_services_are_still_answered(network):
    tracker, headset = network.start("body_tracker", height=HEIGHT), Headset(network)
    client = network.node.create_client(GetParameters, "body_tracker/get_parameters")
    headset.until(STANDING, is_exact)
    assert client.wait_for_service(30)
    tracker.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.05)
    seen, answer = len(headset.bodies), client.call_async(GetParameters.Request(names=["height"]))
    headset.pause = 0.001
    for step in range(1, 21):
        headset.send(moved(STANDING, shift=(0.001 * step, 0, 0)))
    tracker.popen.send_signal(signal.SIGCONT)
    newest = STANDING[0, 0] + 0.02
    headset.until(
        moved(STANDING, shift=(0.02, 0, 0)),
        lambda body: abs(positions(body)[TRACKED[0], 0] - newest) < 1e-5,
    )
    assert sum(positions(b)[TRACKED[0], 0] < newest - 1e-5 for b in headset.bodies[seen:]) < 10
    assert wait_for(answer.result, "the parameter").values[0].double_value == HEIGHT


def test_poses_on_tf_in_openxrs_axes_are_tracked(network):
    network.start("body_tracker", source="isaac_teleop")
    bodies, publisher = (
        network.record(BodyState, "human/body"),
        network.node.create_publisher(TFMessage, "/tf", 5),
    )
    frames = {
        "head": (0, 1.65, 0),
        "left_wrist": (-0.2, 1.1, -0.4),
        "right_wrist": (0.2, 1.1, -0.4),
    }
    message = messages.tf_message(("world", n, np.r_[p, 0, 0, 0, 1.0]) for n, p in frames.items())
    wait_for(lambda: publisher.publish(message) or len(bodies) > 5, "bodies")
    np.testing.assert_allclose(
        positions(bodies[-1])[TRACKED[:2]], [[-0.09, 0, 1.6], [0.302, 0.24, 1.128]], atol=1e-4
    )


def test_a_lone_operator_calibrates_by_button_and_the_result_is_used_next_time(network, tmp_path):
    path = tmp_path / "me.yaml"
    tracker = network.start("body_tracker", profile=str(path), use_sim_time=True)
    headset = Headset(network)
    joy, targets = (
        network.node.create_publisher(Joy, "left_joy", 1),
        network.record(ArmTarget, "left_arm_target"),
    )
    headset.pause = 0.005
    take = calibration_take(np.arange(0, 14, 0.01))
    headset.until(
        take[0], lambda _: joy.publish(Joy(buttons=[0] * 6)) or joy.get_subscription_count()
    )
    headset.until(
        take[0], lambda _: joy.publish(Joy(buttons=[0] * 5 + [1])) or "T-pose" in tracker.log
    )
    start = headset.stamp
    refusal = network.node.create_client(Trigger, "calibrate")
    answer = refusal.wait_for_service() and refusal.call_async(Trigger.Request())
    while (elapsed := headset.stamp - start) < 11.5:
        headset.send(take[int(elapsed * 100)])
    assert targets[-1].measured and "calibration" in targets[-1].inhibit_reason
    assert not answer.result().success
    headset.until(take[1150], lambda _: "saved to" in tracker.log)
    assert Calibration.load(path, "anatomical").height == pytest.approx(HEIGHT, abs=0.01)

    tracker.stop()
    network.start("body_tracker", profile=str(path))
    np.testing.assert_allclose(
        headset.until(STANDING, bool).offsets, SKELETON.offsets.flatten(), atol=0.005
    )


@pytest.mark.parametrize(
    ("node", "parameters", "message"),
    [
        ("body_tracker", {"height": 175}, "height must be in metres"),
        ("body_tracker", {"hieght": 1.75}, "hieght: Extra inputs are not permitted"),
        (
            "retargeter",
            {"guard.max_velocity": -1.0},
            "guard.max_velocity: Input should be greater than 0",
        ),
        ("body_tracker", {"device": "cuda:63"}, "cuda:63"),
        ("retargeter", {"robot": "r2d2"}, "one of the robots: baxter, fr3, g1"),
        ("pose_player", {"motion": "none.bvh"}, "none.bvh: No such file"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_its_name(network, node, parameters, message):
    process = network.start(node, **parameters)
    assert process.popen.wait(60) == 1
    assert message in process.log and "Traceback" not in process.log
