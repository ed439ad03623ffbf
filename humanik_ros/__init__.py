"""A whole body from a headset and two controllers, and robot arms that follow its elbows."""

import os
from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from humanik_ros.body.anatomy import ANGLE_NAMES as ANGLE_NAMES
    from humanik_ros.body.anatomy import JOINT_NAMES as JOINT_NAMES
    from humanik_ros.body.skeleton.bones import Skeleton as Skeleton
    from humanik_ros.body.state import Body as Body
    from humanik_ros.body.state import Motion as Motion
    from humanik_ros.body.tracker.batch_tracker import BatchTracker as BatchTracker
    from humanik_ros.body.tracker.body_tracker import BodyTracker as BodyTracker
    from humanik_ros.editing.editor import PoseEditor as PoseEditor
    from humanik_ros.editing.handles import Handle as Handle
    from humanik_ros.errors import HumanikError as HumanikError
    from humanik_ros.motion.reading import read_motion as read_motion

# ONNX Runtime uploads telemetry unless this is set when it loads. Every entry point passes here.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ.get("ORT_DISABLE_TELEMETRY") or "1"

# In a checkout this folder would hide the `humanik_ros.msg` that colcon generates elsewhere.
__path__ = extend_path(__path__, __name__)

# Loaded on first use, so that `humanik --help` and the robot's nodes never wait for torch.
_HOMES = {
    "ANGLE_NAMES": "body.anatomy",
    "JOINT_NAMES": "body.anatomy",
    "BatchTracker": "body.tracker.batch_tracker",
    "Body": "body.state",
    "BodyTracker": "body.tracker.body_tracker",
    "Handle": "editing.handles",
    "PoseEditor": "editing.editor",
    "HumanikError": "errors",
    "Motion": "body.state",
    "Skeleton": "body.skeleton.bones",
    "read_motion": "motion.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
