"""People driving robots, measured from their own wrists to what the robot is told.

make bench NAME=retargeting ARGS="CORPUS ARMS VR_FOLDER"
"""

import math
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import typer
from people import headset_recording, script, solve
from physics import Meshes
from robots import PERIOD, Bench, alive, following, robot
from scipy.spatial.transform import Rotation
from soft_g1 import SoftBench

from benchmarks.accuracy import read_split, track
from benchmarks.report import table
from humanik_ros import Motion
from humanik_ros.body.anatomy import SIDES
from humanik_ros.body.targets import motion_targets
from humanik_ros.motion.resampling import resampled
from humanik_ros.teleop.mapping.arm_layout import ArmLayout
from humanik_ros.teleop.replay import Replay
from humanik_ros.teleop.thresholds import Thresholds

_LAGS = np.arange(-0.05, 0.2, 0.001)
_XR_OFFSET = (0.15, 0.0, 0.45)
_READY = script(1)[1][0]


def at(times: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` (T, K), which are those of the times `known`, at `times`."""
    return np.column_stack([np.interp(times, known, column) for column in values.T])


def scripted_work(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, tracked poses and the true right wrist at 72 Hz: 12 reaches with leans and glances."""
    random, times = np.random.default_rng(seed), np.arange(0, 26, 1 / 72)
    keys = random.uniform([-0.03, -0.1, -0.03, 0, -30], [0.1, 0.1, 0.17, 0.15, 30], (14, 5))
    keys[0] = 0
    move, share = (times // 2).astype(int), (times[:, None] % 2 - 1).clip(0, 1)
    path = keys[move] + (keys[move + 1] - keys[move]) * share**3 * (10 - 15 * share + 6 * share**2)
    poses = np.tile(_READY, (len(times), 1, 1))
    poses[:, 2, :3] += path[:, :3]
    poses[:, 0, :3] += path[:, 3:4] * (1, 0, -0.15)
    glances = Rotation.from_euler("z", path[:, 4:], degrees=True)
    poses[:, 0, 3:] = (glances * Rotation.from_quat(_READY[0, 3:])).as_quat()
    return times, poses + random.normal(0, [3e-4] * 3 + [8e-4] * 4, poses.shape), poses[:, 2, :3]


def replayed(
    seen: Motion, poses: np.ndarray, limb: int = 1
) -> tuple[np.ndarray, np.ndarray, Counter]:
    """The wrist (T, 3) and swivel (T,) of a G1's `limb` at the times of `seen`, and its stops."""
    replay, arm = Replay(robot("g1"), Thresholds()), robot("g1").arms[SIDES[limb]]
    rows = np.array([*replay.run(zip(seen.times, motion_targets(seen, poses), strict=True))])
    columns = [replay.joint_names.index(name) for name in arm.joint_names]
    angles = at(seen.times, seen.times[0] + PERIOD * np.arange(len(rows)), rows[:, columns])
    wrists = np.array([arm.frames(q)[-1] @ np.append(arm.wrist_point, 1) for q in angles])
    return wrists[:, :3], np.array([arm.forward(q)[1] for q in angles]), replay.stops


def xr_teleoperate(times: np.ndarray, poses: np.ndarray, limb: int, is_ideal: bool) -> np.ndarray:
    """A wrist (T, 3) by xr_teleoperate's mapping and filter: the wrist less the head, in the head's
    yaw, unscaled and at a fixed offset from the pelvis, averaged over four ticks of 30 Hz.

    Its G1 has no speed limit and passes through itself. If it `is_ideal`, it reaches everywhere
    too.
    """
    g1, side, ticks = robot("g1"), SIDES[limb], np.arange(times[0], times[-1], 1 / 30)
    head, hand = poses[times.searchsorted(ticks, "right") - 1][:, [0, 1 + limb]].swapaxes(0, 1)
    left = Rotation.from_quat(head[:, 3:]).apply((0, 1, 0))
    unturn = Rotation.from_euler("z", np.arctan2(left[:, :1], left[:, 1:2]))
    wrists = unturn.apply(hand[:, :3] - head[:, :3]) + g1.frames(g1.ready)[0, :3, 3] + _XR_OFFSET
    if not is_ideal:
        arm, tool = g1.arms[side], Rotation.from_matrix(ArmLayout.of(g1, side).tool[:3, :3])
        turns, q = (unturn * Rotation.from_quat(hand[:, 3:]) * tool).as_quat(), g1.ready[arm.joints]
        for tick, pose in enumerate(np.hstack([wrists, turns])):
            wrists[tick] = arm.forward(q := arm.solve(pose, None, q))[0][:3]
    padded = np.pad(wrists, [(3, 0), (0, 0)], "edge")
    smooth = sum(w * padded[3 - k : len(padded) - k] for k, w in enumerate((0.4, 0.3, 0.2, 0.1)))
    return smooth[ticks.searchsorted(times, "right") - 1]


def misfit(times: np.ndarray, wrist: np.ndarray, tip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the `tip` is from the `wrist` under the best scale, heading and offset, in the
    person's own millimetres (T,); and the milliseconds of lag that best explain its positions,
    and its velocities."""

    def residuals(source: np.ndarray) -> np.ndarray:
        a, b = source - source.mean(axis=0), tip - tip.mean(axis=0)
        heading = np.angle(np.vdot(a[:, 0] + 1j * a[:, 1], b[:, 0] + 1j * b[:, 1]))
        a = Rotation.from_euler("z", heading).apply(a)
        return b / ((a * b).sum() / (a * a).sum()) - a

    shifted = np.array([residuals(at(times - lag, times, wrist)) for lag in _LAGS])
    lags = [
        _LAGS[(r**2).sum(axis=(1, 2)).argmin()] for r in (shifted, np.gradient(shifted, axis=1))
    ]
    return 1000 * np.linalg.norm(residuals(wrist), axis=1), 1000 * np.array(lags)


def hands(clips: dict[str, Motion]) -> None:
    """The G1's working hand, on scripted work and on people at a table."""
    takes = [("scripted work", *scripted_work(seed), 1, None) for seed in range(4)]
    for name, clip in clips.items():
        poses = np.stack(clip.tracked_poses(), axis=1)
        limb = np.ptp(poses[:, 1:, :3], axis=0).max(axis=1).argmax()
        wrist = poses[:, 1 + limb, :3]
        takes.append((name.partition(": ")[2], clip.times, poses, wrist, limb, clip))
    errors, lags, swivels, stops = (
        defaultdict(list),
        defaultdict(list),
        defaultdict(list),
        Counter(),
    )
    for kind, times, poses, wrist, limb, truth in takes:
        seen = track(truth) if truth else solve(times, poses)
        tip, swivel, stopped = replayed(seen, poses, limb)
        stops += stopped
        groups = ["test_table", *["its reaches"] * ("reach" in kind)] if truth else [kind]
        paths = {
            "ours": tip,
            "xr_teleoperate": xr_teleoperate(times, poses, limb, is_ideal=False),
            "xr_teleoperate, ideal arm": xr_teleoperate(times, poses, limb, is_ideal=True),
        }
        for who, path in paths.items():
            error, lag = misfit(times, wrist, path)
            for group in groups:
                errors[group, who].extend(error)
                lags[group, who].append(lag)
        for who, found in (
            (("tracker", seen.swivels[:, limb]), ("commanded", swivel)) if truth else ()
        ):
            swivels[who].extend(
                np.abs(np.angle(np.exp(1j * (found - truth.swivels[:, limb])), deg=True))
            )
    rows = {
        ", ".join(key): {
            "median, mm": np.median(errors[key]),
            "mean, mm": np.mean(errors[key]),
            "95th percentile, mm": np.percentile(errors[key], 95),
            "lag by positions, ms": np.median(lags[key], axis=0)[0],
            "by velocities": np.median(lags[key], axis=0)[1],
        }
        for key in sorted(errors)
    }
    table("Hand", rows)
    table("Swivel on test_table", {who: {"mean, deg": np.mean(s)} for who, s in swivels.items()})
    print(f"\nStops: {dict(stops) or 'none'}")


def dead_stops() -> None:
    """Millimetres by which a tip passes a hand that goes 30 cm sideways and is stopped in 0.1 s."""
    rows: dict[str, dict[str, float]] = defaultdict(dict)
    for speed in (0.25, 0.5, 1.0):
        times, end = PERIOD * np.arange(300), 0.3 / speed + 0.05
        pace = speed * np.minimum(times / 0.2, (end + 0.1 - times) / 0.1).clip(0, 1)
        poses = np.tile(_READY, (len(times), 1, 1))
        poses[:, 2, 1] -= PERIOD * pace.cumsum()
        for name in ("g1", "panda"):
            bench = following(name, poses)
            sideways = -bench.tips(bench.run(2.9))[:, 1]
            rows[name][f"{speed} m/s"] = 1000 * (sideways.max() - sideways[-1])
    table("Overshoot, mm", rows)


def drive(bench: Bench, truth: Motion, figures: dict[str, list], meshes: Meshes) -> None:
    """Run one clip at 100 Hz, pressing again after each stop, and add to `figures`."""
    targets = [*motion_targets(track(truth), np.stack(truth.tracked_poses(), axis=1))]
    bench.hold(targets[0])
    bench.press().run(5)
    soft = isinstance(bench, SoftBench)
    if soft:
        figures["held at rest, mm"].append(1000 * math.dist(*bench.tips([bench.told, bench.q])))
    bench.frame, bench.operator = 0, lambda frame: [alive(t, frame) for t in targets[frame]]
    for frame in range(1, len(truth)):
        states = bench.session.groups.values()
        bench.deadman = frame % 30 or all(state.phase.value != "idle" for state in states)
        bench.tick()
        figures["following, %"].append(100 * (bench.phases() == {"engaged"}))
        if bench.phases() == {"engaged"}:
            figures["tick, us"].append(bench.durations[-1])
        if not frame % 2:
            figures["ticks in contact, %"].append(100 * bool(meshes.touching(bench.q)))
        if soft and not frame % 5:
            figures["from its command, mm"].append(
                1000 * math.dist(*bench.tips([bench.told, bench.q]))
            )


def whole_bodies(clips: dict[str, Motion]) -> None:
    """Every clip through the supervisor, and through arm_sdk's soft motors with 0.7 kg hands."""
    benches = {"g1": partial(Bench, "g1"), "talos": partial(Bench, "talos"), "soft g1": SoftBench}
    for label, make in benches.items():
        figures, meshes = defaultdict(list), Meshes(make().robot)
        for clip in clips.values():
            drive(make(), resampled(clip, 1 / PERIOD), figures, meshes)
        rows = {
            name: {"mean": np.mean(f), "99th percentile": np.percentile(f, 99), "worst": max(f)}
            for name, f in figures.items()
        }
        table(label, rows)


def stops(path: Path) -> dict[str, object]:
    """What would stop a G1 during a real recording."""
    times, poses = headset_recording(path)
    kept = np.diff(times, append=np.inf) > 0
    found = replayed(solve(times[kept], poses[kept], skeleton=None), poses[kept])[2]
    return {"seconds": times[-1], "stops": dict(found) or "none"}


def main(corpus: Path, arms: Path, vr: Path, every: int = 1) -> None:
    """Print the tables, for one clip in EVERY of CORPUS/test and of ARMS/test_table."""
    table("Recording", {path.stem: stops(path) for path in sorted(vr.glob("*.csv"))})
    dead_stops()
    for folder, split, measure in ((arms, "test_table", hands), (corpus, "test", whole_bodies)):
        measure(dict([*read_split(folder, split).items()][::every]))


if __name__ == "__main__":
    typer.run(main)
