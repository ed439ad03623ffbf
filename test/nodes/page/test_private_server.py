"""The viewer's server answers its own page, and no other site's."""

import http.client
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest
import viser
from browser import CHROMIUM, FLAGS, needs_chromium
from playwright.sync_api import sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from humanik_ros import HumanikError
from humanik_ros.nodes.page.private_server import PrivateServer


@pytest.fixture(scope="module")
def server():
    server = PrivateServer(port=0)
    yield server
    server.stop()


def page_status(port, host, origin=None):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/", headers={"Host": host} | ({"Origin": origin} if origin else {}))
    return connection.getresponse().status


def websocket(port, host="localhost", origin=None):
    """A connection to our `port`, which names `host` as a browser would."""
    return connect(
        f"ws://{host}",
        sock=socket.create_connection(("127.0.0.1", port)),
        origin=origin,
        subprotocols=[f"viser-v{viser.__version__}"],
        max_size=None,
    )


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:9000", "LocalHost", "[::1]:8080"])
def test_its_own_page_is_served_on_any_forwarded_port(server, host):
    assert page_status(server.get_port(), host) == 200
    for origin in (f"http://{host}", None):
        with websocket(server.get_port(), host, origin) as connection:
            assert connection.recv(10)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("localhost:8080", "http://other.example"),
        ("localhost:8080", "http://localhost:3000"),
        ("localhost:8080", "http://localhost:8080.other.example"),
        ("localhost:8080", "null"),
        ("rebound.example:8080", "http://rebound.example:8080"),
        ("127.0.0.1.rebound.example:8080", None),
        ("localhost.rebound.example", None),
    ],
)
def test_foreign_origins_and_hosts_are_refused(server, host, origin):
    assert page_status(server.get_port(), host, origin) == 403
    with pytest.raises(InvalidStatus, match="403"):
        websocket(server.get_port(), host, origin)


def test_a_server_for_other_machines_also_answers_to_this_ones_name(server, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Lab")
    public = PrivateServer("0.0.0.0", 0)
    hosts = "lab:8080", "lab.local:8080", "192.0.2.1:8080", "rebound.example:8080"
    statuses = [page_status(public.get_port(), host) for host in hosts]
    public.stop()
    assert statuses == [200, 200, 200, 403]
    assert page_status(server.get_port(), f"{socket.gethostname()}.local") == 403


def test_an_address_of_another_machine_is_an_error_and_no_hang():
    with pytest.raises(HumanikError, match=r"cannot serve on the host '192\.0\.2\.77'"):
        PrivateServer("192.0.2.77")


def test_a_client_cannot_open_the_share_tunnel(server, monkeypatch):
    tunnels, arrived = [], threading.Event()
    monkeypatch.setattr(viser._viser, "ViserTunnel", lambda *place: tunnels.append(place))
    server._websock_server.register_handler(
        viser._messages.ShareUrlRequest, lambda *_: arrived.set()
    )
    with websocket(server.get_port()) as connection:
        connection.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
        assert arrived.wait(10)
    time.sleep(0.3)
    assert not tunnels


@needs_chromium
def test_another_sites_page_can_neither_connect_nor_frame_nor_redirect_ours(server):
    ours, asked = f"127.0.0.1:{server.get_port()}", []

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'<!doctype html><iframe src="http://{ours}"></iframe>'.encode())

    site = HTTPServer(("127.0.0.1", 0), OtherSite)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    theirs = f"127.0.0.1:{site.server_port}"
    opens = f"""() => new Promise(done => {{
        const socket = new WebSocket("ws://{ours}", "viser-v{viser.__version__}");
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    }})"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        page.goto(f"http://{theirs}")
        assert not page.evaluate(opens)
        assert ours not in page.frames[1].url
        page.goto(f"http://{ours}/?websocket=ws://{theirs}/scene")
        assert page.url.rstrip("?") == f"http://{ours}/" and page.evaluate(opens)
        page.evaluate(f"fetch('http://{theirs}/font').catch(() => null)")
    site.shutdown()
    assert not {"/scene", "/font"} & set(asked)
