"""What a user asks of the editor, and what it reports back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import JOINT_NAMES
from humanik_ros.body.state import Body
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import FARTHEST

Mode = Literal["global", "local", "place_freeze", "pose_freeze"]
Keep = float | Mapping[str, float] | None


def joint_index(name: str) -> int:
    """The index of `name` in `JOINT_NAMES`."""
    if name not in JOINT_NAMES:
        raise HumanikError(f"there is no joint {name!r}; the joints are {', '.join(JOINT_NAMES)}")
    return JOINT_NAMES.index(name)


@dataclass(frozen=True, eq=False)
class Handle:
    """What one joint should do, in the world. Give any of the three.

    Attributes:
        position: (3,), metres.
        orientation: a quaternion x, y, z, w, or a rotation matrix. It is kept as a matrix.
        look_at: (3,), the point that the joint's `gaze` should point at.
        gaze: (3,), a direction in the joint's frame. By default it is forward in the T-pose.
    """

    joint: str
    position: ArrayLike | None = None
    orientation: ArrayLike | None = None
    look_at: ArrayLike | None = None
    gaze: ArrayLike = (1.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        joint_index(self.joint)
        if self.position is None and self.orientation is None and self.look_at is None:
            raise HumanikError(f"{self.joint}'s handle needs a position, orientation or look_at")
        for name in ("position", "orientation", "look_at", "gaze"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, self._checked(name, given))

    def _checked(self, name: str, given: ArrayLike) -> Floats:
        shapes = [(4,), (3, 3)] if name == "orientation" else [(3,)]
        try:
            value = np.array(given, float)
        except (TypeError, ValueError):
            value = np.empty(0)
        if value.shape not in shapes or not np.abs(value).max() <= FARTHEST:
            raise HumanikError(
                f"{self.joint}'s {name} must be finite, within {FARTHEST:g}, and of the shape "
                f"{' or '.join(map(str, shapes))}, not {given!r}"
            )
        if name in ("position", "look_at"):
            return value
        if value.ndim == 2:
            if np.abs(value @ value.T - np.eye(3)).max() > 0.01 or np.linalg.det(value) < 0:
                raise HumanikError(f"{self.joint}'s orientation is not a rotation matrix")
            return nearest_rotation(value)
        if np.abs(value).max() < 1e-9:
            raise HumanikError(f"{self.joint}'s {name} cannot be all zeros")
        return unit(value) if name == "gaze" else Rotation.from_quat(value).as_matrix()


def nearest_rotation(matrix: Floats) -> Floats:
    """The rotation that is nearest to any 3 x 3 matrix."""
    left, _, right = np.linalg.svd(matrix)
    return left * [1, 1, np.linalg.det(left @ right)] @ right


class Miss(NamedTuple):
    """What a handle is missed by: its position, and the worse of its orientation and look-at."""

    joint: str
    metres: float
    radians: float

    @classmethod
    def of(cls, handle: Handle, positions: Floats, rotations: Floats) -> "Miss":
        """The miss of a body with these `positions` and `rotations`."""
        position, rotation = (
            values[joint_index(handle.joint)] for values in (positions, rotations)
        )
        metres = chord = 0.0
        if handle.position is not None:
            metres = float(np.linalg.norm(handle.position - position))
        if handle.orientation is not None:
            chord = float(np.linalg.norm(handle.orientation - rotation)) / 2**0.5
        if handle.look_at is not None:
            aim_error = unit(handle.look_at - position) - rotation @ handle.gaze
            chord = max(chord, float(np.linalg.norm(aim_error)))
        return cls(handle.joint, metres, 2 * float(np.arcsin(min(chord / 2, 1.0))))

    @property
    def is_met(self) -> bool:
        """Whether it is within 1 mm and 0.5 degrees."""
        return self.metres <= 1e-3 and self.radians <= np.pi / 360

    def __str__(self) -> str:
        degrees = np.degrees(self.radians)
        return f"{self.joint} by {1000 * self.metres:.0f} mm and {degrees:.1f} degrees"


@dataclass(frozen=True, eq=False)
class EditedBody(Body):
    """A `Body`, with a `Miss` for each handle in the order given."""

    misses: tuple[Miss, ...] = ()

    @property
    def problem(self) -> str:
        """A sentence that names the handles which are not met. It is empty if all are."""
        unmet = ", ".join(str(miss) for miss in self.misses if not miss.is_met)
        return (
            unmet and f"The handles conflict or are out of reach. The nearest pose misses {unmet}."
        )


class EditOptions(NamedTuple):
    """`keep` (22, 2) as in `Goals`, and masks (22,) of the frozen positions and local rotations."""

    keep: Floats
    frozen_positions: Floats
    frozen_rotations: Floats

    @classmethod
    def of(
        cls, mode: str, frozen: Sequence[str], keep_rotation: Keep, keep_position: Keep
    ) -> "EditOptions":
        """A mode's options. `keep_rotation` and `keep_position` override its own weights."""
        if mode not in get_args(Mode):
            raise HumanikError(
                f"there is no mode {mode!r}; the modes are {', '.join(get_args(Mode))}"
            )
        if isinstance(frozen, str) or (len(frozen) and not mode.endswith("freeze")):
            raise HumanikError("frozen is a list of joint names, for place_freeze or pose_freeze")
        keep, chosen = np.zeros((len(JOINT_NAMES), 2)), np.zeros(len(JOINT_NAMES))
        keep[:, 0], chosen[[*map(joint_index, frozen)]] = mode == "local", 1
        for column, given in zip(keep.T, (keep_rotation, keep_position), strict=True):
            if isinstance(given, Mapping):
                column[[*map(joint_index, given)]] = [*given.values()]
            elif given is not None:
                column[:] = given
        if not (np.abs(keep - 0.5) <= 0.5).all():
            raise HumanikError("keep_rotation and keep_position must be from 0 to 1")
        return cls(keep, chosen * (mode == "place_freeze"), chosen * (mode == "pose_freeze"))
