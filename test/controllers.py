"""ros2_control's joint_trajectory_controller as it behaves cycle by cycle, without ROS."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline


class TrajectoryController:
    """Each `update` is one cycle, and returns the positions that the hardware is told.

    A message's first point is approached from the measured state, or if `from_desired` from the
    last command. Humble takes that command for the present, and so stands still for a cycle. Jazzy
    looks a cycle ahead but dates the command a cycle back, and so skips one.

    Attributes:
        reference: the positions that its controller_state reports.
    """

    def __init__(self, positions, cycle, release="jazzy", from_desired=False):
        self._ahead, self._from_desired = cycle * (release != "humble"), from_desired
        self.activate(positions)

    def activate(self, positions):
        self.is_active, self._new, self._spline = True, None, None
        self.reference, self._commanded = positions, (None, positions, 0 * positions)

    def receive(self, now, stamp, times, points):
        """Take `points` (T, 2, K), or refuse them as the real one does."""
        is_sound = (np.diff(times) > 0).all() and not np.any(points[-1][1])
        if self.is_active and is_sound and (not stamp or stamp + times[-1] >= now):
            self._new = stamp, np.array(times), np.array(points)
            return True
        return False

    def update(self, now, measured):
        """`measured` is the hardware's positions and velocities."""
        if self.is_active and self._new:
            (stamp, times, points), self._new = self._new, None
            times = times + (stamp or now) - now
            since, *before = self._commanded if self._from_desired else (None, *measured)
            since = since - now if since and self._ahead else 0.0
            if times[0] > since:
                times, points = np.r_[since, times], np.vstack([[before], points])
            times, points = np.r_[times, times[-1] + 1], np.vstack([points, points[-1:]])
            self._spline, self._began = CubicHermiteSpline(times, *points.swapaxes(0, 1)), now
        if self.is_active and self._spline:
            time = min(now - self._began, self._spline.x[-2])
            self.reference = self._spline(time)
            time = min(time + self._ahead, self._spline.x[-2])
            self._commanded = now, self._spline(time), self._spline(time, 1)
        return self._commanded[1]

    def has_ended(self, now):
        return not self._new and (not self._spline or now - self._began >= self._spline.x[-2])


def rates(times, positions):
    """The speeds and the accelerations' sizes of commands (T, K), by divided differences."""
    velocities = np.diff(positions, axis=0) / np.diff(times)[:, None]
    accelerations = 2 * np.diff(velocities, axis=0) / (times[2:] - times[:-2])[:, None]
    return np.abs(velocities), np.abs(accelerations)
