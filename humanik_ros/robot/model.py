"""A robot's model: its arms, its other driven joints, and its self-collision pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from humanik_ros.body.anatomy import Side
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, Indices, unit
from humanik_ros.robot.collision.distance import BODY, TABLE, Obstacles, contacts
from humanik_ros.robot.collision.shapes import all_obstacles
from humanik_ros.robot.config import ArmConfig, RobotConfig
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.ik import dexterity, ready
from humanik_ros.robot.ik.arm import Arm
from humanik_ros.robot.ik.dexterity import LIMIT_MARGIN as LIMIT_MARGIN
from humanik_ros.settings import axes

_TOUCHING, _FEW_JOINTS, _SAMPLES = 0.004, 3, 16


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
        ready: (N,), a posture of all the joints in which nothing touches. An arm that the
            configuration gives none has one chosen for it.
    """

    def __init__(self, config: RobotConfig, description: Description | None = None) -> None:
        self.config = config
        self.description = description = description or config.description()
        self.arms: dict[Side, Arm] = {}
        self.groups: dict[str, Group] = {}
        self.ready = np.clip(0.0, *description.limits)
        for side, arm in config.driven_arms.items():
            self._add_arm(side, arm)
        for name, follower in config.followers.items():
            self._add_group(name, follower.controller, [*map(description.joint, follower.joints)])
        driven = [joint for group in self.groups.values() for joint in group.joint_names]
        if len(set(driven)) < len(driven):
            raise HumanikError(f"a joint can be in only one arm or follower, but they are {driven}")
        # Given postures first, so that a chosen one keeps clear of them.
        for side in sorted(self.arms, key=lambda side: config.driven_arms[side].ready is None):
            self._set_ready(side)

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
        """For each group, the self-collision pairs that it can close. The part it moves is first.

        Neighbours are left out. So are bodies a few joints apart that touch when `ready`, such as
        those around a wrist, which the joint limits already protect.
        """
        description, (every, bodies) = self.description, self._all_pairs
        close = contacts(every, self.frames(self.ready), _TOUCHING)[:, 0].astype(int)
        touching = {*map(tuple, bodies[close].tolist())}
        apart = np.array([tuple(pair) not in touching for pair in bodies.tolist()], bool)

        found = {}
        for name, group in self.groups.items():
            movers, holders = self.carried(group)[bodies].T
            for first, second in bodies[~apart & (movers > holders + _FEW_JOINTS)]:
                other = "the table" if second == TABLE else description.link_of(second)
                raise HumanikError(
                    f"in the ready posture, {description.link_of(first)} touches {other}"
                )
            found[name] = every.select((movers > holders) & apart)
        return found

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """A sentence for the user about each arm whose ready posture is poor."""
        sentences = []
        for side, arm in self.arms.items():
            is_humanoid, q = self.config.mapping == "body", self.ready[arm.joints]
            if shortcomings := [*ready.shortcomings(arm, q, is_humanoid, self._gap(side))]:
                advice = "Give a `ready` of your own"
                if self.config.driven_arms[side].ready is not None:
                    advice = "Leave `ready` out to have one chosen"
                listed = ", and ".join(shortcomings)
                sentences.append(f"The {side} arm's ready posture {listed}. {advice}.")
        return tuple(sentences)

    @cached_property
    def _all_pairs(self) -> tuple[Obstacles, Indices]:
        """Every pair of parts, and the bodies (P, 2) that each is on."""
        table = self.config.table
        normal = unit(np.array(table.normal, float)) if table else np.zeros(3)
        every = all_obstacles(
            self.description, np.append(normal, normal @ table.point) if table else None
        )
        return every, np.append(every.parts[:, BODY].astype(int), TABLE)[every.pairs]

    def _gap(self, side: Side) -> dexterity.Gap:
        """One arm's distance from everything else, with the rest of the robot `ready`."""
        arm, (every, bodies), q = self.arms[side], self._all_pairs, self.ready.copy()
        movers, holders = self.carried(self.groups[side])[bodies].T

        def close(obstacles: Obstacles, angles: Floats) -> Floats:
            q[arm.joints] = angles
            return contacts(obstacles, self.frames(q), dexterity.AMPLE_GAP)

        # Bodies a few joints apart that are close in most postures are close by design.
        samples, scratch = arm.restarts[:_SAMPLES], every.afresh()
        hits = np.concatenate([close(scratch, angles)[:, 0] for angles in samples]).astype(int)
        is_built_close = np.bincount(hits, minlength=len(bodies)) > len(samples) / 2
        own = every.select(
            (movers > holders + _FEW_JOINTS) | ((movers > holders) & ~is_built_close)
        )
        return lambda angles: float(close(own, angles)[:, 1].min(initial=dexterity.AMPLE_GAP))

    def _choose_ready(self, side: Side) -> Floats:
        arm, gap = self.arms[side], self._gap(side)
        if self.config.mapping == "body":
            return ready.humanoid_ready(arm, side, gap).round(2) + 0.0
        return ready.table_ready(arm, self.config.driven_arms[side].fingers, gap).round(2) + 0.0

    def _set_ready(self, side: Side) -> None:
        """Take or choose an arm's ready posture. Its elbow then keeps to that side of straight."""
        arm, given = self.arms[side], self.config.driven_arms[side].ready
        q = self._choose_ready(side) if given is None else np.array(given, float)
        limits = dexterity.working_limits(arm, q) if len(q) == len(arm.joints) else None
        if limits is None or (given is not None and dexterity.limit_room(limits, q).min() < 0):
            better = self._choose_ready(side)
            allowed = dexterity.working_limits(arm, better)
            lower, upper = allowed.clip(-2 * np.pi, 2 * np.pi).round(2)
            raise HumanikError(
                f"the {side} arm's ready posture must be radians, with the elbow bent, between "
                f"{lower.tolist()} and {upper.tolist()}, for {', '.join(arm.joint_names)}; "
                f"leave it out, or try {better.tolist()}"
            )
        self.groups[side].limits[:], self.ready[arm.joints] = limits, q.clip(*limits)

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
        self._add_group(side, config.controller, list(arm.joints))
        if config.gripper:
            self.ready[self.description.joint(config.gripper.joint)] = config.gripper.open

    def _add_group(self, name: str, controller: str, joints: list[int]) -> None:
        names = [self.description.joint_names[joint] for joint in joints]
        limits = dexterity.within_margin(self.description.limits[:, joints])
        self.groups[name] = Group(name, controller, np.array(joints), names, limits)
