"""A viser server that other web sites cannot use. It knows nothing of ROS."""

import ipaddress
import re
import socket
from collections.abc import Callable, Collection
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from humanik_ros.errors import HumanikError

_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]+)?")
_CONTENT_POLICY = (
    "default-src 'self' ws://{host} data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'"
)
"""The page loads nothing from elsewhere, and no other page may frame it to steal a drag."""


class PrivateServer(viser.ViserServer):
    """Serves on `host`, at the first free port from `port`. It refuses foreign origins and hosts.

    A program that is not a browser sends no Origin, and is let in: this is not a password.
    """

    def __init__(self, host: str = "127.0.0.1", port: int = 8080) -> None:
        names, is_ready = _own_names(host), False

        def guarded_serve(
            *arguments: Any, process_request: Callable[..., Response | None], **options: Any
        ) -> serve:
            def answer(connection: ServerConnection, request: Request) -> Response | None:
                if reason := _refusal(request, names):
                    return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
                if not is_ready:
                    # An old tab reconnects at once, and would race with viser's constructor.
                    return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Starting.\n")
                if "?" in request.path:
                    # A link's query can make viser's page load, and run, another site's scene.
                    redirect = connection.respond(HTTPStatus.SEE_OTHER, "")
                    redirect.headers["Location"] = "/"
                    return redirect
                if response := process_request(connection, request):
                    policy = _CONTENT_POLICY.format(host=request.headers["Host"])
                    response.headers["Content-Security-Policy"] = policy
                return response

            return serve(*arguments, process_request=answer, **options)

        # viser has no hook for requests. Its constructor returns once it has called `serve`.
        with patch("websockets.asyncio.server.serve", side_effect=guarded_serve) as patched:
            super().__init__(host, port, "humanik", verbose=False)
        if not patched.called:
            self.stop()
            raise HumanikError(f"viser {viser.__version__} cannot be guarded; install viser 1.1")
        is_ready = True

    def request_share_url(self, verbose: bool = True) -> None:
        """Open no tunnel. Any client can ask viser for one, even with the button hidden."""


def _refusal(request: Request, names: Collection[str]) -> str:
    """Why a server known by `names` must refuse `request`, or "" if it need not.

    Any port will do, as ssh may forward another. So will any IP address, as DNS rebinding needs
    a name.
    """
    host = ", ".join(request.headers.get_all("Host")).lower()
    match = _HOST_HEADER.fullmatch(host)
    name = match[1] or match[2] if match else ""
    if not (name in names or _is_address(name)):
        return "Unknown host. Open this page by its IP address, or name it in the parameter host."
    own_origins = f"http://{host}", f"https://{host}"
    if any(origin.lower() not in own_origins for origin in request.headers.get_all("Origin")):
        return "Pages of other origins may not use this server."
    return ""


def _own_names(host: str) -> set[str]:
    try:
        family, *_, address = socket.getaddrinfo(host or "0.0.0.0", 0, type=socket.SOCK_STREAM)[0]
        # viser would take a bad address for busy ports, and then wait forever.
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        raise HumanikError(f"cannot serve on the host {host!r}: {error}") from None
    names = {"localhost", host.lower() or "localhost"}
    if not ipaddress.ip_address(address[0]).is_loopback:
        machine = socket.gethostname().lower()
        names |= {machine, f"{machine.partition('.')[0]}.local"}
    return names


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
