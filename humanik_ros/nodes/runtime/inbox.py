"""Where a node's messages wait until it has time for them.

rclpy's EventsExecutor queues an event for every message, whatever the subscription's depth. If a
topic came faster than its callback can run, that queue would grow without end, and every timer and
the deadman would wait behind it. So an event only puts the message's bytes here, and one task,
which takes its turn in that queue, reads whatever has not been pushed out by then.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile


class Inbox:
    """A bounded queue for each subscription. They are read in the order of subscribing."""

    def __init__(self, node: Node) -> None:
        self._node, self._is_scheduled = node, False
        self._topics: list[tuple[deque[bytes], Callable[[bytes], None]]] = []

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[bytes], None], qos: QoSProfile
    ) -> Any:
        """Subscribe `callback` to the bytes of each message. At most `qos.depth` of them wait."""
        waiting: deque[bytes] = deque(maxlen=qos.depth or None)
        self._topics.append((waiting, callback))
        return self._node.create_subscription(
            kind, topic, partial(self._put, waiting), qos, raw=True
        )

    def read(self) -> None:
        """Hand every waiting message to its callback."""
        failure = None
        for waiting, callback in self._topics:
            while waiting:
                try:
                    callback(waiting.popleft())
                except Exception as error:
                    # The brake that follows needs the other topics, however often this one fails.
                    failure = failure or error
        if failure:
            raise failure

    def _put(self, waiting: deque[bytes], data: bytes) -> None:
        waiting.append(data)
        if not self._is_scheduled:
            self._is_scheduled = True
            self._node.executor.create_task(self._take_turn)

    def _take_turn(self) -> None:
        self._is_scheduled = False
        self.read()
