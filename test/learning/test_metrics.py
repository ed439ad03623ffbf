import json
import subprocess
import sys

import numpy as np
import pytest
from people import SKELETON, J, scripted_motion
from scipy.spatial.transform import Rotation

from humanik_ros import Motion
from humanik_ros.learning.metrics import clip_scores, swivel_errors


def shifted(motion, shift):
    return Motion(SKELETON, motion.times, motion.positions + shift, motion.rotations, motion.solved)


def test_figures_of_known_errors():
    truth = scripted_motion()
    sunk = clip_scores(shifted(truth, np.array([0, 0.06, -0.08])), truth)
    assert sunk["mpjpe_cm"] == pytest.approx(10) and sunk["hand_mm"] == pytest.approx(100)
    assert sunk["penetration_pct"] == 100 and sunk["exact_pct"] == 0

    still = Motion(SKELETON, truth.times, truth.positions * 0, truth.rotations, truth.solved)
    times = truth.times[:, None, None]
    assert clip_scores(shifted(still, times**3 * [50, 0, 0]), still)["jitter"] == pytest.approx(3)
    sliding = clip_scores(shifted(still, times * [0.3, 0, 0.4]), still)
    assert sliding["skate_cm_s"] == pytest.approx(30) and sliding["mpjve_cm_s"] == pytest.approx(50)


def test_the_swivel_error_is_the_turn_about_the_arms_axis():
    truth = scripted_motion().positions[:1]
    estimate = truth.copy()
    shoulder, elbow, wrist = truth[0, [J["left_shoulder"], J["left_elbow"], J["left_wrist"]]]
    turn = Rotation.from_rotvec(
        20 * (wrist - shoulder) / np.linalg.norm(wrist - shoulder), degrees=True
    )
    estimate[0, J["left_elbow"]] = shoulder + turn.apply(elbow - shoulder)
    np.testing.assert_allclose(swivel_errors(estimate, truth), [20, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("split", "ceilings"),
    [
        ("test", {"mpjpe_cm": 6.0, "elbow_cm": 4.2, "swivel_deg": 11.8, "skate_cm_s": 11.2}),
        ("test_accad", {"mpjpe_cm": 6.5, "swivel_deg": 14}),
    ],
)
def test_the_shipped_weights_on_held_out_people(corpus, split, ceilings):
    command = [sys.executable, "-m", "humanik_ros.cli.main", "evaluate", corpus / split, "--json"]
    figures = json.loads(subprocess.check_output(command))
    assert figures["exact_pct"] >= 99 and figures["hand_mm"] < 0.5 and figures["head_mm"] < 1e-6
    assert figures["penetration_pct"] == figures["limit_violation_pct"] == 0
    assert {key: figures[key] for key, most in ceilings.items() if figures[key] > most} == {}
