"""The G1 under arm_sdk, with MuJoCo's physics and a 0.7 kg hand."""

import mujoco
import numpy as np
import pytest
from people import moved
from physics import Meshes, mujoco_spec
from robots import PERIOD, alive, robot, scripted_targets
from soft_g1 import SoftBench

from humanik_ros.robot.description.dynamics import body_inertias, inverse_dynamics

RAISED = [t._replace(hand=moved(t.hand, shift=(0.15, 0, 0.35))) for t in scripted_targets()[0]]


def travel(bench, path, side):
    tips = bench.tips(path, side)
    return np.linalg.norm(tips - tips[0], axis=1).max()


def raised(**options):
    bench = SoftBench(**options)
    bench.hold(RAISED)
    bench.press().run(6)
    bench.deadman = False
    bench.run(0.5)
    assert bench.tip("left")[0][2] > bench.tip("left", bench.robot.ready)[0][2] + 0.15
    return bench


def test_the_torques_are_mujocos():
    description, random = robot("g1").description, np.random.default_rng(0)
    model = mujoco_spec(description).compile()
    model.dof_armature[:] = model.dof_damping[:] = 0
    data, slots = mujoco.MjData(model), [model.joint(n).dofadr[0] for n in description.joint_names]
    for motion in random.normal(0, [[0.7], [2], [10]], (10, 3, len(slots))):
        data.qpos[slots], data.qvel[slots] = motion[:2]
        mujoco.mj_forward(model, data)
        data.qacc[slots], expected = motion[2], np.empty(model.nv)
        mujoco.mj_rne(model, data, 1, expected)
        frames = description.frames(motion[0], description.root)
        found = inverse_dynamics(description.parents, frames, motion, body_inertias(description))
        np.testing.assert_allclose(found, expected[slots], rtol=0.02, atol=0.15)


@pytest.mark.parametrize("reports_efforts", [True, False])
def test_a_loaded_hand_holds_within_a_centimetre(reports_efforts):
    bench = raised(reports_efforts=reports_efforts)
    for side in bench.robot.arms:
        assert travel(bench, [bench.told, bench.q], side) < 0.005


@pytest.mark.parametrize("name", ["g1", "g1_23"])
def test_it_follows_the_script_and_crosses_its_arms_without_touching_itself(name):
    bench, meshes, errors = SoftBench(name), Meshes(robot(name)), []
    script = bench.operator

    def crossing(frame):
        share = np.sin(np.pi * max(frame - 1200, 0) / 500) ** 2
        return [
            alive(
                t._replace(hand=moved(t.hand, shift=(-0.12 * share, -0.4 * share * side, 0))), frame
            )
            for t, side in zip(script(min(frame, 1200)), (1, -1), strict=True)
        ]

    bench.operator = crossing
    bench.press()
    for tick in range(1700):
        bench.tick()
        if not tick % 3:
            errors.append(travel(bench, [bench.told, bench.q], "right"))
            assert not meshes.touching(bench.q)
    assert bench.phases() == {"engaged"} and np.percentile(errors, 95) < 0.01


def test_after_a_reboot_an_idle_arm_stays_where_the_robot_has_put_it():
    bench = raised()
    bench.g1.reboot()
    bench.run(1)
    bench.only = "right"
    path = np.vstack([bench.q.copy(), bench.press().run(3)])
    assert travel(bench, path, "left") < 0.01 < 0.1 < travel(bench, path, "right")


def test_a_restarted_retargeter_drops_no_arm():
    bench = raised()
    bench.restart()
    path = np.vstack([bench.q.copy(), bench.press().run(3)])
    assert (
        bench.phases() == {"engaged"}
        and max(travel(bench, path, s) for s in ("left", "right")) < 0.01
    )


@pytest.mark.parametrize("restarts", [False, True])
def test_the_arms_are_handed_back_gently_and_can_be_taken_again(restarts):
    bench = raised()
    if restarts:
        bench.restart()
    assert travel(bench, bench.run(2), "left") < 0.002
    bench.impedance.hand_back()
    path = bench.run(6)
    assert np.linalg.norm(np.diff(bench.tips(path), axis=0), axis=1).max() / PERIOD < 0.15
    np.testing.assert_allclose(path[-1], bench.robot.ready, atol=0.02)
    assert bench.g1.commands.weight == 0 and not bench.impedance.is_handing_back
    bench.only = "right"
    assert travel(bench, np.vstack([bench.q.copy(), bench.press().run(2)]), "left") < 0.01


@pytest.mark.parametrize("reboots", [False, True])
def test_a_hand_back_waits_out_a_gap_in_the_robots_state_and_then_ends(reboots):
    bench = raised()
    bench.impedance.hand_back()
    bench.run(2)
    bench.silent = {"joints"}
    bench.run(0.5)
    if reboots:
        bench.g1.reboot()
    bench.run(1)
    bench.silent = set()
    speeds = np.linalg.norm(np.diff(bench.tips(bench.run(4)), axis=0), axis=1) / PERIOD
    assert speeds.max() < 0.15 and bench.g1.commands.weight == 0 and bench.impedance.is_handed_back
