"""All that passes between the supervisor and an output."""

from typing import NamedTuple

from humanik_ros.body.anatomy import Side
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.model import Group
from humanik_ros.teleop.safety.trajectory_generator import brake_points


class OutputTraits(NamedTuple):
    """What the supervisor must know of a kind of controller.

    Attributes:
        finishes_brakes: when commands stop, it follows the last one's brake. Otherwise it holds the
            last positions.
        holds_every_joint: a command for one group pins all the others too.
        tracking_error: metres by which two parts can be nearer than commanded.
        headroom: the share of the acceleration limit that is left for its interpolation.
    """

    finishes_brakes: bool = False
    holds_every_joint: bool = False
    tracking_error: float = 0.0
    headroom: float = 0.0


class Command(NamedTuple):
    """One tick's output for one group.

    Attributes:
        group: whose joints are commanded.
        start: (3, N), the whole robot's positions, velocities and accelerations before this tick.
        motion: (3, N), and after it.
        limits: the supervisor's.
        is_braking: the group has left its goals, and follows the brake from `motion`.
        is_news: false once the brake has been announced, and is merely being played out.
    """

    group: Group
    start: Floats
    motion: Floats
    limits: Floats
    is_braking: bool
    is_news: bool

    @property
    def positions(self) -> Floats:
        """(K,): where the group's joints should be now."""
        return self.motion[0, self.group.joints]

    def brake(self, spacing: float) -> tuple[Floats, Floats]:
        """What follows if nothing else is sent: (T,) seconds from now, and (T, 2, K) positions and
        velocities, the last at rest.

        They are `spacing` apart. With a spacing of zero they are where a jerk changes, so that
        cubic splines through them are the brake exactly.
        """
        return brake_points(self.motion, self.limits, self.group.joints, spacing)


class TickResult(NamedTuple):
    """What one tick decided. Outputs read it, and write nothing back.

    Attributes:
        time: the supervisor's, at the end of this tick.
        seconds: how far the tick advanced.
        commands: one for each group that is following or braking.
        grippers: new positions, by the arm's side.
        motion: (3, N), as in `Command`. An idle joint is at rest where a command would not move it.
        measured: (N,), the joints as reported, or None while they cannot be trusted.
    """

    time: float
    seconds: float
    commands: list[Command]
    grippers: dict[Side, float]
    motion: Floats
    measured: Floats | None
