"""A live edit: handles that come and go, and a body that glides after them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import LINEAGE, TRACKED
from humanik_ros.body.state import Body, local_rotations, positions_from_pelvis, world_rotations
from humanik_ros.editing.editor import PoseEditor
from humanik_ros.editing.handles import EditOptions, Handle, Mode, joint_index
from humanik_ros.geometry.arrays import Floats

_SPEED, _TURN_RATE = 1.5, 6.0
"""m/s and rad/s at which the body goes after its handles, so that the supervisor sees no jump."""
_JUMP = 0.04
"""Metres in one step of the base that are not smoothed, as the supervisor must see a jump."""


class LiveEdit:
    """Edits its base whenever that or a handle has changed.

    Attributes:
        body: what is shown now.
        goal: the edited base.
    """

    def __init__(self, editor: PoseEditor, base: Body) -> None:
        self._editor = editor
        self.body = self._base = base
        self._has_jumped = True
        self.request([])
        self.advance(0.0)

    def rebase(self, base: Body) -> None:
        """Edit `base` from now on."""
        self._has_jumped |= np.abs(base.positions - self._base.positions)[TRACKED].max() > _JUMP
        self._base, self._is_stale = base, True

    def request(
        self, handles: Sequence[Handle], mode: Mode = "local", frozen: Sequence[str] = ()
    ) -> None:
        """Replace all handles. Bad ones raise `HumanikError`, and change nothing."""
        EditOptions.of(mode, frozen, None, None)
        self.handles, self._mode, self._frozen, self._is_stale = list(handles), mode, frozen, True

    def drag(self, joint: str, position: Floats | None, orientation: Floats | None) -> None:
        """Give `joint`'s handle a position or an orientation, and keep what else it has."""
        given = {"position": position, "orientation": orientation}
        own = next(
            (vars(handle) for handle in self.handles if handle.joint == joint), {"joint": joint}
        )
        handle = Handle(**own | {name: value for name, value in given.items() if value is not None})
        self.release(joint)
        self.handles.append(handle)

    def release(self, joint: str) -> None:
        """Remove `joint`'s handles."""
        self.request([h for h in self.handles if h.joint != joint], self._mode, self._frozen)

    def handle_pose(self, joint: str) -> tuple[Floats, Floats]:
        """`joint`'s position and rotation: its handle's, or else the body's."""
        index = joint_index(joint)
        position, rotation = self.body.positions[index], self.body.rotations[index]
        for handle in (handle for handle in self.handles if handle.joint == joint):
            position = position if handle.position is None else np.asarray(handle.position)
            rotation = rotation if handle.orientation is None else np.asarray(handle.orientation)
        return position, rotation

    def advance(self, dt: float) -> Body:
        """The body `dt` seconds later."""
        if self._is_stale:
            (self.goal,) = self._editor.edit_many(
                [self._base], [self.handles], self._mode, self._frozen
            )
            self._is_stale = False
        if self._has_jumped:
            self.body, self._has_jumped = self.goal, False
        if self.body is not self.goal:
            self.body = _toward(self.body, self.goal, dt)
        return self.body


def _toward(body: Body, goal: Body, dt: float) -> Body:
    """A step from `body` to `goal`, with each joint turning the short way."""
    start, end = (Rotation.from_matrix(local_rotations(b.rotations)) for b in (body, goal))
    turns = (start.inv() * end).as_rotvec()
    moves = np.linalg.norm(goal.positions - body.positions, axis=1)
    seconds = max(
        moves.max() / _SPEED, (LINEAGE @ np.linalg.norm(turns, axis=1)).max() / _TURN_RATE
    )
    if seconds <= dt:
        return goal
    share = dt / seconds
    rotations = world_rotations((start * Rotation.from_rotvec(share * turns)).as_matrix())
    positions = positions_from_pelvis(goal.skeleton, rotations) + body.positions[0]
    positions += share * (goal.positions[0] - body.positions[0])
    # Between two poses on the floor, a foot's arc can dip under it.
    positions[:, 2] += max(min(goal.positions[:, 2].min(), 0) - positions[:, 2].min(), 0)
    return replace(
        goal,
        positions=positions,
        rotations=rotations,
        joint_angles=body.joint_angles + share * (goal.joint_angles - body.joint_angles),
        swivels=_wrapped(body.swivels + share * _wrapped(goal.swivels - body.swivels)),
    )


def _wrapped(angles: Floats) -> Floats:
    return (angles + np.pi) % (2 * np.pi) - np.pi
