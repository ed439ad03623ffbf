"""A link that stalls is not a device that has lost tracking."""

import numpy as np
import pytest
from people import SKELETON

from humanik_ros import BodyTracker
from humanik_ros.devices.frame import Tracking
from humanik_ros.devices.synchronizer import Synchronizer
from humanik_ros.motion.scripted import scripted_poses
from humanik_ros.nodes.runtime.parameters import TrackerParameters

NAMES = ["head", "left", "right"]
TIMEOUT = TrackerParameters().pose_timeout
STAMPS = {
    "at the source": lambda sent, arrived: 1000 + sent,
    "on arrival": lambda sent, arrived: 1000 + arrived,
    "never": lambda sent, arrived: 0.0,
}


def arrivals(rate, stalled, keeps_backlog, seconds=0.5):
    """Each message's arrival, topic and time of sending. `stalled` topics stall at t = 1."""
    jitter, messages = np.random.default_rng(0), []
    for topic in range(3):
        arrived = 0.0
        for sent in np.arange(0, 2.5, 1 / rate):
            due = sent + jitter.uniform(0, 0.8 / rate)
            if topic in stalled and 1 <= due < 1 + seconds:
                if not keeps_backlog:
                    continue
                due = 1 + seconds
            arrived = max(due, arrived + 1e-4)
            messages.append((arrived, topic, sent))
    return sorted(messages)


def gathered(messages, stamp=STAMPS["at the source"], timeout=TIMEOUT):
    """Each set, with its time of arrival. The operator moves at three times the usual speed."""
    gatherer = Synchronizer(NAMES, timeout)
    for arrived, topic, sent in messages:
        pose = scripted_poses(np.array([3 + 3 * sent]))[0, topic]
        if found := gatherer.add(topic, arrived, stamp(sent, arrived), pose):
            yield arrived, found


@pytest.mark.parametrize("stamps", STAMPS)
@pytest.mark.parametrize("keeps_backlog", [False, True])
@pytest.mark.parametrize("stalled", [(0, 1, 2), (0,), (2,)])
@pytest.mark.parametrize("rate", [20, 90])
def test_no_pose_is_estimated_through_half_a_seconds_stall(rate, stalled, keeps_backlog, stamps):
    tracker = BodyTracker(SKELETON)
    sets = [found for _, found in gathered(arrivals(rate, stalled, keeps_backlog), STAMPS[stamps])]
    assert len(sets) > 1.5 * rate and not any(found.restarted for found in sets)
    assert not any(tracker.step(*found.frame.arguments(0)).estimated.any() for found in sets)


@pytest.mark.parametrize("topic", range(3))
def test_a_silent_topic_repeats_until_it_is_lost_and_delays_no_other(topic):
    messages = arrivals(90, (topic,), False, seconds=2)
    sets = [*gathered(messages)]
    held = [found for arrived, found in sets if 1.13 < arrived < 0.97 + TIMEOUT]
    assert len({(*found.frame.poses[0][topic], found.stamps[topic]) for found in held}) == 1
    assert all(
        found.frame.tracking[0, topic] == Tracking.GUESSED and found.frame.poses[0][topic].any()
        for found in held
    )
    assert sets[-1][1].frame.tracking[0, topic] == Tracking.LOST
    assert [at for at, _ in sets] == [at for at, _ in gathered(messages, timeout=0.12)]


def test_a_further_tracker_that_is_late_is_left_to_the_body_tracker():
    gatherer, seen = Synchronizer([*NAMES, "elbow"], TIMEOUT), []
    for frame in range(60):
        now = 1 + frame / 90
        found = [gatherer.add(topic, now, now, np.ones(7)) for topic in range(3)][-1]
        seen.append(found.frame.poses[0][3].any())
        if frame < 30:
            gatherer.add(3, now + 0.001, now, np.ones(7))
    assert all(seen[1:31]) and not any(seen[35:])
