"""The nodes and their shared names, for both `ros2 launch` and `humanik demo`.

It imports only the standard library.
"""

import atexit
import json
import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

DEMO_DOMAIN = 87
SCRIPTED_HEIGHT = 1.75
TRACKER_STATUS, EDITOR_STATUS = "human/status", "edited/status"
TARGETS, EDITED_TARGETS = "{}_arm_target", "edited/{}_arm_target"
HAND_GOALS = "{}_hand_goal"
GOAL_SILENCE = 0.3
"""Seconds after which a goal is hidden. The retargeter sends one only for an engaged arm."""
ROBOT_MARKERS, GOAL_MARKERS = "robot_markers", "hand_goal_markers"
ROBOT_ORIGIN = "robot_origin"
"""The static frame at a drawn robot's root link, which may itself be called `world`."""
STATUS_SILENCE = 2.5
"""Seconds after which a node's last status no longer holds."""
INPUT_SILENCE = 1.0
"""Seconds without an input, after which it is shown as missing."""
PREVIEW_TRAJECTORY, PREVIEW_GRIPPER = "preview/{}/joint_trajectory", "preview/{}_gripper/commands"
"""The simulated robot's command topics, for a controller's name and for a side."""
PREVIEW_FRAMES = "preview/"
"""What the simulated robot's TF frames start with, beside a real robot's."""
PREVIEW_JOY = "preview/{}_joy"
"""The automatic deadmen, which no retargeter with a real output listens to."""
PREVIEW = tuple((topic, f"preview/{topic}") for topic in ("joint_states", "robot_description"))
"""Remappings that keep a preview from mixing with a real robot's topics."""
DISPLAY_FRAMES, DISPLAY_FLOOR = "display/", "display/floor"
"""What the frames of a real robot's copy start with, and the one that it shares with a person."""
DISPLAY = tuple((topic, f"display/{topic}") for topic, _ in PREVIEW)
"""The copy's topics, as remappings."""

MARKERS = "edited/grips"
"""The topic namespace of the editor's interactive markers."""
MARKER_FEEDBACK = f"{MARKERS}/feedback"
MARKER_POSES = f"{MARKERS}/poses"
"""Those markers' poses in the floor frame, for a client that does not follow TF."""
ROTATABLE_JOINTS = ("head", "pelvis", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
POSITION_ONLY_JOINTS = ("left_elbow", "right_elbow", "left_knee", "right_knee")
RELEASE, RELEASE_ALL = 1, 2
"""The entries of each marker's menu."""


class NodeSpec(NamedTuple):
    """A node to start: its name, and parameters that replace those of config/nodes.yaml."""

    name: str
    parameters: dict[str, Any]
    remappings: tuple[tuple[str, str], ...] = ()


def overrides(specs: list[NodeSpec], common: dict[str, Any]) -> dict[str, Any]:
    """The content of a parameter file that wins over any before it, but for empty texts."""
    # ROS applies sections in the order in which it first met their names, and within one name
    # keeps a number that a text should replace. So these names must be unlike anyone else's.
    return {
        f"/**/**/{name}": {"ros__parameters": {k: v for k, v in own.items() if v != ""} | common}
        for name, own, _ in specs
    }


def parameter_file(content: dict[str, Any]) -> str:
    """The path of a YAML file with `content`, which is removed when this process ends."""
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml", delete=False) as file:
        # In JSON, text stays text even if it looks like YAML. The node converts and checks it.
        json.dump(content, file, ensure_ascii=False)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file.name


def isolated(domain: int) -> dict[str, str]:
    """The environment that keeps DDS on this machine and in `domain`, away from any real robot."""
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        # Humble knows only this one, and later distributions only warn about it.
        **({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}),
    }


def demo_nodes(motion: str, robot: str, source: str = "anatomical") -> list[NodeSpec]:
    """An operator who drives a simulated `robot`: scripted, or `source`'s recording `motion`."""
    has_bones = motion.lower().endswith((".bvh", ".npz"))
    size = {"skeleton_file": motion if has_bones else ""} if motion else {"height": SCRIPTED_HEIGHT}
    return [
        NodeSpec("pose_player", {"motion": motion, "source": source, "joy": True}),
        NodeSpec("body_tracker", size),
        NodeSpec("retargeter", {"robot": robot, "output": "preview"}),
        NodeSpec("simulated_robot", {"robot": robot}),
    ]


def with_robot(body: NodeSpec, retargeter: NodeSpec, robot: NodeSpec) -> list[NodeSpec]:
    """A body's node and the retargeter, with the simulated `robot` or the display of a real one."""
    if not _is_preview(retargeter):
        shared = {k: v for k, v in retargeter.parameters.items() if k in ("output", "urdf")}
        return [
            NodeSpec(body.name, body.parameters | {"world_frame": DISPLAY_FLOOR}, body.remappings),
            retargeter,
            NodeSpec("robot_display", robot.parameters | shared),
        ]
    rules = retargeter.remappings + PREVIEW
    robot = NodeSpec(robot.name, robot.parameters | {"frame_prefix": PREVIEW_FRAMES}, rules)
    return [body, retargeter._replace(remappings=rules), robot]


def edit_nodes(editor: NodeSpec, retargeter: NodeSpec, robot: NodeSpec) -> list[NodeSpec]:
    """The editor, and a robot that follows its body. Only a simulated one needs no deadman."""
    rules = [(TARGETS.format(side), EDITED_TARGETS.format(side)) for side in ("left", "right")]
    rules += [(TRACKER_STATUS, EDITOR_STATUS), ("human/body", "edited/body")]
    follower = NodeSpec(
        retargeter.name, retargeter.parameters | {"guard.posed": True}, tuple(rules)
    )
    editor = NodeSpec(editor.name, editor.parameters | {"joy": _is_preview(retargeter)})
    return with_robot(editor, follower, robot)


def viewer_of(nodes: list[NodeSpec], **parameters: Any) -> NodeSpec:
    """The viewer, on the topics of the body and the robot among `nodes`."""
    rules = [rule for node in nodes if node.name == "retargeter" for rule in node.remappings]
    rules += [rule for node in nodes if node.name == "robot_display" for rule in DISPLAY]
    return NodeSpec("viewer", parameters, tuple(rules))


def _is_preview(retargeter: NodeSpec) -> bool:
    return bool(retargeter.parameters["output"].lower() == "preview")
