"""Holds back Ctrl-C and SIGTERM until the loop has saved."""

import signal
import threading
import time
from typing import Any, Self

_SECONDS_UNTIL_IMPATIENT = 1.0  # A launcher may pass on the very Ctrl-C that the terminal has sent us already.


class DeferredSignals:
    """Within this context a signal is only noted. `deliver`, or leaving the context, gives it its usual effect.

    A second Ctrl-C acts at once. Outside the main thread, where Python has no handlers, it does nothing.
    """

    def __init__(self) -> None:
        self.pending: int | None = None
        self._noted_at = 0.0
        self._usual_handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._usual_handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._usual_handlers.items():
            signal.signal(number, handler)
        pending, self.pending = self.pending, None
        if pending:
            signal.raise_signal(pending)

    def deliver(self) -> None:
        """It returns only where no signal is pending, or the program's own handler lets it go on."""
        self.__exit__()
        self.__enter__()

    def _note(self, number: int, _: object) -> None:
        if not self.pending:
            self.pending, self._noted_at = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._noted_at > _SECONDS_UNTIL_IMPATIENT:
            self.deliver()
