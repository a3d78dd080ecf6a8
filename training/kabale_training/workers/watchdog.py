"""Inside a worker: ending it when an agent hangs, and leaving files that tell its parent why."""

import contextlib
import faulthandler
import mmap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

# The files in the crash folder.
MEMORY = "memory"
STACK = "stack"
_SLACK = 1 / 16  # of the timeout; setting the timer costs too much to do at every answer


class Watchdog:
    """The timer is faulthandler's, which also fires while a C call holds the GIL.

    In the user's own process it is not installed, and does nothing.
    """

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._stack_file: IO[bytes] | None = None
        self._memory: mmap.mmap | None = None
        self._timeout: float | None = None
        self._set_at = 0.0

    def install(self, crash_folder: Path) -> None:
        self._folder = crash_folder
        self._stack_file = (crash_folder / STACK).open("ab", buffering=0)
        faulthandler.enable(self._stack_file)

    def lasting_memory(self, size: int) -> mmap.mmap | None:
        """Bytes that the parent gets in a `CrashError`. They are made once, with the first size."""
        if self._folder and self._memory is None:
            with (self._folder / MEMORY).open("w+b") as file:
                file.truncate(size)
                self._memory = mmap.mmap(file.fileno(), size)
        return self._memory

    @contextlib.contextmanager
    def watching(self, timeout: float | None) -> Iterator[None]:
        """Within the block, the process ends if `timeout` seconds pass without a `beat`."""
        self._timeout = timeout
        self._set_timer()
        try:
            yield
        finally:
            self._cancel_timer()
            self._timeout = None

    def beat(self) -> None:
        """The agent has answered."""
        if self._timeout and time.monotonic() - self._set_at > self._timeout * _SLACK:
            self._set_timer()

    def pause(self, is_paused: bool) -> None:
        """For the time that compiling takes. After a pause the whole timeout begins again."""
        if is_paused:
            self._cancel_timer()
        else:
            self._set_timer()

    def _set_timer(self) -> None:
        if self._stack_file and self._timeout:
            self._set_at = time.monotonic()
            limit = self._timeout * (1 + _SLACK)
            faulthandler.dump_traceback_later(limit, file=self._stack_file, exit=True)

    def _cancel_timer(self) -> None:
        if self._stack_file and self._timeout:
            faulthandler.cancel_dump_traceback_later()


WATCHDOG = Watchdog()
