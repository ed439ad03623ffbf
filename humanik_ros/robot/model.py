"""A robot ready to drive: its arms, its other driven joints, and what must not touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, Indices, unit
from humanik_ros.robot.arm import Arm
from humanik_ros.robot.config import ArmConfig, RobotConfig, Side
from humanik_ros.robot.contacts import TABLE, Obstacles, contacts
from humanik_ros.robot.description import Description
from humanik_ros.robot.shapes import all_obstacles
from humanik_ros.settings import axes

LIMIT_MARGIN = 0.03
"""Radians kept from each joint limit."""
LEAST_BEND = 0.2
"""Radians kept from a straight elbow, where the arm is singular and the elbow could flip."""
_TOUCHING, _FEW_JOINTS = 0.004, 3


@dataclass(frozen=True, eq=False)
class Group:
    """Joints that one controller drives: an arm, a waist or a head.

    Attributes:
        name: "left", "right", "waist" or "head".
        controller: the controller's name.
        joints: indices into the description's joints.
        joint_names: their names.
        limits: (2, len(joints)), the range that goals stay in.
    """

    name: str
    controller: str
    joints: Indices
    joint_names: list[str]
    limits: Floats


class Robot:
    """A `RobotConfig` applied to a `Description`.

    Attributes:
        arms: by the side of the operator that drives each.
        groups: by name, arms first.
        ready: (N,), a posture of all the joints in which nothing touches.
        warnings: sentences for the user, about what is poor in the configuration.
    """

    def __init__(self, config: RobotConfig, description: Description | None = None) -> None:
        self.config = config
        self.description = description = description or config.description()
        self.arms: dict[Side, Arm] = {}
        self.groups: dict[str, Group] = {}
        self.warnings: tuple[str, ...] = ()
        self.ready = np.clip(0.0, *description.limits)
        for side, arm in config.driven_arms.items():
            self._add_arm(side, arm)
        for name, follower in config.followers.items():
            self._add_group(name, follower.controller, [*map(description.joint, follower.joints)])
        driven = [joint for group in self.groups.values() for joint in group.joint_names]
        if len(set(driven)) < len(driven):
            raise HumanikError(f"a joint can be in only one arm or follower, but they are {driven}")

    def frames(self, q: Floats) -> Floats:
        """Every body at the joint positions `q` (N,), in the base link's frame."""
        return self.description.frames(q, self.config.base)

    def carried(self, group: Group) -> Indices:
        """For each body, and last the table: the last of `group`'s joints to move it, or -1."""
        own = list(group.joints)
        lineages = map(self.description.lineage, range(len(self.ready) + 1))
        last = [
            max((own.index(j) for j in lineage if j in own), default=-1) for lineage in lineages
        ]
        return np.array([*last, -1])

    @cached_property
    def obstacles(self) -> dict[str, Obstacles]:
        """For each group, the pairs of parts that it can bring together, the one it moves first.

        Neighbours are left out. So are bodies a few joints apart that touch when `ready`, such as
        those around a wrist, which the joints' limits keep from harm.
        """
        description, table = self.description, self.config.table
        normal = unit(np.array(table.normal, float)) if table else np.zeros(3)
        every = all_obstacles(
            description, np.append(normal, normal @ table.point) if table else None
        )
        bodies = np.append(every.parts[:, 8].astype(int), TABLE)[every.pairs]
        close = contacts(every, self.frames(self.ready), _TOUCHING)[:, 0].astype(int)
        touching = {(first, second) for first, second in bodies[close].tolist()}
        apart = np.array(
            [(first, second) not in touching for first, second in bodies.tolist()], bool
        )

        found = {}
        for name, group in self.groups.items():
            movers, holders = self.carried(group)[bodies].T
            for first, second in bodies[~apart & (movers > holders + _FEW_JOINTS)]:
                other = "the table" if second == TABLE else description.link_of(second)
                raise HumanikError(
                    f"in the ready posture, {description.link_of(first)} touches {other}"
                )
            keep = (movers > holders) & apart
            found[name] = every._replace(pairs=every.pairs[keep], planes=every.planes[keep])
        return found

    def _add_arm(self, side: Side, config: ArmConfig) -> None:
        self.arms[side] = arm = Arm(
            self.description,
            self.config.base,
            config.tip,
            side,
            axes(config.torso.forward, config.torso.left),
            {name: (mark.link, mark.xyz) for name, mark in config.landmarks.items()},
            config.swivel_sign,
            config.swivel_offset,
            config.tip_offset,
        )
        ready, elbow = np.array(config.ready), arm.elbow_joint
        if len(ready) != len(arm.joints):
            raise HumanikError(
                f"the {side} arm's ready posture has {len(ready)} angles, but its joints are "
                f"{', '.join(arm.joint_names)}"
            )
        limits = self._add_group(side, config.controller, list(arm.joints)).limits
        straight = arm.straight_elbow(ready)
        # The elbow keeps to the side of straight that it is on when ready. If that is not bent,
        # the error below describes the side with more room.
        is_bent = abs(ready[elbow] - straight) >= LEAST_BEND
        middle = limits[:, elbow].clip(-2 * np.pi, 2 * np.pi).mean()
        bent = 1 if (ready[elbow] if is_bent else middle) > straight else -1
        least, most = sorted([straight + bent * LEAST_BEND, straight + bent * np.pi])
        limits[:, elbow] = limits[:, elbow].clip(least, most)
        if (ready < limits[0]).any() or (ready > limits[1]).any():
            lower, upper = limits.clip(-2 * np.pi, 2 * np.pi).round(2)
            raise HumanikError(
                f"the {side} arm's ready posture must be radians, with the elbow bent, between "
                f"{lower.tolist()} and {upper.tolist()}, for {', '.join(arm.joint_names)}; "
                f"try {((lower + upper) / 2).round(1).tolist()}"
            )
        self.ready[arm.joints] = ready
        if config.gripper:
            self.ready[self.description.joint(config.gripper.joint)] = config.gripper.open

    def _add_group(self, name: str, controller: str, joints: list[int]) -> Group:
        lower, upper = self.description.limits[:, joints]
        margin = np.minimum(LIMIT_MARGIN, (upper - lower) / 2)
        names = [self.description.joint_names[joint] for joint in joints]
        limits = np.array([lower + margin, upper - margin])
        self.groups[name] = Group(name, controller, np.array(joints), names, limits)
        return self.groups[name]
