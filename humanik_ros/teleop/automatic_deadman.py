"""Standing in for an operator's thumb, for a simulated robot or a replay."""


class AutomaticDeadman:
    """Presses again after each stop. A press that has not engaged within `patience` seconds is let
    go, since only a new one can.

    Attributes:
        is_down: whether it is pressed.
    """

    def __init__(self, patience: float) -> None:
        self.is_down, self._patience, self._pressed = False, patience, 0.0

    def on_idle(self, now: float) -> None:
        """Take the news that the arm waits for a press."""
        if not self.is_down:
            self.is_down, self._pressed = True, now
        elif now - self._pressed >= self._patience:
            self.is_down = False
