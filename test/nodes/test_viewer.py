"""The viewer node, with several tabs open."""

import re
import sys
from contextlib import ExitStack

import msgspec
import viser
from websockets.sync.client import connect

CAMERA = {
    "type": "ViewerCameraMessage",
    "wxyz": [1, 0, 0, 0],
    "position": [3, 0, 1],
    "look_at": [0, 0, 1],
    "up_direction": [0, 0, 1],
    "fov": 1,
    "near": 0.1,
    "far": 100,
    "image_height": 500,
    "image_width": 1000,
}


def test_tabs_come_and_go_without_a_race_with_the_servers_thread(network, monkeypatch):
    # In this mode, asyncio raises at every call from the wrong thread, and not only by bad luck.
    monkeypatch.setenv("PYTHONASYNCIODEBUG", "1")
    options = "--edit", "--domain", str(network.domain)
    demo = network.run(sys.executable, "-m", "humanik_ros.cli.main", "demo", *options)
    demo.wait_for_log("Open http")
    demo.wait_for_log("engaged")
    address = re.search(r"Open http(\S+)", demo.log)[1]
    for _ in range(3):
        with ExitStack() as stack:
            tabs = []
            for _ in range(3):
                tab = connect(
                    f"ws{address}",
                    subprotocols=[f"viser-v{viser.__version__}"],
                    max_size=None,
                    max_queue=None,
                )
                tabs.append(stack.enter_context(tab))
                tab.send(msgspec.msgpack.encode(CAMERA))
                assert all(tab.recv(30) for tab in tabs for _ in range(3))
    assert demo.stop() == 0 and "Traceback" not in demo.log
