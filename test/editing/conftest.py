import pytest

from humanik_ros import PoseEditor


@pytest.fixture(scope="session")
def editor():
    return PoseEditor()
