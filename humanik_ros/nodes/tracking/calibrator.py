"""Running the calibration routine inside the tracker's node."""

from collections.abc import Callable
from pathlib import Path

from platformdirs import user_config_path
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from humanik_ros.devices.calibration import Calibration
from humanik_ros.devices.calibration_routine import Routine
from humanik_ros.devices.source import Source
from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.nodes.runtime.base import BaseNode
from humanik_ros.nodes.runtime.parameters import TrackerParameters

_HOLD_SECONDS = 1.0


class Calibrator:
    """Starts a take from the service `calibrate`, or when the left calibrate button is held.

    Attributes:
        status: the present instruction, or how the last take ended.
    """

    def __init__(
        self,
        node: BaseNode,
        parameters: TrackerParameters,
        source: Source,
        adopt: Callable[[Calibration], None],
    ) -> None:
        self.status = ""
        self._node, self._parameters, self._adopt = node, parameters, adopt
        default = user_config_path("humanik_ros") / "profile.yaml"
        self._path = Path(parameters.profile or default).expanduser()
        self._button, self._last_up = source.buttons.calibrate, float("inf")
        self._routine: Routine | None = None
        node.create_service(Trigger, "calibrate", self._on_request)
        node.listen(Joy, source.topic("left_joy"), self._on_joy)
        node.create_timer(0.1, self._advance)

    @property
    def is_running(self) -> bool:
        """Whether a take is under way."""
        return self._routine is not None

    def saved(self) -> Calibration | None:
        """The calibration that `profile` names. The default file may be another person's."""
        if not self._parameters.profile:
            return None
        if not self._path.exists():
            self._set_status(f"there is no calibration at {self._path} yet")
            return None
        return Calibration.load(self._path, self._parameters.source)

    def record(self, poses: Floats) -> None:
        """Take the source's anatomical poses (3, 7)."""
        if self._routine:
            self._routine.add(self._node.now(), poses)

    def _on_request(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = not self.is_running
        self._begin()
        response.message = self.status
        return response

    def _on_joy(self, message: Joy) -> None:
        if not any(message.buttons[self._button : self._button + 1]):
            self._last_up = self._node.now()
        elif self._node.now() - self._last_up > _HOLD_SECONDS:
            self._last_up = float("inf")
            self._begin()

    def _begin(self) -> None:
        self._routine = self._routine or Routine(
            self._node.now(), self._parameters.source, self._parameters.seated
        )
        self._advance()

    def _advance(self) -> None:
        if not self._routine:
            return
        if instruction := self._routine.instruction(self._node.now()):
            self._set_status(instruction)
        else:
            routine, self._routine = self._routine, None
            self._set_status(self._finish(routine))

    def _finish(self, routine: Routine) -> str:
        try:
            result = routine.calibration()
            self._adopt(result)
            result.save(self._path)
        except HumanikError as error:
            return f"refused: {error}"
        except OSError as error:
            return f"in use, but not saved: {error}"
        return f"height {result.height} m, arm span {result.arm_span} m; saved to {self._path}"

    def _set_status(self, text: str) -> None:
        if text != self.status:
            self.status = text
            self._node.get_logger().info(f"Calibration: {text}")
