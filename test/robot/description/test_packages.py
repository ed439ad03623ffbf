import pytest

from humanik_ros import HumanikError
from humanik_ros.robot.description.urdf import resolve

MESH = "package://stick/meshes/base.stl"


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    for variable in ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"):
        monkeypatch.delenv(variable, raising=False)


def package(folder, name="stick"):
    (folder / "meshes").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package><name> {name} </name></package>")
    (folder / "meshes/base.stl").touch()
    return folder / "meshes/base.stl"


def test_a_package_around_or_beside_the_urdf_is_known_by_its_manifest(tmp_path):
    mesh = package(tmp_path / "stick-main")
    package(tmp_path / "cell-main", "cell")
    assert resolve(MESH, tmp_path / "stick-main/urdf") == mesh
    assert resolve(MESH, tmp_path / "cell-main/urdf") == mesh


def test_ros_package_path_is_crawled_past_ignored_and_broken_packages(tmp_path, monkeypatch):
    package(tmp_path / "a/old")
    (tmp_path / "a/CATKIN_IGNORE").touch()
    package(tmp_path / "b", "<")
    mesh = package(tmp_path / "src/vendor/stick-main")
    monkeypatch.setenv("ROS_PACKAGE_PATH", f"{tmp_path}/missing::{tmp_path}")
    assert resolve(MESH, None) == mesh


def test_an_installed_package_comes_first(tmp_path, monkeypatch):
    package(tmp_path / "stick")
    mesh = package(tmp_path / "install/share/stick")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert resolve(MESH, tmp_path / "stick/urdf") == mesh


def test_a_missing_package_says_where_to_put_it(tmp_path):
    package(tmp_path / "other", "other")
    with pytest.raises(HumanikError, match=r"has stick, or add its folder to ROS_PACKAGE_PATH"):
        resolve(MESH, tmp_path / "other/urdf")
