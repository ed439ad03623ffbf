"""Captured people driving the G1 and Talos through the guard, and real headsets' stops.

make bench NAME=retargeting ARGS="CORPUS VR_FOLDER"
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import typer
from humanik_ros.robot.thresholds import Thresholds
from humanik_ros.robot.watching import TargetWatch
from people import headset_recording, solve
from physics import Meshes
from robots import PERIOD, Bench, robot

from benchmarks import peers
from benchmarks.accuracy import read_split, track
from benchmarks.report import table
from humanik_ros import Motion
from humanik_ros.body.targets import arm_targets, motion_targets
from humanik_ros.motion.resampling import resampled
from humanik_ros.robot.kernels import turn_between, wrapped

_EVERY = 5
"""Ticks between two that are judged."""
_SETTLING = 30
_BRISK = Thresholds().max_velocity
"""A tick is unhurried if no goal has moved faster than this, in rad/s, for `_SETTLING` ticks."""


def drive(name: str, truth: Motion, seen: Motion, meshes: Meshes, figures: dict[str, list]) -> None:
    """Run one clip, which the retargeter sees as `seen`, and add to `figures`."""
    # Marker glitches in a capture would stop the arms, and leave less to judge.
    bench = Bench(name, Thresholds(hand_jump=1, head_jump=1, hand_turn=3, head_turn=3))
    measured = np.stack(truth.tracked_poses(), axis=1)
    targets = [*motion_targets(seen, measured)]
    bench.hold(targets[0])
    bench.press().run(4)
    bench.frame = 0
    bench.operator = lambda frame: [
        t._replace(hand=t.hand + 1e-9 * (frame % 2)) for t in targets[frame]
    ]
    pink, lower, upper = (
        peers.with_pink(bench.robot.ready[peers.ARM.joints], wrist_only=True),
        *bench.robot.description.limits,
    )
    last, goal, busy = (
        {},
        {side: bench.teleop.guards[side].goals.q for side in bench.robot.arms},
        {},
    )
    for frame in range(1, len(truth)):
        bench.tick()
        figures["tick, us"].append(bench.durations[-1])
        for side, before in goal.items():
            guard = bench.teleop.guards[side]
            goal[side] = guard.goals.q
            if guard.blocked or np.abs(goal[side] - before).max() > _BRISK * PERIOD:
                busy[side] = frame + _SETTLING
        if frame % _EVERY:
            continue
        figures["ticks in contact, %"].append(100 * bool(meshes.touching(bench.q)))
        figures["ticks past a limit, %"].append(100 * ((bench.q < lower) | (bench.q > upper)).any())
        for limb, (side, arm) in enumerate(bench.robot.arms.items()):
            goals, q = bench.teleop.guards[side].goals, bench.q[arm.joints]
            assert bench.teleop.guards[side].phase.value == "engaged"
            true, sent = truth.swivels[frame, limb], arm.forward(q)[1]
            figures["elbow flips, %"].append(
                100 * (abs(wrapped(sent - last.get(side, sent))) > np.pi / 4)
            )
            last[side] = sent
            ideal = bench.q.copy()
            ideal[arm.joints] = goals._solver.in_free_space(goals.tip, true, goals.q)
            exact = np.abs(arm.frames(ideal[arm.joints])[7] - goals.tip).max() < 1e-4
            is_free = exact and not meshes.touching(ideal)
            figures["reachable and free of contact, %"].append(100 * is_free)
            answers = {"solved": goals.q, "commanded": q}
            if frame > busy.get(side, 0):
                answers["commanded, unhurried"] = q
            if name == "g1" and side == "left":
                answers["wrist-only pink"] = pink(goals.tip, None)
            if is_free and frame > _SETTLING:
                figures["swivel, tracker, deg"].append(
                    np.degrees(abs(wrapped(goals.swivel - true)))
                )
                for label, angles in answers.items():
                    tip = arm.frames(angles)[7]
                    figures[f"swivel, {label}, deg"].append(
                        np.degrees(abs(wrapped(arm.forward(angles)[1] - true)))
                    )
                    figures[f"hand, {label}, mm"].append(
                        1000 * np.linalg.norm((tip - goals.tip)[:3, 3])
                    )
                    figures[f"hand, {label}, deg"].append(
                        np.degrees(np.linalg.norm(turn_between(tip, goals.tip)))
                    )


def stops(path: Path) -> dict[str, object]:
    """Each time that a real recording would stop an arm, with the largest step that caused it."""
    times, poses = headset_recording(path)
    motion, thresholds = solve(times, poses, skeleton=None), Thresholds()
    watches, found, quiet = (
        [TargetWatch(side, thresholds) for side in ("left", "right")],
        Counter(),
        [0.0, 0.0],
    )
    for frame, now in enumerate(times):
        for side, target in enumerate(arm_targets(motion[frame], poses[frame])):
            stale = watches[side].fault(now)
            reason = watches[side].note(now, 1 + now, target) or stale
            if reason and frame and now > quiet[side]:
                step = np.linalg.norm(poses[frame, :, :3] - poses[frame - 1, :, :3], axis=1).max()
                found[f"{reason} ({100 * step:.0f} cm at {now:.2f} s)"] += 1
                quiet[side] = now + 0.3
    return {"seconds": times[-1], "stops": "; ".join(found) or "none"}


def main(corpus: Path, vr: Path, split: str = "test", every: int = 1) -> None:
    """Print the tables, for one clip in EVERY of CORPUS/SPLIT."""
    table("Recording", {path.stem: stops(path) for path in sorted(vr.glob("*.csv"))})
    columns: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    meshes = {name: Meshes(robot(name)) for name in ("g1", "talos")}
    for clip in list(read_split(corpus, split).values())[::every]:
        truth = resampled(clip, 1 / PERIOD)
        for label, seen in (("true body", truth), ("tracked", track(truth))):
            for name in meshes:
                drive(name, truth, seen, meshes[name], columns[f"{name}, {label}"])
    keys = sorted({key for figures in columns.values() for key in figures})
    table(
        "Mean",
        {
            key: {c: float(np.mean(f[key])) for c, f in sorted(columns.items()) if f[key]}
            for key in keys
        },
    )


if __name__ == "__main__":
    typer.run(main)
