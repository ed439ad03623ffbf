import numpy as np
from people import script, solve

from humanik_ros.body.targets import arm_targets, motion_targets

TIMES, POSES = script(2, start=3.0)
POSES[30:40, 0] = POSES[60:70, 2] = 0


def test_measured_poses_are_passed_on_bit_for_bit_and_lost_ones_are_the_bodys():
    motion = solve(TIMES, POSES)
    for body, poses in zip(motion, POSES, strict=True):
        both = zip(arm_targets(body, poses), arm_targets(body), strict=True)
        for hand, (target, own) in enumerate(both, start=1):
            assert (target.head == (own.head if body.estimated[0] else poses[0])).all()
            assert (target.hand == (own.hand if body.estimated[hand] else poses[hand])).all()
            assert target.measured is not bool(body.estimated[[0, hand]].any())


def test_a_motions_targets_are_those_of_its_bodies():
    motion = solve(TIMES, POSES)
    for body, poses, found in zip(motion, POSES, motion_targets(motion, POSES), strict=True):
        for target, expected in zip(found, arm_targets(body, poses), strict=True):
            assert [*map(type, target)] == [*map(type, expected)]
            numbers = np.hstack(target[:-1]), np.hstack(expected[:-1])
            np.testing.assert_allclose(*numbers, atol=1e-12, rtol=0)
