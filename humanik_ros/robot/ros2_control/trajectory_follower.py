"""A joint_trajectory_controller without ROS or feedback, for the simulated robot."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats


class TrajectoryFollower:
    """Follows the newest trajectory by cubic splines, starting from its own desired state."""

    def __init__(self, joint_names: list[str], positions: Floats) -> None:
        self._names, self._rest = joint_names, positions
        self._spline: CubicHermiteSpline | None = None

    def replace(
        self,
        now: float,
        joint_names: Sequence[str],
        times: Sequence[float],
        positions: Sequence[Sequence[float]],
        velocities: Sequence[Sequence[float]],
    ) -> None:
        """Follow these points, at `times` from `now`. Refuse what the real controller refuses."""
        if sorted(joint_names) != sorted(self._names):
            raise HumanikError(f"a trajectory must name exactly {self._names}")
        order = [list(joint_names).index(name) for name in self._names]
        position, velocity = self.state(now)
        try:
            points = [
                np.vstack([a, np.array(b)[:, order]])
                for a, b in ((position, positions), (velocity, velocities))
            ]
            spline = CubicHermiteSpline(now + np.r_[0, times], *points)
        except (ValueError, IndexError) as error:
            raise HumanikError(f"a trajectory cannot be followed: {error}") from None
        if points[1][-1].any():
            raise HumanikError("a trajectory must end at rest")
        self._spline, self._rest = spline, points[0][-1]

    def state(self, now: float) -> tuple[Floats, Floats]:
        """The desired positions and velocities."""
        if self._spline is None or not self._spline.x[0] <= now < self._spline.x[-1]:
            return self._rest, np.zeros(len(self._rest))
        return self._spline(now), self._spline(now, 1)
