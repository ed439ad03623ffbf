"""The pose_editor node, over DDS and from a browser."""

import sys
import time
from copy import deepcopy

import numpy as np
import pytest
from browser import needs_chromium, page_of, picture
from drawn import Drawn
from humanik_ros.msg import ArmTarget, BodyState, Handles, JointHandle, TeleopStatus
from network import wait_for
from people import HEIGHT, J
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import InteractiveMarkerUpdate
from visualization_msgs.srv import GetInteractiveMarkers

from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.drawing import body_capsules
from humanik_ros.geometry.poses import to_matrix
from humanik_ros.nodes.runtime import messages

WRIST = J["left_wrist"]


def pose(body, joint=WRIST):
    return messages.read_pose(body.joints[joint])


def publisher(network, kind, topic):
    made = network.node.create_publisher(kind, topic, 10)
    wait_for(made.get_subscription_count, topic)
    return made


def listed_markers(network):
    client = network.node.create_client(
        GetInteractiveMarkers, "edited/grips/get_interactive_markers"
    )
    client.wait_for_service()
    return {marker.name: marker for marker in client.call(GetInteractiveMarkers.Request()).markers}


def test_handles_arrive_as_messages_and_as_markers_and_bad_ones_are_dropped(network):
    node, bodies = network.start("pose_editor"), network.record(BodyState, "edited/body")
    tracker_topics = network.record(ArmTarget, "left_arm_target")
    rest = pose(wait_for(bodies.copy, "a body")[0])

    def arrives(position, joint=WRIST):
        wait_for(lambda: np.allclose(pose(bodies[-1], joint)[:3], position, atol=1e-4), position)

    handles = publisher(network, Handles, "edited/handles")
    handle = JointHandle(
        joint="left_wrist",
        has_position=True,
        position=messages.points(np.array([[0.3, 0.4, 1.7]]))[0],
    )
    handles.publish(Handles(handles=[handle]))
    handles.publish(Handles(handles=[JointHandle(joint="tail", has_position=True)]))
    arrives((0.3, 0.4, 1.7))
    node.wait_for_log("there is no joint 'tail'")
    steps = np.linalg.norm(np.diff([pose(body)[:3] for body in bodies[:]], axis=0), axis=1)
    assert 0.01 < steps.max() < 0.06

    marker = listed_markers(network)["right_elbow"]
    feedback = publisher(network, Feedback, "edited/grips/feedback")
    marker.header, marker.pose = bodies[-1].header, bodies[-1].joints[J["right_elbow"]]
    marker.pose = deepcopy(marker.pose)
    marker.pose.position.z += 0.15
    feedback.publish(
        Feedback(
            header=marker.header,
            marker_name=marker.name,
            pose=marker.pose,
            event_type=Feedback.POSE_UPDATE,
        )
    )
    arrives(messages.read_pose(marker.pose)[:3], J["right_elbow"])
    arrives((0.3, 0.4, 1.7))
    release = next(entry.id for entry in marker.menu_entries if entry.title == "Release all")
    feedback.publish(
        Feedback(marker_name=marker.name, event_type=Feedback.MENU_SELECT, menu_entry_id=release)
    )
    arrives(rest[:3])
    assert not tracker_topics and node.stop() == 0


def test_rvizs_markers_stand_out_of_the_body_and_follow_it_without_updates(network):
    drawn, bodies = Drawn(network, "edit"), network.record(BodyState, "edited/body")
    updates = network.record(InteractiveMarkerUpdate, "edited/grips/update")
    network.start("pose_editor", height=2.0)
    drawn.wait_for(["Edited body"])
    markers = listed_markers(network)
    feedback = publisher(network, Feedback, "edited/grips/feedback")

    def is_on_its_joint(name):
        if drawn.transform(markers[name].header.frame_id) is None:
            return False
        joint = to_matrix(pose(bodies[-1], J[name]))
        return np.allclose(drawn.pose_of(markers[name]), joint, atol=1e-3)

    wait_for(lambda: bodies and all(map(is_on_its_joint, markers)), "the markers")
    directions = Rotation.create_group("I").apply((0.3, 0.5, 0.66**0.5))
    for name, marker in markers.items():
        radius = marker.controls[0].markers[0].scale.x / 2
        surface, is_bare = pose(bodies[-1], J[name])[:3] + radius * directions, True
        for joint, start, end, thickness in body_capsules(Skeleton.from_height(2.0)):
            frame = to_matrix(pose(bodies[-1], joint))
            axis = np.linspace(start, end, 30) @ frame[:3, :3].T + frame[:3, 3]
            is_bare &= np.linalg.norm(surface[:, None] - axis, axis=2).min(axis=1) > thickness
        assert is_bare.mean() > 0.5 and marker.scale / 2 > radius, name
        # The only kind of free drag that RViz gets right in a turned frame.
        move = marker.controls[0]
        assert (move.interaction_mode, move.orientation_mode) == (move.MOVE_PLANE, move.VIEW_FACING)

    # RViz reports a drag in the marker's own frame, which must not move with the body meanwhile.
    wrist = markers["left_wrist"]
    for drag in range(2):
        rest = drawn.transform(wrist.header.frame_id)
        for event in (Feedback.MOUSE_DOWN, *[Feedback.POSE_UPDATE] * 3, Feedback.MOUSE_UP):
            wrist.pose.position.x += 0.03 * (event == Feedback.POSE_UPDATE)
            fields = {"header": wrist.header, "pose": wrist.pose, "marker_name": wrist.name}
            feedback.publish(Feedback(event_type=event, **fields))
            time.sleep(0.05)
        goal = (rest @ to_matrix(messages.read_pose(wrist.pose)))[:3, 3]
        wait_for(lambda goal=goal: np.allclose(pose(bodies[-1])[:3], goal, atol=1e-3), drag)
        wait_for(lambda: all(map(is_on_its_joint, markers)), "the markers to follow")
    # RViz reads one update a frame, and starts afresh at any gap in their numbers.
    wait_for(lambda: len(updates) > 1, "the updates")
    assert [update.seq_num for update in updates] == [1, 2]
    assert updates[-1].poses[0].pose == wrist.pose


def test_a_live_body_is_edited_and_no_robot_follows_once_it_stops(network):
    network.start("pose_editor", height=1.5)
    targets, bodies = (
        network.record(ArmTarget, "edited/left_arm_target"),
        network.record(BodyState, "edited/body"),
    )
    handle = JointHandle(
        joint="left_wrist",
        has_position=True,
        position=messages.points(np.array([[0.35, 0.3, 1.3]]))[0],
    )
    publisher(network, Handles, "edited/handles").publish(Handles(handles=[handle]))
    network.start("body_tracker", height=HEIGHT)
    player = network.start("pose_player")
    wait_for(lambda: bodies and pose(bodies[-1], J["head"])[2] > 1.5, "the live body")
    first = pose(bodies[-1], J["right_wrist"])
    wait_for(
        lambda: np.linalg.norm(pose(bodies[-1], J["right_wrist"])[:3] - first[:3]) > 0.1, "motion"
    )
    wait_for(lambda: not targets[-1].inhibit_reason, "a target to follow")
    assert messages.read_pose(targets[-1].hand)[:3] == pytest.approx((0.35, 0.3, 1.3), abs=0.01)
    player.stop()
    wait_for(
        lambda: all(target.inhibit_reason for target in targets[-30:]), "the targets to say so"
    )


@needs_chromium
def test_a_drag_in_the_browser_poses_the_body_and_the_robot(network):
    options = "--edit", "--domain", str(network.domain)
    demo = network.run(sys.executable, "-m", "humanik_ros.cli.main", "demo", *options)
    bodies, joints = (
        network.record(BodyState, "edited/body"),
        network.record(JointState, "preview/joint_states"),
    )
    statuses = network.record(TeleopStatus, "teleop_status")
    demo.wait_for_log("engaged")
    with page_of(demo) as page:
        page.get_by_text("Release all").wait_for(timeout=90_000)
        page.get_by_text("handles none").wait_for()
        rest = pose(bodies[-1])
        wait_for(
            lambda: np.allclose(joints[-1].position, joints[-30].position, atol=1e-4),
            "the robot to rest",
        )
        before = np.array(joints[-1].position)

        # The hand's arrow along its thumb, which is up, seen by the page's first camera.
        thumb = Rotation.from_quat(rest[3:]).apply((1, 0, 0))
        eye, sight = np.array([(3.6, -0.5, 1.6), (0.2, 0.95, 0.88)])
        forward = (sight - eye) / np.linalg.norm(sight - eye)
        right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
        x, y, depth = np.array([right, np.cross(forward, right), forward]) @ (
            rest[:3] + 0.15 * thumb - eye
        )
        at = np.array([500, 250]) + np.array([x, y]) / depth * 250 / np.tan(0.29)
        wait_for(
            lambda: np.ptp(picture(page)[round(at[1]), round(at[0]) - 3 :][:7], axis=1).max() > 100,
            "the arrow",
        )
        page.mouse.move(*at)
        page.mouse.down()
        page.mouse.move(at[0], at[1] - 50, steps=4)
        page.mouse.up()

        page.get_by_text("handles left_wrist").wait_for()
        wait_for(lambda: pose(bodies[-1])[2] > rest[2] + 0.15, "the hand to rise")
        assert np.linalg.norm(np.cross(pose(bodies[-1])[:3] - rest[:3], thumb)) < 0.02
        wait_for(lambda: np.abs(joints[-1].position - before).max() > 0.3, "the robot to follow")
        page.get_by_text("Release all").click()
        wait_for(lambda: np.allclose(pose(bodies[-1]), rest), "the release")
    reasons = {group.reason for status in statuses[:] for group in status.groups}
    assert not any("jump" in reason or "frozen" in reason for reason in reasons)
    assert demo.stop() == 0 and "Traceback" not in demo.log
