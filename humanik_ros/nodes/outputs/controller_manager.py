"""What ros2_control's controller manager says of a controller.

One that is inactive keeps its subscription, and acts on the next command once it is activated.
"""

import math
from typing import Any

from controller_manager_msgs.srv import ListControllers

from humanik_ros.nodes.runtime.base import BaseNode

_PERIOD, _PATIENCE = 0.1, 1.0
"""Seconds between two questions, and for which an answer is awaited."""


class ControllerManager:
    """The manager in a `namespace`, if there is one. It is asked only while someone asks this."""

    def __init__(self, node: BaseNode, namespace: str) -> None:
        self._node, self._name = node, f"{namespace}/controller_manager"
        self._client = node.create_client(ListControllers, f"{self._name}/list_controllers")
        self._controllers: dict[str, Any] = {}
        self._question: Any = None
        self._asked = self._answered = -math.inf

    def refusal(
        self, controller: str, joints: list[str] | None = None, is_urgent: bool = False
    ) -> str:
        """Why `controller` would not do as it is told, or an empty string. Given `joints`, it must
        command their positions, in that order. One that the manager does not have passes.
        If it `is_urgent`, a new question follows each answer at once."""
        if not self._client.service_is_ready():
            return ""
        now = self._node.now()
        is_waiting = self._question and not self._question.done()
        if not 0 <= now - self._asked < (_PATIENCE if is_waiting else 0 if is_urgent else _PERIOD):
            self._ask(now)
        if not 0 <= now - self._answered < 2 * _PATIENCE:
            return f"{self._name} does not answer"
        if (found := self._controllers.get(controller)) is None:
            return ""
        if self.is_inactive(controller):
            return f"{controller} is {found.state}; activate that controller"
        claimed = ["/".join(name.split("/")[-2:]) for name in found.claimed_interfaces]
        if joints and claimed != (wanted := [f"{joint}/position" for joint in joints]):
            return f"{controller} commands {', '.join(claimed)}, and not {', '.join(wanted)}"
        return ""

    def is_inactive(self, controller: str) -> bool:
        """Whether the last answer has `controller`, and not as active."""
        return controller in self._controllers and self._controllers[controller].state != "active"

    def _ask(self, now: float) -> None:
        if self._question and not self._question.done():
            self._client.remove_pending_request(self._question)
        self._question, self._asked = self._client.call_async(ListControllers.Request()), now
        self._question.add_done_callback(self._on_answer)

    def _on_answer(self, future: Any) -> None:
        self._controllers = {entry.name: entry for entry in future.result().controller}
        self._answered = self._node.now()
