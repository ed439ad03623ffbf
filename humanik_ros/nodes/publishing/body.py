"""Publishing a body: arm targets, joint states, TF, its URDF, markers and BodyState."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from humanik_ros.body.anatomy import ANGLE_NAMES, JOINT_NAMES, LIMB_BASES, SIDES, TRACKED
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.skeleton.drawing import standing_figure, swivel_circles
from humanik_ros.body.skeleton.urdf import human_urdf, inner_quaternions, tf_tree
from humanik_ros.body.state import Body
from humanik_ros.body.targets import arm_targets
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import IDENTITY, to_poses
from humanik_ros.msg import ArmTarget, BodyState
from humanik_ros.nodes.publishing.markers import END_WAITING, WAITING, marker, notice, numbered
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import LATCHED, RELIABLE, BaseNode
from humanik_ros.nodes.runtime.parameters import EditorParameters, TrackerParameters

Placement = EditorParameters | TrackerParameters
_MARKER_PERIOD = 1 / 30
_GREEN, _ORANGE = ColorRGBA(r=0.2, g=0.8, b=0.4, a=0.7), ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.9)
_GREY = ColorRGBA(r=0.5, g=0.52, b=0.56, a=1.0)


class BodyPublisher:
    """A body's topics and frames, under its `name`. A topic without subscribers is skipped.

    Until there is a body, only markers are published. RViz would draw a URDF without transforms as
    a white heap, and made-up transforms could be taken for a person's.
    """

    def __init__(self, node: BaseNode, name: str, targets: str, placement: Placement) -> None:
        self._node, self._name, self.floor = node, name, f"{name}/floor"
        self._static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        floor = placement.world_frame, self.floor, messages.on_floor(*placement.origin)
        self._static.publish(messages.tf_message([floor]))
        self._skeleton: Skeleton | None = None
        self._drawing, self._drawn = BodyMarkers(name), 0.0
        self._last: tuple[Body, Time] | None = None
        self._description = node.create_publisher(String, f"{name}/robot_description", LATCHED)
        self._joints = node.create_publisher(JointState, f"{name}/joint_states", RELIABLE)
        self._tf = node.create_publisher(TFMessage, "/tf", RELIABLE)
        self._state = node.create_publisher(BodyState, f"{name}/body", RELIABLE)
        self._markers = node.create_publisher(MarkerArray, f"{name}/markers", RELIABLE)
        self._targets = [
            node.create_publisher(ArmTarget, targets.format(side), RELIABLE) for side in SIDES
        ]

        self._joints_message, self._target_message = JointState(name=ANGLE_NAMES), ArmTarget()
        self._state_message = BodyState()
        self._state_message.header.frame_id = self._target_message.header.frame_id = self.floor
        node.create_timer(graph.INPUT_SILENCE / 2, self._publish_if_silent)

    def _describe(self, skeleton: Skeleton) -> None:
        """Publish the URDF of `skeleton`, if it has changed."""
        if skeleton is self._skeleton:
            return
        self._skeleton = skeleton
        urdf = human_urdf(skeleton).replace("human/", f"{self._name}/")
        self._description.publish(String(data=urdf))
        self._state_message.offsets = skeleton.offsets.flatten()
        self._tf_message = messages.tf_message(tf_tree(skeleton, self._name))

    def publish(
        self, body: Body, measured: Floats, source_stamps: Sequence[float], reasons: Sequence[str]
    ) -> None:
        """Publish `body`, most urgent first.

        `measured` (3, 7) are the tracked poses, and `source_stamps` the hands' own stamps.
        `reasons` are the arms' `Target.inhibit_reason`.
        """
        stamp = self._node.get_clock().now().to_msg()
        if any(publisher.get_subscription_count() for publisher in self._targets):
            message = self._target_message
            for publisher, target, source, reason in zip(
                self._targets, arm_targets(body, measured), source_stamps, reasons, strict=True
            ):
                message.header.stamp, message.source_stamp = stamp, messages.to_stamp(source)
                message.inhibit_reason = reason
                messages.write_target(message, target)
                publisher.publish(message)
        self._describe(body.skeleton)
        self._last = body, stamp
        if self._joints.get_subscription_count():
            self._joints_message.header.stamp = stamp
            self._joints_message.position = body.joint_angles.tolist()
            self._joints.publish(self._joints_message)
        wants_tf = self._tf.get_subscription_count()
        wants_state = self._state.get_subscription_count()
        poses = to_poses(body.positions, body.rotations).tolist() if wants_tf or wants_state else []
        if wants_tf:
            self._publish_tf(body, poses, stamp)
        if wants_state:
            self._publish_state(body, poses, stamp)
        is_due = not 0 <= messages.seconds(stamp) - self._drawn < _MARKER_PERIOD
        if is_due and self._markers.get_subscription_count():
            self._drawn = messages.seconds(stamp)
            self._markers.publish(self._drawing.of(body, measured))

    def _publish_if_silent(self) -> None:
        if self._last:
            body, stamp = self._last
            if self._node.now() - messages.seconds(stamp) < graph.INPUT_SILENCE:
                return
            # Repeated for an RViz that opens now, with the old stamp so it is not taken for new.
            self._publish_tf(body, to_poses(body.positions, body.rotations).tolist(), stamp)
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.waiting(has_body=bool(self._last)))

    def _publish_tf(self, body: Body, poses: list[list[float]], stamp: Time) -> None:
        messages.write_transforms(self._tf_message, stamp, poses)
        turns = inner_quaternions(body.joint_angles).tolist()
        for message, turn in zip(self._tf_message.transforms[len(poses) :], turns, strict=True):
            message.header.stamp, q = stamp, message.transform.rotation
            q.x, q.y, q.z, q.w = turn
        self._tf.publish(self._tf_message)

    def _publish_state(self, body: Body, poses: list[list[float]], stamp: Time) -> None:
        message = self._state_message
        message.header.stamp = stamp
        for joint, pose in zip(message.joints, poses, strict=True):
            messages.write_pose(joint, pose)
        message.joint_angles, message.swivels = body.joint_angles.tolist(), body.swivels
        message.estimated, message.missed = body.estimated.tolist(), body.missed.tolist()
        self._state.publish(message)


class BodyMarkers:
    """Markers in the frames under `name`. Each is in its joint's frame, so it cannot lag."""

    def __init__(self, name: str) -> None:
        self._floor = f"{name}/floor"
        frames = [f"{name}/{joint}" for joint in JOINT_NAMES]
        self._balls = [
            marker("trackers", Marker.SPHERE, frames[joint], [0.09] * 3, _GREEN)
            for joint in TRACKED
        ]
        self._circles = [
            marker("swivel circles", Marker.LINE_STRIP, frames[joint], (0.006, 0, 0), _ORANGE)
            for joint in LIMB_BASES
        ]
        self._array = MarkerArray(markers=[END_WAITING, *numbered(self._balls + self._circles)])
        self._figure: list[Marker] = []
        for pose, radius, length in standing_figure():
            kind, size = Marker.CYLINDER if length else Marker.SPHERE, 2 * radius
            scale = size, size, length or size
            self._figure.append(marker(WAITING, kind, self._floor, scale, _GREY, pose))

    def of(self, body: Body, measured: Floats) -> MarkerArray:
        """A ball on each tracker, orange when estimated or missed, and the four swivel circles."""
        misses = np.where(body.estimated[:, None], 0.0, measured[:, :3] - body.positions[TRACKED])
        flags = body.estimated | body.missed
        for ball, joint, miss, flag in zip(self._balls, TRACKED, misses, flags, strict=True):
            pose = np.r_[miss @ body.rotations[joint], IDENTITY[3:]]
            messages.write_pose(ball.pose, pose.tolist())
            ball.color = _ORANGE if flag else _GREEN
        circles = swivel_circles(body.positions) - body.positions[LIMB_BASES][:, None]
        for line, circle in zip(self._circles, circles @ body.rotations[LIMB_BASES], strict=True):
            line.points = messages.points(circle)
        return self._array

    def waiting(self, has_body: bool) -> MarkerArray:
        """A notice that poses are missing, over a grey figure unless there is a body to draw."""
        text = notice("poses", self._floor)
        return MarkerArray(markers=numbered([text, *([] if has_body else self._figure)]))
