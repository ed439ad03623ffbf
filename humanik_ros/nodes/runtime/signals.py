"""Turning signals into a request to stop. It imports only the standard library."""

import faulthandler
import os
import signal
import time
from threading import Thread

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_TIMEOUT = 8
"""Seconds that the wind-down may take, and then the exit, before the process is ended by force."""
STOP_WITH_PARENT = "HUMANIK_STOP_WITH_PARENT"
"""A launcher sets this variable, so that its nodes stop if it is killed before it can tell them."""

_PARENT_POLL_PERIOD = 0.2


class StopRequest:
    """Waits for `STOP_SIGNALS` in a thread. Make it before any library starts a thread.

    The signals stay blocked, so repeats can neither re-enter a handler nor interrupt the exit.

    Attributes:
        is_set: whether a stop was requested.
        exit_at_once: while true, a signal ends the process with no wind-down.
    """

    def __init__(self) -> None:
        self.is_set, self.exit_at_once = False, True
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        # If a library unblocks them, their default action must not skip the wind-down.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: self.set())
        faulthandler.register(signal.SIGALRM, chain=True)
        Thread(target=self._wait_for_signal, daemon=True).start()
        if os.environ.get(STOP_WITH_PARENT):
            Thread(target=self._wait_for_parent, args=(os.getppid(),), daemon=True).start()

    def set(self) -> None:
        """Request the stop. It takes no lock, since a signal handler may call it."""
        if self.exit_at_once:
            os._exit(0)
        if not self.is_set:
            self.is_set = True
            self.restart_timeout()

    def restart_timeout(self) -> None:
        """The kernel's alarm ends even a deadlocked process, after faulthandler shows where."""
        signal.alarm(STOP_TIMEOUT)

    def _wait_for_signal(self) -> None:
        signal.sigwait(STOP_SIGNALS)
        self.set()

    def _wait_for_parent(self, parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_PERIOD)
        self.set()
