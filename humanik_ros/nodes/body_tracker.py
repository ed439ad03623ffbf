"""The body_tracker node: tracked poses in, a whole body and arm targets out."""

import time
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from humanik_ros.body.anatomy import EXTRA_JOINTS
from humanik_ros.body.skeleton.bones import Skeleton
from humanik_ros.body.tracker.body_tracker import BodyTracker
from humanik_ros.devices import cdr
from humanik_ros.devices.axis_check import Plausibility
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.pipeline import InputPipeline
from humanik_ros.devices.source import Source
from humanik_ros.devices.synchronizer import PoseSet, Synchronizer
from humanik_ros.devices.tf_frames import TfFrames
from humanik_ros.geometry.arrays import Floats
from humanik_ros.motion.reading import given_skeleton
from humanik_ros.nodes.publishing.body import BodyPublisher
from humanik_ros.nodes.runtime import graph, messages
from humanik_ros.nodes.runtime.base import BaseNode
from humanik_ros.nodes.runtime.meter import Meter
from humanik_ros.nodes.runtime.parameters import TrackerParameters
from humanik_ros.nodes.tracking.calibrator import Calibrator
from humanik_ros.nodes.tracking.diagnosis import StartupCheck, why_silent

_SHARED_TOPIC = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_CALIBRATING = "no robot follows during a calibration"


class BodyTrackerNode(BaseNode):
    """Answers as soon as a set of poses is complete."""

    def __init__(self) -> None:
        super().__init__("body_tracker")
        self._settings = parameters = self.read_parameters(TrackerParameters)
        self._source = source = Source.load(parameters.source)
        self._extras = EXTRA_JOINTS if parameters.extra_trackers else ()
        self._output = BodyPublisher(self, "human", graph.TARGETS, parameters)
        self._calibrator = Calibrator(self, parameters, source, self._adopt)
        skeleton = given_skeleton(parameters.height, parameters.arm_span, parameters.skeleton_file)
        self._adopt(self._calibrator.saved(), skeleton)

        topics = source.pose_topics(self._extras)
        self._frames = TfFrames(source)
        self._topics: dict[str, str] = {}
        for index, topic in enumerate(topics):
            if index not in self._frames.indices.values():
                on_pose = partial(self._on_pose, index)
                self._topics[topic] = self.listen(PoseStamped, topic, on_pose, raw=True).topic_name
        for frame, index in self._frames.indices.items():
            topics[index] = f"the frame {frame} on /tf"
        if source.tf_frames:
            self.listen(TFMessage, "/tf", self._on_tf, _SHARED_TOPIC)
        self._synchronizer = Synchronizer(topics, parameters.pose_timeout, self._extras)
        self._meter, self._plausibility = Meter(), Plausibility()
        self._startup_check = StartupCheck()
        self._trouble, self._estimated = "", [False] * 3
        self.diagnose(self._describe, graph.TRACKER_STATUS)

    def _adopt(self, calibration: Calibration | None, skeleton: Skeleton | None = None) -> None:
        """Restart with a calibration's wrist offsets, its floor and, unless given, its size."""
        parameters = self._settings
        skeleton = skeleton or (calibration.skeleton() if calibration else None)
        self._tracker = BodyTracker(skeleton, parameters.device, parameters.weights)
        self._pipeline = InputPipeline(self._source, calibration, parameters.seated)

    def _on_pose(self, index: int, data: bytes) -> None:
        stamp, pose = cdr.read_pose_stamped(data)
        self._take(index, stamp, np.array(pose))

    def _on_tf(self, message: TFMessage) -> None:
        for index, entry in self._frames.pick(message.transforms):
            pose = messages.read(entry.transform.translation, entry.transform.rotation)
            self._take(index, messages.seconds(entry.header.stamp), pose)

    def _take(self, index: int, stamp: float, pose: Floats) -> None:
        arrived = time.perf_counter()
        if complete := self._synchronizer.add(index, self.now(), stamp, pose):
            self._track(complete)
            self._meter.answered(arrived)

    def _track(self, given: PoseSet) -> None:
        if given.restarted:
            self.warn("Time went backwards and stayed there, so tracking starts afresh")
            self._tracker.reset()
            self._pipeline.restart()
        frame = self._pipeline(given.frame, self._tracker.skeleton.height)
        body, poses = self._tracker.step(*frame.arguments(0)), frame.poses[0, :3]
        self._estimated = body.estimated.tolist()
        # A stalled topic's repeated pose would mislead the calibration and the check of units.
        if frame.is_simultaneous:
            self._trouble = self._plausibility.complaint(poses.tolist(), self._estimated)
            if self._calibrator.is_running:
                self._calibrator.record(self._pipeline.uncalibrated())
        reason = _CALIBRATING if self._calibrator.is_running else self._trouble
        self._output.publish(body, poses, given.stamps[1:3], (reason, reason))

    def _describe(self) -> tuple[str, dict[str, str]]:
        values = self._meter.read() | {"height": f"{self._tracker.skeleton.height:.2f} m"}
        if self._calibrator.status:
            values["calibration"] = self._calibrator.status
        return self._what_is_wrong(), values

    def _what_is_wrong(self) -> str:
        if silent := self._synchronizer.silent(self.now()):
            topics = [self._topics[name] for name in silent if name in self._topics]
            cause = why_silent(self, topics, self._topics.values())
            return f"no poses on {', '.join(silent)}{cause and ': '}{cause}"
        if self._calibrator.is_running:
            return _CALIBRATING
        named = zip(self._synchronizer.names, self._estimated, strict=False)
        lost = ", ".join(name for name, is_lost in named if is_lost)
        return (
            self._trouble
            or (lost and f"the device has lost the pose on {lost}")
            or self._startup_check.warning(self._pipeline.axis_check)
        )


NODE = BodyTrackerNode
