"""`humanik edit`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from humanik_ros.cli.options import Device, Overwrite, Weights
from humanik_ros.errors import HumanikError


def edit(
    motion: Annotated[Path, Argument(help="A BVH file.")],
    edits: Annotated[Path, Argument(help="A YAML file of keyframed handle offsets.")],
    output: Annotated[Path, Option("--output", "-o", help="The BVH file to write.")],
    device: Device = "cpu",
    weights: Weights = None,
    overwrite: Overwrite = False,
) -> None:
    """Edit a motion by keyframed offsets of its joints. The rig and all else stay as they are."""
    from humanik_ros.cli.planning import Task, check_apart
    from humanik_ros.editing.keyframes import Keyframes
    from humanik_ros.motion.bvh.binding import Binding
    from humanik_ros.motion.bvh.parser import format_bvh, parse_bvh
    from humanik_ros.motion.bvh.rewriter import rewritten, rigid_joints
    from humanik_ros.motion.reading import naming

    if output.suffix.lower() != ".bvh":
        raise HumanikError(f"the output must end in .bvh, unlike {output}")
    task = Task(motion, output, "bvh", overwrite)
    check_apart([task], [motion, edits])
    task.check()
    keyframes = Keyframes.load(edits)
    with naming(motion):
        bvh = parse_bvh(motion)
        binding, before = Binding.fit(bvh)

    # These take seconds to import, and a fault in the files should not wait for them.
    from humanik_ros.editing.animation import edit_motion
    from humanik_ros.editing.editor import PoseEditor

    engine = PoseEditor(device, weights).engine
    after, unmet = edit_motion(engine, before, keyframes, rigid_joints(bvh, binding))
    with task.staged_output() as path:
        path.write_bytes(format_bvh(rewritten(bvh, binding, before, after)))
    print(f"Wrote {output}")
    if unmet:
        time, worst = max(unmet, key=lambda pair: pair[1].metres + 0.15 * pair[1].radians)
        print(
            f"From {unmet[0][0]:.2f} to {unmet[-1][0]:.2f} s, handles conflict or are out of "
            f"reach. The nearest poses miss {worst} at worst, at {time:.2f} s.",
            file=sys.stderr,
        )
