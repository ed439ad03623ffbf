"""Deciding which file each recording goes to, before any is read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from humanik_ros.errors import HumanikError
from humanik_ros.files import staged
from humanik_ros.motion.formats import FORMATS, bag_files, find_files, format_of


class Task(NamedTuple):
    """One recording, and the `kind` of `output` to make of it."""

    input: Path
    output: Path
    kind: str
    overwrite: bool

    def check(self) -> None:
        """Raise unless the input is there and the output may be written."""
        self.input.stat()
        if (self.output.exists() or self.output.is_symlink()) and not self.overwrite:
            raise HumanikError(f"{self.output} exists; remove it, or pass --overwrite")
        self._old_bag_files()

    @contextmanager
    def staged_output(self) -> Iterator[Path]:
        """Where to write the output. Of an old bag's folder, only the bag's files are replaced."""
        leftovers = set[str]()
        with staged(self.output, self.overwrite) as partial:
            yield partial
            if self.overwrite and (old := self._old_bag_files()):
                new = {entry.name for entry in partial.iterdir()}
                for path in filter(Path.exists, (self.output / name for name in new - old)):
                    raise HumanikError(f"{path} is not part of the old bag, and is never replaced")
                leftovers = old - new
        for name in leftovers:
            (self.output / name).unlink(missing_ok=True)

    def _old_bag_files(self) -> set[str]:
        if not self.output.is_dir():
            return set()
        if self.kind != "bag":
            raise HumanikError(f"{self.output} is a folder, and is never replaced")
        return bag_files(self.output)


def plan(
    inputs: Sequence[Path],
    output: Path,
    kind: str,
    kinds: Sequence[str],
    overwrite: bool,
    also_read: Sequence[Path | None] = (),
) -> list[Task]:
    """A task for each recording in `inputs`. `kinds` are the valid formats, the default first."""
    ending = "" if output.is_dir() and not format_of(output) else output.suffix.lower()[1:]
    kind = kind.lower().lstrip(".") or ending or kinds[0]
    if kind not in kinds:
        raise HumanikError(f"the format must be one of {', '.join(kinds)}, not {kind}")
    names = _named(inputs, output, kind)
    if ending in FORMATS and ending != kind:
        raise HumanikError(f"--format {kind} does not agree with the name {output}")
    if ending == kind and len(names) > 1:
        raise HumanikError(f"{len(names)} recordings cannot go into {output}; name a folder")

    tasks = [
        Task(path, output if ending == kind else output / name, kind, overwrite)
        for path, name in names.items()
    ]
    check_apart(tasks, [*names, *filter(None, also_read)])
    return tasks


def _named(inputs: Sequence[Path], output: Path, kind: str) -> dict[Path, Path]:
    """Each recording, with its output's name. A folder's tree is kept."""
    names: dict[Path, tuple[Path, Path]] = {}
    results = output.resolve()
    for given in inputs:
        for path in find_files(given, FORMATS) if given.is_dir() else [given]:
            # Results kept in a folder among the recordings are not recordings on the next run.
            if given.resolve() in results.parents and results in path.resolve().parents:
                continue
            name = Path(path.resolve().name) if path == given else path.relative_to(given)
            stem = name.name if path.is_dir() else name.stem
            target = name.parent / (stem if kind == "bag" else f"{stem}.{kind}")
            names.setdefault(path.resolve(), (path, target))
    if not names:
        raise HumanikError(f"there are no recordings outside the output, {output}")
    return dict(names.values())


def check_apart(tasks: Sequence[Task], read: Sequence[Path]) -> None:
    """Raise if an output would change a file that is `read`, or is another task's output too."""
    inputs = {path.resolve(): path for path in read}
    holders = {folder: path for place, path in inputs.items() for folder in place.parents}
    taken: dict[Path, Path] = {}
    for task in tasks:
        place = task.output.resolve()
        for clash in filter(None, [*map(inputs.get, [place, *place.parents]), holders.get(place)]):
            raise HumanikError(
                f"{task.output} would change the input {clash}; choose another --output"
            )
        if (other := taken.setdefault(place, task.input)) != task.input:
            raise HumanikError(f"{other} and {task.input} would both be written to {task.output}")
