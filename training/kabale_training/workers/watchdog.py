"""Inside a worker: ending it when an agent hangs, and leaving files that tell its parent why."""

import contextlib
import faulthandler
import os
import time
from collections.abc import Iterator
from pathlib import Path

ACTIONS, STACK = "actions", "stack"  # the files in the crash folder
_SLACK = 1 / 16  # of the timeout; setting the timer costs too much to do at every step


class Watchdog:
    """The timer is faulthandler's, which also fires while a C call holds the GIL."""

    def __init__(self) -> None:
        self._files: tuple[int, int] | None = None  # None in the user's own process
        self._timeout: float | None = None
        self._set_at = 0.0

    def install(self, folder: Path) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._files = os.open(folder / ACTIONS, flags), os.open(folder / STACK, flags)
        faulthandler.enable(self._files[1])

    @contextlib.contextmanager
    def watching(self, timeout: float | None) -> Iterator[None]:
        """One game, or a batch."""
        if self._files:
            os.ftruncate(self._files[0], 0)
            self._timeout = timeout
            self.pause(False)
        try:
            yield
        finally:
            self.pause(True)
            self._timeout = None

    def pause(self, is_paused: bool) -> None:
        if self._files and self._timeout and is_paused:
            faulthandler.cancel_dump_traceback_later()
        elif self._files and self._timeout:
            limit, self._set_at = self._timeout * (1 + _SLACK), time.monotonic()
            faulthandler.dump_traceback_later(limit, file=self._files[1], exit=True)

    def beat(self, action: int | None = None) -> None:
        """The agent has answered."""
        if self._files and action is not None:
            os.write(self._files[0], action.to_bytes(2, "little"))
        if self._timeout and time.monotonic() - self._set_at > self._timeout * _SLACK:
            self.pause(False)


WATCHDOG = Watchdog()
