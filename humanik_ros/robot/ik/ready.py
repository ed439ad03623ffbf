"""Choosing an arm's ready posture, and saying what is poor about a given one.

Least squares from several starts finds the postures of the right shape, one for each branch of the
IK. Those are varied, and the variant with the most room is taken. Nothing is random.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from humanik_ros.geometry.arrays import Floats, unit
from humanik_ros.robot.ik import dexterity
from humanik_ros.robot.ik.arm import Arm
from humanik_ros.robot.ik.dexterity import Gap
from humanik_ros.settings import Vector

_STARTS, _BRANCHES = 12, 3
_CENTRING_WEIGHT = 0.08
"""The residual of a joint at the end of its range, where a radian or an arm's length is 1."""
_SPREADS = (0.35, 0.5, 0.7, 0.9)
"""Radians by which a humanoid's upper arm stands out from its side, in order of preference."""
# A table arm's tip, in arm's lengths from the shoulder, and its tool's tilt from straight down.
_AHEAD, _ABOVE = np.linspace(0.25, 0.65, 9), np.linspace(-0.3, 0.3, 7)
_TILTS = (0.0, np.pi / 4)
_AMPLE_ROOM, _AMPLE_MANIPULABILITY = 0.7, 0.2
_POOR_ROOM, _NEAR_SINGULAR, _POOR_ELBOW_RANGE, _POOR_SHARE = 0.1, 0.04, 0.8, 0.5


def humanoid_ready(arm: Arm, side: str, gap: Gap) -> Floats:
    """(n,): the upper arm hangs a little out from the side, and the forearm points forward."""
    outward, found = 1 if side == "left" else -1, []
    for spread in _SPREADS:
        upper_arm = arm.torso @ unit(np.array([0.15, outward * np.sin(spread), -np.cos(spread)]))
        # Both segments point their way with the elbow bent backward too, if the shoulder is
        # twisted half a turn. The pull to the middle of each joint's range rules that out.
        wanted = np.array([upper_arm, arm.torso[:, 0]])

        def residual(q: Floats, wanted: Floats = wanted) -> Floats:
            return (unit(np.diff(arm.landmarks(q), axis=0)) - wanted).ravel()

        found.append(q := _branches(arm, residual)[0])
        is_clear = gap(q) >= 1.5 * dexterity.LEAST_GAP
        if is_clear and dexterity.manipulability(arm, q) > 2 * _NEAR_SINGULAR:
            return q
    return max(found, key=lambda q: _quality(arm, q, gap))


def table_ready(arm: Arm, fingers: Vector, gap: Gap) -> Floats:
    """(n,): the tool points down, out in front, where it can make most of the test strokes.

    `fingers` is the way the tool points in the tip's frame, if the arm's shape does not say.
    """
    strokes = dexterity.REACHES + (dexterity.TURNS if len(arm.joints) > 5 else ())
    candidates = [
        (_quality(arm, q, gap) + preference, q) for preference, q in _table_postures(arm, fingers)
    ]
    candidates.sort(key=lambda candidate: -candidate[0])
    best_score, best = -np.inf, candidates[0][1]
    for score, q in candidates:
        # Strokes only lower a score, so most candidates need none of them tried.
        if score <= best_score:
            break
        limits = dexterity.working_limits(arm, q)
        for stroke in strokes:
            if shortfall := 1 - dexterity.stroke_share(arm, q, stroke, limits, gap):
                # A reach that falls short costs more than a slightly worse starting posture.
                score -= 0.5 + 2 * shortfall if stroke in dexterity.REACHES else shortfall
            if score <= best_score:
                break
        else:
            best_score, best = score, q
    return best


def shortcomings(arm: Arm, q: Floats, is_humanoid: bool, gap: Gap) -> Iterator[str]:
    """What is poor about the ready posture `q`. Each is a phrase that follows "the posture"."""
    limits, elbow = dexterity.working_limits(arm, q), arm.elbow_joint
    if (span := np.ptp(limits[:, elbow])) < _POOR_ELBOW_RANGE:
        yield f"leaves {arm.joint_names[elbow]} only {span:.2f} rad on its side of a straight elbow"
    spare = dexterity.limit_room(np.array([arm.lower, arm.upper]), q)
    for joint in np.flatnonzero(spare < np.minimum(_POOR_ROOM, (arm.upper - arm.lower) / 4)):
        yield f"has {arm.joint_names[joint]} {spare[joint]:.2f} rad from its limit"
    if dexterity.manipulability(arm, q) < _NEAR_SINGULAR:
        yield "is at or near a singularity"
    if gap(q) < dexterity.LEAST_GAP:
        yield f"is within {1e3 * dexterity.LEAST_GAP:.0f} mm of a collision"
    elif not is_humanoid:
        short = [
            f"{100 * share * np.linalg.norm(dexterity.stroke_shift(arm, stroke)):.0f} cm "
            f"{stroke.name}"
            for stroke in dexterity.REACHES[:4]
            if (share := dexterity.stroke_share(arm, q, stroke, limits, gap)) < _POOR_SHARE
        ]
        if short:
            yield f"lets the hand move only {', '.join(short)}"
    forearm = unit(np.diff(arm.landmarks(q), axis=0)[1]) @ arm.torso
    if is_humanoid and forearm[0] < -0.1:
        yield "points the forearm backward"


def _quality(arm: Arm, q: Floats, gap: Gap) -> float:
    """A score of joint-limit margin, manipulability and clearance, each capped where ample."""
    spare = dexterity.limit_room(np.array([arm.lower, arm.upper]), q).min()
    lower, upper = arm.one_turn()
    off_centre = (2 * q - lower - upper) / (upper - lower + 1e-9)
    return float(
        min(spare / _AMPLE_ROOM, 1)
        + 0.5 * min(dexterity.manipulability(arm, q) / _AMPLE_MANIPULABILITY, 1)
        + 0.5 * min(dexterity.manipulability(arm, q, with_swivel=True) / _AMPLE_MANIPULABILITY, 1)
        + 4 * np.clip(gap(q) / dexterity.AMPLE_GAP, -1, 1)
        - 0.2 * off_centre @ off_centre
    )


def _table_postures(arm: Arm, fingers: Vector) -> Iterator[tuple[float, Floats]]:
    """Postures over a grid in front of the arm, each with a small preference for or against it."""
    (forward, left, up), size = arm.torso.T, dexterity.length(arm)
    tool, first = _tool_direction(arm, fingers), arm.frames(arm.restarts[0])[0]
    # The shoulder may swing round the first axis, so the grid starts from that axis.
    axis, origin = first[:3, 2], first[:3, 3]
    origin = origin + axis * ((arm.landmarks(arm.restarts[0])[0] - origin) @ axis)

    def residual(q: Floats) -> Floats:
        tip, elbow = arm.frames(q)[-1], arm.landmarks(q)[1]
        position = (tip[:3, 3] - origin) / size - 0.45 * forward
        elbow_drop = 0.5 - (elbow - origin) @ up / size
        return np.r_[3 * position, tip[:3, :3] @ tool + up, 0.3 * elbow_drop]

    for rank, branch in enumerate(_branches(arm, residual)):
        yield -1.0, branch
        bends = dexterity.working_limits(arm, branch)[:, arm.elbow_joint]
        seed, level = _aligned_seed(arm, branch, tool)
        for tilt in _TILTS:
            quaternion = (Rotation.from_rotvec(-tilt * left) * level).as_quat()
            for ahead, above in product(_AHEAD, _ABOVE):
                position = origin + size * (ahead * forward + above * up)
                q = arm.solve_local(np.r_[position, quaternion], None, seed)
                if np.linalg.norm(arm.frames(q)[-1, :3, 3] - position) < 1e-3:
                    elbow_room = dexterity.limit_room(bends, q[arm.elbow_joint]).clip(max=1.0)
                    off_centre = np.hypot(ahead - 0.45, above)
                    yield elbow_room - 0.6 * tilt - 0.1 * (rank + off_centre), q


def _tool_direction(arm: Arm, fingers: Vector) -> Floats:
    """(3,), in the tip's frame: away from the wrist, along the last axis if that is nearly so."""
    has_length = np.linalg.norm(arm.wrist_point) > 0.01
    away = unit(-arm.wrist_point if has_length else np.array(fingers, float))
    axis = arm.chain.origins[len(arm.joints), 2, :3]
    return axis * np.sign(axis @ away) if abs(axis @ away) > 0.7 else away


def _aligned_seed(arm: Arm, q: Floats, tool: Floats) -> tuple[Floats, Rotation]:
    """A seed near `q`, and the tip's rotation that points `tool` down and an own axis forward.

    The last joint alone makes that turn in the seed, or the solver would turn the base too.
    """
    (forward, _, up), seed = arm.torso.T, np.append(q[:-1], arm.restarts[0, -1])
    last, tip = arm.frames(seed)[-2:, :3, :3]
    own_axes = np.vstack([np.eye(3), -np.eye(3)])
    across = max(own_axes, key=lambda axis: forward @ tip @ axis - abs(axis @ tool))
    level = Rotation.align_vectors([-up, forward], [tool, unit(across - (across @ tool) * tool)])[0]
    seed[-1] += (level * Rotation.from_matrix(tip.T)).as_rotvec() @ last[:, 2]
    return seed, level


def _branches(arm: Arm, residual: Callable[[Floats], Floats]) -> list[Floats]:
    """Distinct postures that minimize `residual` near the middle of each range, the best first."""
    lower, upper = arm.one_turn()
    middle, half = (lower + upper) / 2, (upper - lower) / 2 + 1e-9
    pull = _CENTRING_WEIGHT / half
    # The elbow's middle may be straight.
    pull[arm.elbow_joint] *= 0.2

    def total(q: Floats) -> Floats:
        return np.concatenate([residual(q), pull * (q - middle)])

    bounds = middle - 0.9 * half, middle + 0.9 * half
    starts = middle + 0.6 * (arm.restarts[:_STARTS] - middle)
    fits = [least_squares(total, q, bounds=bounds, ftol=1e-5, max_nfev=40) for q in starts]
    found: list[Floats] = []
    for fit in sorted(fits, key=lambda fit: fit.cost):
        if all(np.abs(fit.x - other).max() > 0.5 for other in found):
            found.append(fit.x)
    return found[:_BRANCHES]
