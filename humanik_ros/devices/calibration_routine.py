"""Finding an operator's size, floor and wrist offsets from a short routine."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from humanik_ros.body.anatomy import SIDES, joints
from humanik_ros.body.skeleton.bones import HEAD_SHARE, SHORTEST, TALLEST
from humanik_ros.body.tracker.size_estimator import TYPICAL
from humanik_ros.devices.calibration import SEATED_HEAD_SHARE, Calibration
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.geometry.poses import are_lost

_STAGES = (
    (3.0, "get into a T-pose: arms straight out, palms down, looking ahead"),
    (5.0, "hold the T-pose still"),
    (12.0, "keep your arms still, and bend and twist both wrists every way"),
)
"""When each stage ends, in seconds from the start, and what the operator is to do in it."""
_WRIST_SHARE = 2 * TYPICAL.rest_positions[joints("left_wrist")[0], 1] / TYPICAL.height
_DRIFT_SECONDS = 2.0


class Routine:
    """One take, begun at `start` seconds. Poses have been through the source profile alone."""

    def __init__(self, start: float, source: str, seated: bool) -> None:
        self._start, self._source, self._seated = start, source, seated
        self._times: list[float] = []
        self._poses: list[Floats] = []

    def add(self, now: float, poses: Floats) -> None:
        """Record the poses (3, 7) of the head and the wrists."""
        self._times.append(now - self._start)
        self._poses.append(poses)

    def instruction(self, now: float) -> str:
        """What the operator is to do, or an empty string once the take is over."""
        return next((text for end, text in _STAGES if 0 <= now - self._start < end), "")

    def calibration(self) -> Calibration:
        """The result, or an error that says what was wrong with the take."""
        (_, held), (times, turning) = (self._stage(index) for index in (1, 2))
        if held[..., :3].std(axis=0).max() > 0.025:
            raise HumanikError("the T-pose was not held still")
        offsets = [_pivot(times, turning[:, 1 + index], side) for index, side in enumerate(SIDES)]
        head_turn, *turns = (Rotation.from_quat(held[:, index, 3:]).mean() for index in range(3))
        head, *hands = held[..., :3].mean(axis=0)
        left, right = (
            hand + turn.apply(o) for hand, turn, o in zip(hands, turns, offsets, strict=True)
        )
        facing = _facing(head, head_turn, left, right)

        misalignments = [turn.inv() * facing for turn in turns]
        if max(rotation.magnitude() for rotation in misalignments) > math.radians(60):
            raise HumanikError(
                "the palms were not down in the T-pose, or the source is the wrong one"
            )
        span = float(np.linalg.norm(left - right)) / _WRIST_SHARE
        if not SHORTEST < span < TALLEST:
            raise HumanikError(
                f"an arm span of {span:.2f} m is not a person's; are the poses in metres?"
            )
        height, floor = self._height_and_floor(head[2], span)
        wrists = np.hstack([offsets, [rotation.as_quat() for rotation in misalignments]]).round(5)
        return Calibration(
            version=1,
            source=self._source,
            height=round(height, 3),
            arm_span=round(span, 3),
            floor=round(floor, 3),
            left_wrist=tuple(wrists[0]),
            right_wrist=tuple(wrists[1]),
        )

    def _stage(self, index: int) -> tuple[Floats, Floats]:
        times, poses = np.array(self._times), np.reshape(self._poses, (-1, 3, 7))
        start, end = _STAGES[index - 1][0], _STAGES[index][0]
        during = (start <= times) & (times < end)
        seen = during & ~are_lost(poses).any(axis=1) & np.isfinite(poses).all(axis=(1, 2))
        if seen.sum() < max(10 * (end - start), 0.7 * during.sum()):
            raise HumanikError("the head or a hand was lost for much of the take")
        return times[seen], poses[seen]

    def _height_and_floor(self, head: float, span: float) -> tuple[float, float]:
        """The headset's floor is believed if the head is where someone of this span has it."""
        share = SEATED_HEAD_SHARE if self._seated else HEAD_SHARE
        if abs(head / (share * span) - 1) > (0.25 if self._seated else 0.12):
            return span, head - share * span
        return (span if self._seated else head / HEAD_SHARE), 0.0


def _pivot(times: Floats, poses: Floats, side: str) -> Floats:
    """Pivot calibration: the wrist centre (3,), in metres in the hand's frame.

    It solves R(t) offset + p(t) = c(t) by least squares, where c is the arm's slow drift.
    """
    knots = np.arange(times[0], times[-1] + _DRIFT_SECONDS, _DRIFT_SECONDS)
    drift = np.maximum(1 - np.abs(times[:, None] - knots) / _DRIFT_SECONDS, 0)
    rotations = Rotation.from_quat(poses[:, 3:]).as_matrix()
    values = np.concatenate([rotations, poses[:, :3, None]], axis=2).reshape(len(times), -1)
    rows = (values - drift @ np.linalg.lstsq(drift, values, rcond=None)[0]).reshape(-1, 4)
    offset, _, _, spread = np.linalg.lstsq(rows[:, :3], -rows[:, 3], rcond=None)
    if spread[-1] / math.sqrt(len(times)) < 0.12:
        raise HumanikError(f"the {side} wrist did not turn enough; bend it both ways and twist it")
    if (rows @ np.append(offset, 1)).std() > 0.012 or np.linalg.norm(offset) > 0.2:
        raise HumanikError(f"the {side} arm moved while its wrist turned")
    return offset


def _facing(head: Floats, head_turn: Rotation, left: Floats, right: Floats) -> Rotation:
    """The heading of a T-pose, or an error if these positions (3,) are not one."""
    across, below = unit(left - right), head - (left + right) / 2
    if abs(across[2]) > 0.1 or not -0.02 < below[2] < 0.3 or np.linalg.norm(below[:2]) > 0.18:
        raise HumanikError("the arms were not straight out at shoulder height")
    facing = Rotation.from_euler("z", math.atan2(-across[0], across[1]))
    if (head_turn.inv() * facing).magnitude() > math.radians(35):
        raise HumanikError(
            "the head was not looking ahead, or the controllers are in the wrong hands"
        )
    return facing
