"""The options that `solve` and `retarget` share. Those that a node also has keep its names."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from humanik_ros.motion.recording import Setup

SourceName = Annotated[
    str, Option(help="For a bag or a CSV file: a preset in config/devices, or a YAML file.")
]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N.")]
Weights = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="Weights other than the shipped ones.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]


@dataclass(frozen=True)
class Shared:
    """Each field is an argument or an option."""

    inputs: Annotated[
        list[Path],
        Argument(help="Bags, or CSV, BVH or AMASS files, or folders of them.", show_default=False),
    ]
    output: Annotated[
        Path,
        Option("--output", "-o", help="A file, whose ending picks the format; or else a folder."),
    ]
    source: SourceName = "anatomical"
    unit: Annotated[
        str, Option(help="m, cm or mm, in place of the source's.", show_default=False)
    ] = ""
    height: Annotated[float, Option(help="Metres; 0 takes it from the file or estimates it.")] = 0.0
    arm_span: Annotated[
        float, Option(help="Metres from fingertip to fingertip; 0 means the height.")
    ] = 0.0
    skeleton_file: Annotated[
        Path | None, Option(help="A BVH file whose bones are the person's.")
    ] = None
    profile: Annotated[Path | None, Option(help="A saved calibration.")] = None
    seated: Annotated[
        bool, Option("--seated", help="Matters only if the origin is at the head.")
    ] = False
    extra_trackers: Annotated[
        bool, Option("--extra-trackers", help="Also take a bag's elbow, waist and foot poses.")
    ] = False
    check: Annotated[bool, Option(help="Refuse units and axes that cannot be a person's.")] = True
    device: Device = "cpu"
    weights: Weights = None
    jobs: Annotated[
        int, Option("--jobs", "-j", min=0, help="Files at once; 0 means one a core.")
    ] = 0
    overwrite: Overwrite = False

    def setup(self) -> "Setup":
        """What the options say of how the recordings were made."""
        from humanik_ros.devices.calibration import Calibration
        from humanik_ros.devices.source import Source
        from humanik_ros.motion.reading import given_skeleton
        from humanik_ros.motion.recording import Setup
        from humanik_ros.settings import checked

        source = Source.load(self.source)
        saved = Calibration.load(self.profile, self.source, "--source ") if self.profile else None
        if self.unit:
            source = checked(Source, source.model_dump() | {"unit": self.unit}, "--unit")
        skeleton = given_skeleton(self.height, self.arm_span, str(self.skeleton_file or ""))
        return Setup(source, skeleton, saved, self.seated, self.check, self.extra_trackers)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `Shared` in place of the `command`'s first parameter."""
    shared = [*inspect.signature(Shared).parameters.values()]
    own = [*inspect.signature(command).parameters.values()][1:]

    @wraps(command)
    def run(**values: Any) -> None:
        # Each file gets a core, which numpy's own threads would fight over.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        command(Shared(*(values.pop(parameter.name) for parameter in shared)), **values)

    run.__dict__["__signature__"] = inspect.Signature(shared[:2] + own + shared[2:])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shared + own}
    return run
