"""An arm of five, six or seven joints, which takes a hand pose and, with seven, a swivel."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from humanik_ros.body.anatomy import SIDES
from humanik_ros.errors import HumanikError
from humanik_ros.geometry import swivel as convention
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses
from humanik_ros.robot.description.urdf import Description
from humanik_ros.robot.ik import kinematics, solver
from humanik_ros.robot.ik.kinematics import MAX_JOINTS, MIN_JOINTS

LANDMARKS = ("shoulder", "elbow", "wrist")
_RESTARTS = {5: 48, 6: 128, 7: 256}
"""By joint count. An arm of five gets few, as it seldom meets a pose and so tries them all."""


class Arm:
    """A chain of five, six or seven revolute joints, from the link `base` to the link `tip`.

    Only seven joints have a swivel, which is that of three points. The shoulder is the point of
    axis 2 nearest to axis 3, the elbow that of axis 4 nearest to axis 3, and the wrist that of
    axis 6 nearest to axis 5.

    Args:
        description: the robot.
        base: the link that poses are given in.
        tip: the end effector's link.
        side: "left" or "right"; which way the swivel counts.
        torso: (3, 3), the frame that the swivel is measured in, if not the base's: its columns
            point forward, left and up.
        landmarks: replaces any of "shoulder", "elbow" and "wrist" by a link and a point in it.
        swivel_sign: 1 or -1, times the geometric swivel.
        swivel_offset: radians, added to that.
        tip_offset: (3,), the tool centre point, in metres in `tip`.

    Attributes:
        chain: the record of dtype `CHAIN` that the compiled functions take.
        has_swivel: whether the elbow can move while the tip stays.
        elbow_joint: the index, from 0, of the joint that bends the arm.
        wrist_point: (3,), the wrist's centre in the tip's frame: the point of the last axis nearest
            to the axis before. An arm that ends with its forearm's roll has it at the tip.
        reach: metres from the shoulder, by way of the elbow and the wrist, to that centre.
    """

    def __init__(
        self,
        description: Description,
        base: str,
        tip: str,
        side: str,
        torso: Floats | None = None,
        landmarks: Mapping[str, tuple[str, ArrayLike]] | None = None,
        swivel_sign: int = 1,
        swivel_offset: float = 0.0,
        tip_offset: ArrayLike = (0.0, 0.0, 0.0),
    ) -> None:
        if side not in SIDES:
            raise HumanikError(f"the side must be 'left' or 'right', not {side!r}")
        self.joints = np.array(_chain(description, base, tip))
        self.joint_names = [description.joint_names[joint] for joint in self.joints]
        self.lower, self.upper = description.limits[:, self.joints]
        self.torso = np.eye(3) if torso is None else torso

        count = len(self.joints)
        self.has_swivel = count == MAX_JOINTS

        self._workspace = np.zeros(1, solver.WORKSPACE)
        self.chain = chain = self._workspace["chain"].view(np.recarray)[0]
        chain.count, chain.has_swivel = count, self.has_swivel
        chain.lower[:count], chain.upper[:count] = self.lower, self.upper
        chain.origins[:count] = description.origins[self.joints]
        chain.origins[0] = np.linalg.inv(description.mount(base).transform) @ chain.origins[0]
        chain.origins[count] = description.mount(tip).transform
        chain.origins[count, :, 3] = chain.origins[count] @ np.append(tip_offset, 1.0)
        limb = SIDES.index(side)
        chain.swivel_home = self.torso @ convention.HOMES[limb]
        chain.swivel_zero = self.torso @ convention.ZEROS[limb]
        chain.swivel_sign, chain.swivel_offset = convention.SIGNS[limb] * swivel_sign, swivel_offset

        # An industrial arm bends at joint 3, which is parallel to joint 2. A shoulder of three
        # joints puts the elbow at joint 4.
        self.elbow_joint = 2 if not self.has_swivel and abs(chain.origins[2, 2, 2]) > 0.9 else 3
        self._place_landmarks()
        for name, (link, point) in (landmarks or {}).items():
            mount = description.mount(link)
            if name not in LANDMARKS or mount.body - 1 not in self.joints:
                raise HumanikError(
                    f"{name} must be one of {LANDMARKS}, on a link that the arm moves"
                )
            which = LANDMARKS.index(name)
            chain.landmarks[which] = (mount.transform @ np.append(point, 1.0))[:3]
            chain.landmark_joints[which] = list(self.joints).index(mount.body - 1)

        middle = np.mean(self.one_turn(), axis=0)
        centre = (self.frames(middle)[-1] @ np.append(self.wrist_point, 1.0))[:3]
        segments = np.diff([*self.landmarks(middle), centre], axis=0)
        self.reach = float(np.linalg.norm(segments, axis=1).sum())

    @cached_property
    def restarts(self) -> Floats:
        """(K, n): postures spread evenly over the joints' ranges, the middle one first."""
        # Imported here because it takes half a second, and teleoperation has no use for it.
        from scipy.stats import qmc

        count, (lower, upper) = len(self.joints), self.one_turn()
        spread = qmc.Halton(count, scramble=False).random(_RESTARTS[count] + 1)[1:]
        shares = np.ascontiguousarray(np.vstack([np.full(count, 0.5), spread]))
        return lower + (upper - lower) * shares

    @classmethod
    def from_urdf(cls, path: str | PathLike[str], base: str, tip: str, side: str) -> "Arm":
        """The arm from `base` to `tip` in a URDF file."""
        return cls(Description.from_file(path), base, tip, side)

    def forward(self, q: ArrayLike) -> tuple[Floats, float]:
        """The end effector's pose (7,) in the base frame and the swivel or 0, at radians `q`."""
        frames = self.frames(q)
        pose = to_poses(frames[-1, :3, 3], frames[-1, :3, :3])
        return pose, kinematics.swivel_of(self.chain, frames)

    def solve(
        self, pose: ArrayLike, swivel: float | None = None, seed: ArrayLike | None = None
    ) -> Floats:
        """The angles (n,), within their limits, that put the tip at `pose` with this `swivel`.

        The answer is the one next to `seed` if that is exact, or else any exact one, which may be
        far from it. If there is none, position comes first, then orientation, then swivel. An arm
        without a swivel ignores one.
        """
        return self._solve(pose, swivel, self.restarts[0] if seed is None else seed, self.restarts)

    def solve_local(self, pose: ArrayLike, swivel: float | None, seed: ArrayLike) -> Floats:
        """As `solve`, but the answer is the one next to `seed` even if that is not exact."""
        return self._solve(pose, swivel, seed, np.empty((0, len(self.joints))))

    def _solve(
        self, pose: ArrayLike, swivel: float | None, seed: ArrayLike, restarts: Floats
    ) -> Floats:
        pose, q = np.asarray(pose, float), np.array(seed, float)
        if pose.shape != (7,) or q.shape != self.joints.shape:
            raise HumanikError(
                f"a pose is 7 numbers and a seed {len(self.joints)}, not {pose.shape} and {q.shape}"
            )
        outcome = solver.solve_local(
            self._workspace, pose, None if swivel is None else float(swivel), q
        )
        if outcome == solver.EXACT:
            return q
        if outcome == solver.NOT_FINITE:
            raise HumanikError(
                f"cannot solve with a NaN, an infinite value or a zero quaternion: "
                f"pose {pose}, swivel {swivel}, seed {q}"
            )
        solver.solve_global(self._workspace, q, restarts)
        return q

    def frames(self, q: ArrayLike) -> Floats:
        """(n + 1, 4, 4): the joints' frames, each turning about its z, then the tip's."""
        q, count = np.array(q, float), len(self.joints)
        if q.shape != (count,) or not np.isfinite(q).all():
            raise HumanikError(
                f"q must be {count} finite angles, for {', '.join(self.joint_names)}"
            )
        frames = np.empty((count + 1, 4, 4))
        kinematics.forward_kinematics(self.chain, q, frames)
        return frames

    def landmarks(self, q: ArrayLike) -> Floats:
        """(3, 3): the shoulder, the elbow and the wrist, in the base frame."""
        frames = self.frames(q)
        return np.array([kinematics.landmark(self.chain, frames, which) for which in range(3)])

    def straight_elbow(self, q: Floats) -> float:
        """The elbow's angle, within half a turn of `q`'s, that stretches the arm furthest."""
        bent = np.array(q, float)

        def shortness(angle: float) -> float:
            bent[self.elbow_joint] = angle
            shoulder, _, wrist = self.landmarks(bent)
            return -float(np.linalg.norm(wrist - shoulder))

        coarse = min(q[self.elbow_joint] + np.linspace(-np.pi, np.pi, 25), key=shortness)
        return float(minimize_scalar(shortness, bounds=(coarse - 0.3, coarse + 0.3)).x)

    def _place_landmarks(self) -> None:
        """Find the shoulder, the elbow, the wrist and the wrist's centre from the joints' axes."""
        chain, elbow, last = self.chain, self.elbow_joint, len(self.joints) - 1
        tip = chain.origins[last + 1]
        if elbow == 3:
            chain.landmarks[:2] = self._on_axis(1, 2), self._on_axis(3, 2)
        else:
            # Parallel axes have no nearest points, so project the shoulder onto the elbow's axis.
            shoulder = self._on_axis(1, 0)
            height = (shoulder - chain.origins[2, :3, 3]) @ chain.origins[2, :3, 2]
            chain.landmarks[:2] = shoulder, (0.0, 0.0, height)
        wrist = min(elbow + 2, last)
        chain.landmark_joints = 1, elbow, wrist
        if wrist == elbow + 2:
            chain.landmarks[2] = self._on_axis(wrist, wrist - 1)
            self.wrist_point = (self._on_axis(last, last - 1) - tip[:3, 3]) @ tip[:3, :3]
        else:
            chain.landmarks[2], self.wrist_point = tip[:3, 3], np.zeros(3)

    def _on_axis(self, joint: int, neighbour: int) -> Floats:
        """(3,): the point of `joint`'s axis nearest its `neighbour`'s, in its own frame."""
        origins = self.chain.origins
        step = origins[neighbour] if neighbour > joint else np.linalg.inv(origins[joint])
        direction, origin = step[:3, 2], step[:3, 3]
        across = 1 - direction[2] ** 2
        height = (origin[2] - direction[2] * (origin @ direction)) / across if across > 1e-6 else 0
        return np.array([0.0, 0.0, height])

    def one_turn(self) -> tuple[Floats, Floats]:
        """The lower and the upper limits, narrowed to a single turn."""
        centre = np.clip(0.0, self.lower, self.upper)
        wide = self.upper - self.lower > 2 * np.pi
        lower = np.where(wide, np.maximum(self.lower, centre - np.pi), self.lower)
        return lower, np.minimum(self.upper, lower + 2 * np.pi)


def _chain(description: Description, base: str, tip: str) -> list[int]:
    """The joints from `base` to `tip`, or an error that names the links that would work."""

    def between(link: str) -> list[int] | None:
        path = description.lineage(description.mount(link).body)
        return path[len(trunk) :] if path[: len(trunk)] == trunk else None

    def usable(joints: list[int] | None) -> bool:
        if joints is None or not MIN_JOINTS <= len(joints) <= MAX_JOINTS:
            return False
        return not any(description.slides[j] or description.joints[j].mimic for j in joints)

    trunk = description.lineage(description.mount(base).body)
    joints = between(tip)
    if joints and usable(joints):
        return joints
    found = f"has {len(joints)} movable joints" if joints is not None else "is not a chain"
    tips = [link for link in description.links if usable(between(link))]
    path = description.lineage(description.mount(tip).body)
    longest = path[-MAX_JOINTS:]
    shoulder = description.parents[longest[0]] if usable(longest) else None
    bases = [link for link, mount in description.links.items() if mount.body == shoulder]
    raise HumanikError(
        f"{base} to {tip} {found}, but an arm needs 5, 6 or 7 independent revolute ones. "
        f"Tips that work with this base: {', '.join(tips) or 'none'}. "
        f"Bases that work with this tip: {', '.join(bases) or 'none'}."
    )
