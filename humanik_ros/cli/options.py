"""The options that `solve` and `retarget` share. Those that a node also has keep its names."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from humanik_ros.errors import HumanikError

if TYPE_CHECKING:
    from humanik_ros.motion.recording import Setup

Inputs = Annotated[
    list[Path],
    Argument(help="Bags, or CSV, BVH or AMASS files, or folders of them.", show_default=False),
]
Output = Annotated[
    Path,
    Option("--output", "-o", help="A file, whose ending picks the format; or else a folder."),
]
SourceName = Annotated[
    str, Option(help="For a bag or a CSV file: a preset in config/devices, or a YAML file.")
]
Unit = Annotated[str, Option(help="m, cm or mm, in place of the source's.", show_default=False)]
Height = Annotated[float, Option(help="Metres; 0 takes it from the file or estimates it.")]
ArmSpan = Annotated[float, Option(help="Metres from fingertip to fingertip; 0 means the height.")]
SkeletonFile = Annotated[Path | None, Option(help="A BVH file whose bones are the person's.")]
ProfileFile = Annotated[Path | None, Option(help="A saved calibration.")]
Seated = Annotated[bool, Option("--seated", help="Matters only if the origin is at the head.")]
Check = Annotated[bool, Option(help="Refuse units and axes that cannot be a person's.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.")]
Weights = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="Weights other than the shipped ones.")
]
Jobs = Annotated[int, Option("--jobs", "-j", min=0, help="Files at once; 0 means one a core.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]


def use_one_thread() -> None:
    """Each file gets a core, which numpy's own threads would fight over. Call before its import."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def read_setup(
    source: str,
    unit: str,
    height: float,
    arm_span: float,
    skeleton_file: Path | None,
    profile: Path | None,
    seated: bool,
    check: bool,
) -> "Setup":
    """What the options say of how the recordings were made."""
    from humanik_ros.devices.profile import Profile
    from humanik_ros.devices.source import Source
    from humanik_ros.motion.reading import given_skeleton
    from humanik_ros.motion.recording import Setup
    from humanik_ros.settings import checked

    device, saved = Source.load(source), Profile.load(profile) if profile else None
    if unit:
        device = checked(Source, device.model_dump() | {"unit": unit}, "--unit")
    if saved and saved.source != source:
        raise HumanikError(f"{profile} was made with --source {saved.source}, and fits only that")
    skeleton = given_skeleton(height, arm_span, str(skeleton_file or ""))
    return Setup(device, skeleton, saved, seated, check)
