"""Running a node's callbacks on viser's thread.

viser sets an asyncio.Event from whichever thread changes the page. From any thread but its own,
that races with the tasks that serve the open tabs.
"""

import asyncio
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import viser
from rclpy.qos import QoSProfile

from humanik_ros.errors import HumanikError
from humanik_ros.nodes.runtime.base import NEWEST, BaseNode


class PageThread:
    """Hands callbacks to the server's event loop. One that raises is logged, and ends nothing."""

    def __init__(self, node: BaseNode, server: viser.ViserServer) -> None:
        self._node, self._loop = node, server.get_event_loop()

    def call(self, function: Callable[[], None]) -> None:
        """Run `function` and wait for it. Its exception is raised here."""

        async def called() -> None:
            function()

        asyncio.run_coroutine_threadsafe(called(), self._loop).result()

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile = NEWEST
    ) -> None:
        """Subscribe `callback` to `topic`."""
        self._node.listen(kind, topic, lambda message: self._post(callback, message), qos)

    def repeat(self, period: float, callback: Callable[[], None]) -> None:
        """Run `callback` every `period` seconds. A slow call delays the next, so none pile up."""

        def tick() -> None:
            self._loop.call_later(period, tick)
            self._guarded(callback)

        self._post(tick)

    def _post(self, callback: Callable[..., None], *arguments: Any) -> None:
        # The loop is closed once the server has ended.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._guarded, callback, *arguments)

    def _guarded(self, callback: Callable[..., None], *arguments: Any) -> None:
        try:
            callback(*arguments)
        except HumanikError as error:
            self._node.warn(f"Dropped a message: {error}", key=str(error)[:24])
        except Exception as error:
            self._node.warn(f"Could not draw: {traceback.format_exc()}", key=type(error).__name__)
