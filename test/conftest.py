import os
import tarfile
from pathlib import Path

# Before numpy or torch start their thread pools, which would starve the nodes under test.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests over DDS mostly wait, so `make test` runs them in a row beside all the others."""
    for item in items:
        if {"network", "rig"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("real time"))


def pytest_runtest_setup(item):
    """The others give way, since a guard stops its robot when it is kept waiting."""
    if "PYTEST_XDIST_WORKER" in os.environ and not item.get_closest_marker("xdist_group"):
        os.setpriority(os.PRIO_PROCESS, 0, 19)


@pytest.fixture(scope="session")
def mocap():
    """The folder with corpus.tar.xz, formats/ and vr/."""
    folder = Path(os.environ.get("HUMANIK_MOCAP", "missing"))
    if not (folder / "corpus.tar.xz").is_file():
        pytest.skip("set HUMANIK_MOCAP to the folder of real motion")
    return folder


@pytest.fixture(scope="session")
def corpus(mocap, tmp_path_factory):
    """A folder with test/, test_accad/, and the ACCAD men's walks in train/."""
    folder = tmp_path_factory.mktemp("corpus")
    with tarfile.open(mocap / "corpus.tar.xz") as archive:
        for member in archive:
            name = member.name.removeprefix("./")
            if member.isfile() and (name.startswith("test") or "_B3_Walk" in name):
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(archive.extractfile(member).read())
    return folder
