import pytest

pytest.importorskip("rclpy", reason="the nodes need ROS 2; run `make test`")

from network import Network


@pytest.fixture
def network():
    with Network() as network:
        yield network
