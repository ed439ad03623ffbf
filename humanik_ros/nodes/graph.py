"""The nodes and their shared names, for both `ros2 launch` and `humanik demo`.

It imports only the standard library.
"""

import json
import os
from typing import Any, NamedTuple

DEMO_DOMAIN = 87
SCRIPTED_HEIGHT = 1.75
TRACKER_STATUS, EDITOR_STATUS = "human/status", "edited/status"
TARGETS, EDITED_TARGETS = "{}_arm_target", "edited/{}_arm_target"
HAND_GOALS = "{}_hand_goal"
STATUS_SILENCE = 2.5
"""Seconds after which a node's last status no longer holds."""
PREVIEW_TRAJECTORY, PREVIEW_GRIPPER = "preview/{}/joint_trajectory", "preview/{}_gripper/commands"
"""The simulated robot's command topics, for a controller's name and for a side."""
PREVIEW_FRAMES = "preview/"
"""What the simulated robot's TF frames start with, beside a real robot's."""
PREVIEW_JOY = "preview/{}_joy"
"""The automatic deadmen, which no retargeter with a real output listens to."""
PREVIEW = tuple((topic, f"preview/{topic}") for topic in ("joint_states", "robot_description"))
"""Remappings that keep a preview from mixing with a real robot's topics."""

GRIPS = "edited/grips"
"""The namespace of the editor's interactive markers."""
TURNED_GRIPS = ("head", "pelvis", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
PLACED_GRIPS = ("left_elbow", "right_elbow", "left_knee", "right_knee")
RELEASE, RELEASE_ALL = 1, 2
"""The entries of each marker's menu."""


class NodeSpec(NamedTuple):
    """A node to start: its name, and parameters that replace those of config/nodes.yaml."""

    name: str
    parameters: dict[str, Any]
    remappings: tuple[tuple[str, str], ...] = ()


def overrides(specs: list[NodeSpec], common: dict[str, Any]) -> str:
    """A parameter file that wins over any before it. An empty text is left to those."""
    # ROS applies sections in the order in which it first met their names, and within one name
    # keeps a number that a text should replace. So these names must be unlike anyone else's.
    sections = {
        f"/**/**/{name}": {"ros__parameters": {k: v for k, v in own.items() if v != ""} | common}
        for name, own, _ in specs
    }
    # In JSON, text stays text even if it looks like YAML. The node converts and checks it.
    return json.dumps(sections, ensure_ascii=False)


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


def with_robot(retargeter: NodeSpec, robot: NodeSpec) -> list[NodeSpec]:
    """The retargeter, and if its output is the preview, the simulated robot."""
    if retargeter.parameters["output"].lower() != "preview":
        return [retargeter]
    rules = retargeter.remappings + PREVIEW
    robot = NodeSpec(robot.name, robot.parameters | {"frame_prefix": PREVIEW_FRAMES}, rules)
    return [retargeter._replace(remappings=rules), robot]


def edit_nodes(editor: NodeSpec, retargeter: NodeSpec, robot: NodeSpec) -> list[NodeSpec]:
    """The editor, and a robot that follows its body. Only a simulated one needs no deadman."""
    rules = [(TARGETS.format(side), EDITED_TARGETS.format(side)) for side in ("left", "right")]
    rules += [(TRACKER_STATUS, EDITOR_STATUS), ("human/body", "edited/body")]
    follower = NodeSpec(
        retargeter.name, retargeter.parameters | {"guard.posed": True}, tuple(rules)
    )
    others = with_robot(follower, robot)
    return [
        NodeSpec(editor.name, editor.parameters | {"joy": robot.name == others[-1].name}),
        *others,
    ]
