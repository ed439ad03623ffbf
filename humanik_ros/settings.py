"""YAML files of settings, checked against a schema, and the ones shipped under `config/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit

_MAX_BYTES = 1 << 20


class Settings(BaseModel):
    """A frozen set of values. An unknown key, or a value that is not finite, is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Schema = TypeVar("Schema", bound=Settings)


def _not_zero(vector: tuple[float, float, float]) -> tuple[float, float, float]:
    if not any(vector):
        raise ValueError("a direction cannot be zero")
    return vector


Vector = tuple[float, float, float]
ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]
Direction = Annotated[Vector, AfterValidator(_not_zero)]


def axes(x: Vector | Floats, y: Vector | Floats) -> Floats:
    """The rotation whose first two columns point along `x` and `y`."""
    first, second = unit(np.array([x, y], float))
    if abs(first @ second) > 0.01:
        raise HumanikError(f"the directions {first} and {second} must be at right angles")
    third = unit(np.cross(first, second))
    return np.stack([first, np.cross(third, first), third], axis=1)


def shipped(folder: str) -> Path:
    """`config` or `resource`: inside the installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def find_file(kind: str, name: str) -> Path:
    """The file for `name`, which is a path or a preset in `config/<kind>`."""
    presets = {path.stem: path for path in sorted((shipped("config") / kind).glob("*.yaml"))}
    path = presets.get(name.lower().replace("-", "_"), Path(name).expanduser())
    if not path.is_file():
        raise HumanikError(
            f"{name!r} is neither a file nor one of the {kind}: {', '.join(presets)}"
        )
    return path


def load(schema: type[Schema], kind: str, name: str) -> Schema:
    """Read a preset or a file. With `like: <preset>`, it holds only what differs from that."""
    path = find_file(kind, name)
    return checked(schema, _inherited(kind, path), str(path))


def checked(schema: type[Schema], values: Mapping[str, Any], where: str) -> Schema:
    """`values` as a `schema`, or an error that names each bad entry."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
        raise HumanikError(f"{where}: {'; '.join(f.removeprefix(': ') for f in faults)}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise HumanikError(f"{path} is over the limit of 1 MiB for a settings file")
        values = yaml.load(path.read_bytes(), _UniqueKeys)
    except (OSError, yaml.YAMLError) as error:
        raise HumanikError(f"{path}: {error}") from None
    if not isinstance(values, dict):
        raise HumanikError(f"{path} must hold `key: value` lines")
    return values


class _UniqueKeys(yaml.SafeLoader):
    """PyYAML lets a repeated key win silently, which would hide a limit that someone has set."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise yaml.YAMLError(
                    f"{key.value} is given twice, at line {key.start_mark.line + 1}"
                )
        return super().construct_mapping(node, deep)


def _inherited(kind: str, path: Path) -> dict[str, Any]:
    values = read_yaml(path)
    if "like" not in values:
        return values
    parent = find_file(kind, str(values.pop("like")))
    if shipped("config") not in parent.parents:
        raise HumanikError(f"{path}: `like` must name a shipped preset")
    return _merged(_inherited(kind, parent), values)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
