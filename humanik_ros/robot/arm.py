"""A 7-DoF arm that takes a hand pose and a swivel."""

from collections.abc import Mapping
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.stats import qmc

from humanik_ros.body.anatomy import SIDES
from humanik_ros.errors import HumanikError
from humanik_ros.geometry import swivel as convention
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses
from humanik_ros.robot import ik
from humanik_ros.robot.description import Description

LANDMARKS = ("shoulder", "elbow", "wrist")
_RESTARTS = 256


class Arm:
    """A chain of seven revolute joints, from the link `base` to the link `tip`.

    The swivel is that of three points. The shoulder is the point of axis 2 nearest to axis 3, the
    elbow that of axis 4 nearest to axis 3, and the wrist that of axis 6 nearest to axis 5.

    Args:
        description: the robot.
        base: the link that poses are given in.
        tip: the link to be placed.
        side: "left" or "right"; which way the swivel counts.
        torso: (3, 3), the frame that the swivel is measured in, if not the base's: its columns
            point forward, left and up.
        landmarks: replaces any of "shoulder", "elbow" and "wrist" by a link and a point in it.
        swivel_sign: 1 or -1, times the geometric swivel.
        swivel_offset: radians, added to that.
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
    ) -> None:
        if side not in SIDES:
            raise HumanikError(f"the side must be 'left' or 'right', not {side!r}")
        self.joints = np.array(_chain(description, base, tip))
        self.joint_names = [description.joint_names[joint] for joint in self.joints]
        self.lower, self.upper = description.limits[:, self.joints]
        self.torso = np.eye(3) if torso is None else torso

        self.packed = packed = np.zeros((11, 4, 4))
        packed[:7] = description.origins[self.joints]
        packed[0] = np.linalg.inv(description.mount(base).transform) @ packed[0]
        packed[ik.TIP] = description.mount(tip).transform
        packed[ik.LIMITS].reshape(2, 8)[:, :7] = self.lower, self.upper
        limb = SIDES.index(side)
        packed[ik.SWIVEL, :2, :3] = [convention.HOMES[limb], convention.ZEROS[limb]] @ self.torso.T
        packed[ik.SWIVEL, 2, :2] = convention.SIGNS[limb] * swivel_sign, swivel_offset
        packed[ik.POINTS, :3] = [self.on_axis(1, 2), self.on_axis(3, 2), self.on_axis(5, 4)]
        for name, (link, point) in (landmarks or {}).items():
            mount = description.mount(link)
            if name not in LANDMARKS or mount.body - 1 not in self.joints:
                raise HumanikError(
                    f"{name} must be one of {LANDMARKS}, on a link that the arm moves"
                )
            place = mount.transform @ np.append(point, 1.0)
            packed[ik.POINTS, LANDMARKS.index(name)] = (
                *place[:3],
                list(self.joints).index(mount.body - 1),
            )

        lower, upper = self._one_turn()
        spread = qmc.Halton(7, scramble=False).random(_RESTARTS + 1)[1:]
        self._restarts = lower + (upper - lower) * np.vstack([np.full(7, 0.5), spread])

    @classmethod
    def from_urdf(cls, path: str | PathLike[str], base: str, tip: str, side: str) -> "Arm":
        """The arm from `base` to `tip` in a URDF file."""
        return cls(Description.from_file(path), base, tip, side)

    def forward(self, q: ArrayLike) -> tuple[Floats, float]:
        """The tip's pose (7,) in the base frame, and the swivel, at the angles `q` (7,)."""
        frames = self.frames(q)
        tip = frames[ik.TIP]
        return to_poses(tip[:3, 3], tip[:3, :3]), ik.swivel_of(self.packed, frames)

    def solve(self, pose: ArrayLike, swivel: float, seed: ArrayLike | None = None) -> Floats:
        """The angles (7,), within their limits, that put the tip at `pose` with this `swivel`.

        The answer is the one next to `seed` if that is exact, or else any exact one, which may be
        far from it. If there is none, position comes first, then orientation, then swivel.
        """
        pose = np.asarray(pose, float)
        seed = self._restarts[0] if seed is None else np.asarray(seed, float)
        if pose.shape != (7,) or seed.shape != (7,):
            raise HumanikError(
                f"a pose and a seed are 7 numbers, not {pose.shape} and {seed.shape}"
            )
        q = ik.solve(self.packed, pose, float(swivel), seed, self._restarts)
        if not len(q):
            raise HumanikError(
                f"cannot solve with a NaN, an infinite value or a zero quaternion: "
                f"pose {pose}, swivel {swivel}, seed {seed}"
            )
        return q

    def frames(self, q: ArrayLike) -> Floats:
        """(8, 4, 4): the seven joints' frames, each turning about its z, then the tip's."""
        q = np.array(q, float)
        if q.shape != (7,) or not np.isfinite(q).all():
            raise HumanikError(f"q must be 7 finite angles, for {', '.join(self.joint_names)}")
        frames = np.empty((8, 4, 4))
        ik.link_frames(self.packed, q, frames)
        return frames

    def landmarks(self, q: ArrayLike) -> Floats:
        """(3, 3): the shoulder, the elbow and the wrist, in the base frame."""
        frames = self.frames(q)
        return np.array([ik.landmark(self.packed, frames, which) for which in range(3)])

    def on_axis(self, joint: int, neighbour: int) -> Floats:
        """The point of `joint`'s axis nearest its `neighbour`'s, in its frame; then `joint`."""
        step = self.packed[neighbour] if neighbour > joint else np.linalg.inv(self.packed[joint])
        direction, origin = step[:3, 2], step[:3, 3]
        across = 1 - direction[2] ** 2
        height = (origin[2] - direction[2] * (origin @ direction)) / across if across > 1e-6 else 0
        return np.array([0.0, 0.0, height, joint])

    def straight_elbow(self, q: Floats) -> float:
        """The angle of joint 4, within half a turn of `q`'s, that stretches the arm furthest."""

        def shortness(angle: float) -> float:
            shoulder, _, wrist = self.landmarks(np.r_[q[:3], angle, q[4:]])
            return -float(np.linalg.norm(wrist - shoulder))

        coarse = min(q[3] + np.linspace(-np.pi, np.pi, 25), key=shortness)
        return float(minimize_scalar(shortness, bounds=(coarse - 0.3, coarse + 0.3)).x)

    def _one_turn(self) -> tuple[Floats, Floats]:
        """The limits, narrowed to a single turn."""
        centre = np.clip(0.0, self.lower, self.upper)
        wide = self.upper - self.lower > 2 * np.pi
        lower = np.where(wide, np.maximum(self.lower, centre - np.pi), self.lower)
        return lower, np.minimum(self.upper, lower + 2 * np.pi)


def _chain(description: Description, base: str, tip: str) -> list[int]:
    """The seven joints from `base` to `tip`, or an error that names the links that would work."""

    def between(link: str) -> list[int] | None:
        path = description.lineage(description.mount(link).body)
        return path[len(trunk) :] if path[: len(trunk)] == trunk else None

    def usable(joints: list[int] | None) -> bool:
        return (
            joints is not None
            and len(joints) == 7
            and not any(
                description.slides[joint] or description.joints[joint].mimic for joint in joints
            )
        )

    trunk = description.lineage(description.mount(base).body)
    joints = between(tip)
    if joints and usable(joints):
        return joints
    found = f"has {len(joints)} movable joints" if joints is not None else "is not a chain"
    tips = [link for link in description.links if usable(between(link))]
    path = description.lineage(description.mount(tip).body)
    shoulder = description.parents[path[-7]] if usable(path[-7:]) else None
    bases = [link for link, mount in description.links.items() if mount.body == shoulder]
    raise HumanikError(
        f"{base} to {tip} {found}, but an arm needs 7 independent revolute ones. "
        f"Tips that work with this base: {', '.join(tips) or 'none'}. "
        f"Bases that work with this tip: {', '.join(bases) or 'none'}."
    )
