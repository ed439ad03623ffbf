"""`humanik retarget`."""

import gc
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from humanik_ros.cli.options import Shared, with_shared_options

if TYPE_CHECKING:
    from humanik_ros.cli.batch import Job
    from humanik_ros.robot.model import Robot
    from humanik_ros.teleop.thresholds import Thresholds


@with_shared_options
def retarget(
    options: Shared,
    kind: Annotated[
        str,
        Option("--format", help="csv (the default), npz, bag, mcap or db3.", show_default=False),
    ] = "",
    robot: Annotated[str, Option(help="A preset in config/robots, or a YAML file.")] = "g1",
    guard: Annotated[
        Path | None, Option(help="A YAML file of the supervisor's limits, as `max_velocity: 3`.")
    ] = None,
) -> None:
    """Turn recordings into a robot's joint trajectories, within its limits and free of contact."""
    from humanik_ros.cli.batch import run_batch
    from humanik_ros.settings import checked, read_yaml
    from humanik_ros.teleop.retargeting import KINDS
    from humanik_ros.teleop.thresholds import Thresholds

    given = read_yaml(guard) if guard else {}
    # People copy the section from nodes.yaml with its heading.
    thresholds = checked(Thresholds, given["guard"] if [*given] == ["guard"] else given, str(guard))
    # One clear message here is better than one for each recording.
    _robot(robot)
    # The replay makes many small objects, and collecting them need not walk every library too.
    gc.freeze()
    run_batch(options, partial(_retarget, robot, thresholds), kind, KINDS, "Retargeting")


@cache
def _robot(name: str) -> "Robot":
    from humanik_ros.robot.config import RobotConfig
    from humanik_ros.robot.model import Robot

    return Robot(RobotConfig.load(name))


def _retarget(robot: str, thresholds: "Thresholds", job: "Job") -> str:
    from humanik_ros.teleop.retargeting import write_retargeted

    share, stops = write_retargeted(
        job.recording, job.tracker, _robot(robot), thresholds, job.output, job.kind, job.progress
    )
    reasons = "".join(f"; stopped {count}x: {reason}" for reason, count in stops.most_common())
    return f"the arms follow {100 * share:.1f}% of the time{reasons}"
