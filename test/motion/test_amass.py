import numpy as np
import pytest
from people import HEIGHT, Y_UP, J, bvh_text, scripted_motion
from recordings import amass_arrays
from scipy.spatial.transform import Rotation

from humanik_ros import HumanikError, read_motion
from humanik_ros.motion import amass
from humanik_ros.motion.reading import read_folder
from humanik_ros.motion.resampling import grounded


@pytest.fixture
def read(tmp_path):
    def read(**arrays):
        np.savez(tmp_path / "clip.npz", **{k: v for k, v in arrays.items() if v is not None})
        return read_motion(tmp_path / "clip.npz")

    return read


def turned_y_up(arrays):
    poses = arrays["poses"].copy()
    poses[:, :3] = (Rotation.from_matrix(Y_UP) * Rotation.from_rotvec(poses[:, :3])).as_rotvec()
    return {"poses": poses, "trans": arrays["trans"] @ Y_UP.T}


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: {},
        lambda arrays: {"mocap_framerate": None, "mocap_frame_rate": 60.0, "markers": np.array({})},
        lambda arrays: {"poses": np.asfortranarray(arrays["poses"][:, :72], ">f4")},
        lambda arrays: {"poses": arrays["poses"].reshape(-1, 52, 3)},
        turned_y_up,
    ],
)
def test_any_layout_gives_the_rotations_on_an_adult_of_the_right_size(read, change, monkeypatch):
    monkeypatch.setattr(amass, "_PIECE", 700)
    truth = grounded(scripted_motion())
    arrays = amass_arrays(truth)
    found = read(**arrays | change(arrays))
    np.testing.assert_allclose(found.times, truth.times, atol=1e-9)
    assert np.abs(found.rotations - truth.rotations).max() < 1e-5
    assert np.abs(found.positions - truth.positions).max() < 0.02
    assert found.skeleton.height == pytest.approx(HEIGHT, abs=0.02)


def test_smpls_own_conventions_hold(read):
    poses = np.zeros((5, 156))
    poses[:, 0] = np.pi / 2  # Stands y up on z, facing -y with the left hand along +x.
    poses[:, 3 * J["left_shoulder"] + 2] = -np.pi / 2  # Lowers the left arm.
    poses[:, 3 * J["right_elbow"] + 1] = np.pi / 2  # Points the right forearm forward.
    body = read(poses=poses, trans=np.tile([1, 2, 0.98], (5, 1)), mocap_framerate=120).positions[0]
    for start, end, direction in (
        ("left_shoulder", "left_wrist", (0, 0, -1)),
        ("right_shoulder", "right_elbow", (-1, 0, 0)),
        ("right_elbow", "right_wrist", (0, -1, 0)),
    ):
        bone = body[J[end]] - body[J[start]]
        np.testing.assert_allclose(bone / np.linalg.norm(bone), direction, atol=1e-9)
    np.testing.assert_allclose(body[0], [1, 2, 0.98])
    assert body[J["left_foot"], 2] == pytest.approx(0.02)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: {"poses": np.array([Trap()])}, "pickled objects are never loaded"),
        (lambda a: {"mocap_framerate": None}, "has mocap_framerate; this has poses, trans"),
        (lambda a: {"mocap_framerate": 0}, "1 to 10,000"),
        (lambda a: {"trans": a["trans"][1:]}, r"not \(1800, 156\) and \(1799, 3\)"),
        (lambda a: {"trans": a["trans"] * 100}, "metres"),
        (lambda a: {"trans": a["trans"] * np.nan}, "trans has a NaN"),
        (lambda a: {"poses": np.degrees(a["poses"])}, "degrees"),
    ],
)
def test_a_bad_file_names_its_fault(read, change, message):
    arrays = amass_arrays(scripted_motion())
    with pytest.raises(HumanikError, match=f"clip.npz: .*{message}"):
        read(**arrays | change(arrays))


def test_a_folder_gives_both_formats_passes_over_shapes_and_names_a_cut_file(tmp_path):
    (tmp_path / "s1").mkdir()
    (tmp_path / "a.BVH").write_text(bvh_text(scripted_motion()))
    np.savez_compressed(tmp_path / "s1/walk_poses.npz", **amass_arrays(scripted_motion()))
    np.savez(tmp_path / "s1/shape.npz", betas=np.zeros(16), gender="female")
    assert [*map(len, read_folder(tmp_path, "Reading"))] == [1800, 1800]
    (tmp_path / "cut.npz").write_bytes((tmp_path / "s1/walk_poses.npz").read_bytes()[:-99])
    with pytest.raises(HumanikError, match=r"cut\.npz: this is not a whole"):
        list(read_folder(tmp_path, "Reading"))
