"""Things that happen to people and their trackers, from the tracked poses to the robot's tip."""

from functools import partial

import numpy as np
import pytest
from people import moved, script, turned
from robots import PERIOD, Bench, following, scripted_targets
from scipy.spatial.transform import Rotation

from humanik_ros.teleop.safety.live_base import LiveBase
from humanik_ros.teleop.thresholds import Thresholds

READY = script(1)[1][0]
TIMES = np.arange(300) * PERIOD


def eased(start, seconds):
    share = ((TIMES - start) / seconds).clip(0, 1)[:, None]
    return 10 * share**3 - 15 * share**4 + 6 * share**5


def headset(*legs):
    """The headset goes by each of `legs`: its start, its seconds and its shift."""

    def spoil(poses):
        for start, seconds, shift in legs:
            poses[:, 0, :3] += eased(start, seconds) * shift

    return spoil


def hand(path):
    def spoil(poses):
        poses[:, 2, :3] += path((TIMES[:, None] - 0.5).clip(min=0))

    return spoil


def freeze(tracker, part):
    def spoil(poses):
        poses[50:, tracker, part] = poses[50, tracker, part]

    return spoil


def recentre(degrees=0, shift=(0, 0, 0)):
    def spoil(poses):
        poses[50:] = moved(poses[50:], np.radians(degrees), shift)

    return spoil


MISHAPS = {
    "lifted off": (headset((0.5, 1, (0.05, 0, 0.22))), "lifted off"),
    "put on a desk": (headset((0.5, 1.5, (0.3, 0.5, -0.8))), "headset"),
    "flies off at 10 m/s": (hand(lambda t: np.minimum(10 * t, 0.6) * (0, -0.6, 0.8)), "jumped"),
    "flies off at 2 m/s": (hand(lambda t: np.minimum(2 * t, 0.5) * (0, -0.6, 0.8)), "jumped"),
    "dropped": (hand(lambda t: np.minimum(4.9 * t**2, 0.35) * (0, 0, -1)), "dropped"),
    "position frozen": (freeze(2, slice(3)), "right hand's position is frozen"),
    "orientation frozen": (freeze(2, slice(3, 7)), "right hand's orientation is frozen"),
    "head frozen": (freeze(0, slice(7)), "head's position is frozen"),
    "recentred by 14 degrees": (recentre(14), "recentred"),
    "recentred by 5 degrees": (recentre(5), "recentred"),
    "recentred by 4 cm": (recentre(shift=(0, 0.04, 0)), "recentred"),
}


@pytest.mark.parametrize("name", ["g1", "panda"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_stops_the_arm_within_3_cm_and_is_named(name, mishap):
    spoil, reason = MISHAPS[mishap]

    def spoiled(poses, start):
        spoil(poses[start:])
        return poses

    bench = following(name, np.tile(READY, (300, 1, 1)), spoil=spoiled)
    assert bench.phases() == {"engaged"}
    tips = bench.tips(bench.run(2.9))
    assert bench.session.groups["right"].phase.value == "idle" and reason in bench.reason()
    assert np.linalg.norm(tips - tips[0], axis=1).max() < 0.03


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (moved(READY[0], shift=(0.3, 0.2, -0.8)), "desk"),
        (moved(READY[0], shift=(0.3, 0.2, -0.5)), "desk"),
        (moved(turned(READY[0], "y", 55), shift=(0.1, 0, -0.28)), "chest"),
        (turned(READY[0], "x", 170), "upside down"),
    ],
)
def test_a_press_is_refused_while_nobody_wears_the_headset(head, reason):
    bench = following("g1", np.array([[head, *READY[1:]]] * 2))
    assert bench.phases() == {"idle"} and reason in bench.reason()
    assert (bench.q == bench.robot.ready).all()


@pytest.mark.parametrize("name", ["g1", "panda"])
@pytest.mark.parametrize("other_hand", ["carried", "left on a desk"])
@pytest.mark.parametrize(("degrees", "shift"), [(0, (0.9, 0.3, 0)), (120, (0, 0, 0))])
def test_walking_off_or_turning_round_moves_the_hand_under_5_cm_or_stops_it(
    name, other_hand, degrees, shift
):
    shares = eased(0.3, 2.4)[:, 0]
    poses = np.array([moved(READY, np.radians(degrees) * s, np.multiply(shift, s)) for s in shares])
    if other_hand != "carried":
        poses[:, 1] = READY[1]
    bench = following(name, poses)
    tips = bench.tips(bench.run(2.9))
    if other_hand == "carried":
        assert bench.phases() == {"engaged"} and np.linalg.norm(tips - tips[0], axis=1).max() < 0.02
    else:
        assert "walked off, turned round" in bench.reason()


def test_a_quick_glance_and_a_brisk_reach_stop_nothing():
    poses = np.tile(READY, (300, 1, 1))
    glance = Rotation.from_euler("z", 80 * (eased(0.5, 0.35) - eased(1.2, 0.35)), degrees=True)
    poses[:, 0, 3:] = (glance * Rotation.from_quat(READY[0, 3:])).as_quat()
    poses[:, 2, :3] += (eased(0.5, 0.5) - eased(1.5, 0.6)) * (0.25, -0.1, 0.25)
    bench = following("g1", poses)
    for _ in range(290):
        bench.tick()
        assert bench.phases() == {"engaged"}


@pytest.mark.parametrize("is_editors", [True, False])
def test_posed_excuses_only_the_editors_targets_from_moving(is_editors):
    bench = Bench("g1", Thresholds(posed=True))
    bench.operator = lambda frame: [t._replace(posed=is_editors) for t in scripted_targets()[0]]
    bench.press().run(1)
    assert bench.phases() == {"engaged" if is_editors else "idle"}


def test_a_still_hand_whose_position_is_rounded_to_millimetres_is_not_frozen():
    def rounded(poses, start):
        poses[..., :3] = READY[:, :3].round(3)
        return poses

    assert following("g1", np.array([READY] * 2), spoil=rounded).phases() == {"engaged"}


@pytest.mark.parametrize("shift", [(0, 0, -0.3), (0.2, 0, 0.2)])
def test_the_editors_body_may_start_to_glide_at_full_speed(shift):
    bench = Bench("g1", Thresholds(posed=True))

    def gliding(frame):
        way = np.clip((frame - 100) / 20, 0, 1) * np.array(shift)
        return [
            t._replace(posed=True, hand=moved(t.hand, shift=way)) for t in scripted_targets()[0]
        ]

    bench.operator = gliding
    assert bench.press().run(1.5).any() and bench.phases() == {"engaged"}


@pytest.mark.parametrize("mishap", ["frozen", "stalled", "jumped"])
def test_the_editor_passes_on_the_faults_of_a_live_base(mishap):
    bench, base = Bench("g1", Thresholds(posed=True)), LiveBase()

    def edited(frame):
        is_spoilt, live = frame >= 200, scripted_targets()[frame]
        if is_spoilt and mishap == "frozen":
            live = scripted_targets()[200]
        if is_spoilt and mishap == "jumped":
            live = [t._replace(hand=moved(t.hand, shift=(0, 0, 0.05))) for t in live]
        for side, target in zip(("left", "right"), live, strict=True):
            if not (is_spoilt and mishap == "stalled"):
                base.note(side, bench.now, bench.now, target)
        stamps, reasons = base.verdict(bench.now, bench.now)
        edited.stamp = stamps[1]
        return [
            t._replace(posed=True, inhibit_reason=r) for t, r in zip(live, reasons, strict=True)
        ]

    def deliver():
        messages = bench.messages()
        for side, target in zip(("left", "right"), bench.targets, strict=True):
            bench.session.on_target(side, bench.now, edited.stamp, target)
        for kind in ("joints", "joy"):
            messages[kind](bench.session, bench.now)

    bench.operator, bench.deliver = edited, deliver
    bench.press(after=1).run(0.98)
    assert bench.phases() == {"engaged"}
    bench.run(0.1)
    assert "engaged" not in bench.phases()


def sitting_down_with_a_bow(bow):
    poses = np.array([moved(READY, shift=s * np.array((-0.25, 0, -0.45))) for s in eased(0.3, 2)])
    poses[:, 0, :3] += np.sin(np.pi * eased(0.3, 2)) * (bow, 0, -bow / 4)
    return poses


def turning_head_first():
    poses = np.array([moved(READY, np.pi / 2 * share) for (share,) in eased(0.6, 2)])
    poses[:, 0] = [moved(READY[0], np.pi / 2 * share) for (share,) in eased(0.2, 1.2)]
    return poses


def walking_with_a_nodding_head():
    poses = np.array([moved(READY, shift=(share, 0, 0)) for (share,) in eased(0.3, 2.4)])
    poses[:, 0, [0, 2]] += 0.02 * np.sin(11 * TIMES[:, None]) * eased(0, 0.5)
    poses[:, 0] = [
        turned(p, "y", 5 * np.sin(5 * t)) for p, t in zip(poses[:, 0], TIMES, strict=True)
    ]
    return poses


@pytest.mark.parametrize("name", ["g1", "panda"])
@pytest.mark.parametrize(
    "going",
    [
        partial(sitting_down_with_a_bow, 0.05),
        partial(sitting_down_with_a_bow, 0.12),
        turning_head_first,
        walking_with_a_nodding_head,
    ],
)
def test_going_elsewhere_as_people_do_with_still_arms_is_not_followed_far(name, going):
    bench = following(name, going())
    tips = bench.tips(bench.run(2.95))
    travel = np.linalg.norm(tips - tips[0], axis=1)
    if going is turning_head_first:
        assert bench.phases() == {"engaged"} and travel.max() < 0.05
    elif bench.session.groups["right"].phase.value == "engaged":
        assert (
            name == "g1" and "sitting" in repr(going) and travel[-1] < 0.03 and travel.max() < 0.13
        )
    else:
        assert "walked off, turned round, sat down" in bench.reason()
        assert travel.max() < (0.2 if name == "g1" else 0.3)
