import numpy as np
import pytest
from physics import Meshes
from robots import robot
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError
from humanik_ros.robot.collision.distance import Obstacles, contacts


def test_gaps_between_random_hulls_agree_with_least_squares():
    random = np.random.default_rng(0)
    for _ in range(200):
        clouds = random.normal(size=(2, 12, 3)) * random.uniform(0.01, 0.1, (2, 1, 3))
        frames = np.tile(np.eye(4), (2, 1, 1))
        frames[:, :3, :3], frames[:, :3, 3] = (
            Rotation.random(2, random).as_matrix(),
            random.normal(0, 0.15, (2, 3)),
        )
        parts = np.array(
            [[0, 0, 0, 0, 0, 0, 1.0, 0, body, 12 * body, 12 * body + 12] for body in range(2)]
        )
        obstacles = Obstacles(
            parts, clouds.reshape(-1, 3), np.array([[0, 1]]), np.array([[0.0, 0, 1, 0]])
        )
        first, second = clouds @ frames[:, :3, :3].swapaxes(1, 2) + frames[:, None, :3, 3]
        differences = (first[:, None] - second).reshape(-1, 3).T
        true = nnls(np.vstack([differences, np.full(144, 1e3)]), [0, 0, 0, 1e3])[1]
        gap = contacts(obstacles, frames, 9.0)[0, 1]
        assert gap == pytest.approx(true, abs=1e-4) if true > 1e-6 else gap <= 1e-6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("like: panda\ntable: {point: [0, 0, 0.5]}", "panda_.* touches the table"),
        ("like: g1\narms: {left: {ready: [0, 0, -1.5, 0, 0, 0, 0]}}", "touches torso_link"),
    ],
)
def test_a_ready_posture_in_contact_is_refused_not_excused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(HumanikError, match=message):
        _ = robot(str(tmp_path / "mine.yaml")).obstacles


@pytest.mark.parametrize("name", ["g1", "panda", "xarm7"])
def test_every_contact_that_mujoco_finds_is_seen_and_none_5_mm_early(name):
    model, random = robot(name), np.random.default_rng(0)
    meshes, group, obstacles = (
        Meshes(model),
        model.groups["right"],
        model.obstacles["right"].afresh(),
    )
    touches, least = [], []
    for _ in range(400):
        q = model.ready.copy()
        q[group.joints] = random.uniform(*group.limits)
        found = contacts(obstacles, model.frames(q), 0.01)
        touches.append(bool(meshes.touching(q)))
        least.append(found[obstacles.pairs[found[:, 0].astype(int), 1] >= 0, 1].min(initial=0.01))
    touches, least = np.array(touches), np.array(least)
    assert touches.any() and least[touches].max() < 0
    assert least[~touches].min() > -0.005
