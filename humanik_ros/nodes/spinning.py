"""Waiting for messages and timers, at a fraction of the cost of rclpy's own executor.

That one rebuilds a wait set of every service and event for each callback, which takes longer than
solving a body. The calls here are those that it makes itself, from Humble on.
"""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.timer import Timer

_CHORES_PERIOD = 0.05
_LULL = 0.001
"""Seconds without a message that mean the end of a burst, which chores must not hold up."""
_MOST_CHORES = 20


class Spinner:
    """Runs the `nodes`' subscriptions and timers at once, and their services and actions soon."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes, self._chores = nodes, _Chores()
        self._sizes, self._chores_due = (0, 0), 0.0
        for node in nodes:
            self._chores.add_node(node)

    def spin_once(self) -> None:
        """Wait a moment at most. Then run all that is ready, messages before timers."""
        subscriptions = [entry for node in self._nodes for entry in node.subscriptions]
        timers = [entry for node in self._nodes for entry in node.timers]
        overdue = time.monotonic() - self._chores_due
        ready = self._wait(subscriptions, timers, max(-overdue, _LULL))
        for subscription in subscriptions:
            handle = subscription.handle
            if handle.pointer in ready and (
                taken := handle.take_message(subscription.msg_type, subscription.raw)
            ):
                subscription.callback(taken[0])
        for timer in timers:
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()
        if overdue > (_CHORES_PERIOD if ready else 0):
            self._chores.catch_up()
            self._chores_due = time.monotonic() + _CHORES_PERIOD

    def _wait(
        self, subscriptions: list[Subscription], timers: list[Timer], seconds: float
    ) -> list[int]:
        """The pointers of the subscriptions that hold a message."""
        if self._sizes != (len(subscriptions), len(timers)):
            self._sizes = len(subscriptions), len(timers)
            self._waiting = rclpy_implementation.WaitSet(
                len(subscriptions), 0, len(timers), 0, 0, 0, self._nodes[0].context.handle
            )
        self._waiting.clear_entities()
        for subscription in subscriptions:
            self._waiting.add_subscription(subscription.handle)
        for timer in timers:
            self._waiting.add_timer(timer.handle)
        self._waiting.wait(int(seconds * 1e9))
        return list(self._waiting.get_ready_entities("subscription"))


class _Chores(SingleThreadedExecutor):
    """rclpy's executor, for everything that is not urgent."""

    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Subscription | Timer) and super().can_execute(entity)

    def catch_up(self) -> None:
        """Run what is waiting. A pass takes one message of each kind, so passes are repeated."""
        for _ in range(_MOST_CHORES):
            if not self._one_pass():
                return

    def _one_pass(self) -> bool:
        worked = False
        try:
            while True:
                task = self.wait_for_ready_callbacks(0.0)[0]
                task()
                task.result()
                worked = True
        except TimeoutException:
            return worked
