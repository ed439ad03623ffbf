"""The one way from a device's poses to the operator's joints, for the tracker's node and files."""

import numpy as np

from humanik_ros.devices.axis_check import AxisCheck
from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.conversion import Converter
from humanik_ros.devices.floor import Floor
from humanik_ros.devices.frame import OperatorFrame
from humanik_ros.devices.placeholders import Placeholders
from humanik_ros.devices.source import Anatomical, Source
from humanik_ros.geometry.arrays import Floats


class InputPipeline:
    """Marks placeholders as lost, applies a source profile and a calibration, and finds the floor.

    A stream gives the same result whether it comes a frame or a piece at a time.

    Attributes:
        axis_check: says what is wrong with the source's units or axes.
    """

    def __init__(self, source: Source, calibration: Calibration | None, seated: bool) -> None:
        self._source, self._anatomical = source, Anatomical(source)
        self._calibration, self._floor = calibration, Floor(calibration, seated)
        self.axis_check = AxisCheck(source)
        self.restart()

    def restart(self) -> None:
        """Forget the last frames, but not the floor."""
        self._converter = Converter(self._source, self._calibration)
        self._placeholders = Placeholders(self._source)
        self._reported: Floats = np.zeros((1, 3, 7))

    def __call__(self, frame: OperatorFrame, height: float) -> OperatorFrame:
        """The joints' poses over the floor z = 0, for a person of about that `height`."""
        reported = self._placeholders(frame.poses)
        self._reported = reported[:, :3]
        if frame.is_simultaneous:
            self.axis_check.add(frame.times, self._reported)
        poses = self._converter(self._reported)
        if frame.further:
            poses = np.hstack([poses, self._anatomical.further_poses(reported[:, 3:])])
        poses[..., 2] -= self._floor.heights(poses, height)
        return frame._replace(poses=poses)

    def uncalibrated(self) -> Floats:
        """The last frame's head and wrists (3, 7), by the source profile alone."""
        return self._anatomical(self._reported[-1])
