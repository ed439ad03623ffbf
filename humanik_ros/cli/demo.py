"""`humanik demo`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from humanik_ros.cli.options import SourceName
from humanik_ros.nodes.runtime.graph import DEMO_DOMAIN, NodeSpec, demo_nodes, edit_nodes, viewer_of


def demo(
    motion: Annotated[
        Path | None, Option(help="A bag, or a BVH, AMASS or CSV file, in place of the script.")
    ] = None,
    source: SourceName = "anatomical",
    robot: Annotated[str, Option(help="A preset's name, or a YAML file.")] = "g1",
    edit: Annotated[
        bool, Option("--edit", help="Pose the body by dragging it, in place of playing.")
    ] = False,
    port: Annotated[
        int, Option(min=1024, max=65535, help="The first port to try for the page.")
    ] = 8080,
    domain: Annotated[int, Option(min=0, max=101, help="The demo's own ROS domain.")] = DEMO_DOMAIN,
) -> None:
    """Run an operator through the ROS nodes into a simulated robot, shown in a browser."""
    from humanik_ros.motion.formats import CAPTURES, format_of
    from humanik_ros.motion.reading import read_motion
    from humanik_ros.nodes.runtime.processes import run_together
    from humanik_ros.robot.config import RobotConfig

    # One clear message here is better than one from each node.
    RobotConfig.load(robot)
    if motion and format_of(motion) in CAPTURES:
        read_motion(motion)
    nodes = demo_nodes(str(motion or ""), robot, source)
    if edit:
        nodes = edit_nodes(NodeSpec("pose_editor", {"motion": str(motion or "")}), *nodes[2:])
    raise Exit(run_together([*nodes, viewer_of(nodes, port=port)], domain))
