import io

import numpy as np
import pytest
import yourdfpy
from people import SKELETON, J, scripted_motion

from humanik_ros import ANGLE_NAMES, JOINT_NAMES, HumanikError, Motion, Skeleton
from humanik_ros.body.skeleton.urdf import human_urdf


def test_size_follows_height_and_arm_span():
    short, long = (Skeleton.from_height(1.8, arm_span=span) for span in (1.7, 1.87))
    assert short.height == pytest.approx(1.8)
    np.testing.assert_allclose(long.limb_lengths / short.limb_lengths, [1.1, 1.1, 1, 1])
    rest = long.rest_positions
    assert rest[J["left_foot"], 2] == pytest.approx(0.02)
    np.testing.assert_allclose(rest[J["right_wrist"]], rest[J["left_wrist"]] * [1, -1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((175,), r"height must be in metres.*1\.75"), ((1.75, 70), "arm span"), ((np.nan,), "height")],
)
def test_a_size_in_other_units_is_refused(arguments, message):
    with pytest.raises(HumanikError, match=message):
        Skeleton.from_height(*arguments)


def test_a_crooked_limb_is_refused():
    offsets = SKELETON.offsets.copy()
    offsets[J["left_knee"], 0] = 0.1
    with pytest.raises(HumanikError, match="left_knee"):
        Skeleton(offsets)


def test_the_urdf_reproduces_the_body_in_another_library():
    urdf = yourdfpy.URDF.load(io.StringIO(human_urdf(SKELETON)), load_meshes=False)
    assert urdf.actuated_joint_names == list(ANGLE_NAMES)
    for frame in range(0, 1800, 150):
        body = scripted_motion()[frame]
        urdf.update_cfg(body.joint_angles)
        links = np.array([urdf.get_transform(f"human/{name}") for name in JOINT_NAMES])
        pelvis = body.rotations[0]
        np.testing.assert_allclose(
            links[:, :3, 3] @ pelvis.T + body.positions[0], body.positions, atol=1e-9
        )
        np.testing.assert_allclose(pelvis @ links[:, :3, :3], body.rotations, atol=1e-9)


def test_a_captured_motion_gives_back_its_angles_and_swivels():
    solved = scripted_motion()
    captured = Motion(SKELETON, solved.times, solved.positions, solved.rotations)
    np.testing.assert_allclose(captured.joint_angles, solved.joint_angles, atol=5e-3)
    np.testing.assert_allclose(captured.swivels, solved.swivels, atol=5e-3)
