"""Telling the time spent on compiling from the time spent on work."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Stands still while Numba compiles or loads code, a user's own too."""

    def __init__(self, on_compiling: Callable[[bool], None] = lambda _: None) -> None:
        self._on_compiling = on_compiling
        self._depth = 0
        self._since = self._paused_at = time.perf_counter()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            yield

    def lap(self) -> float:
        """The seconds since the last lap."""
        now = self._paused_at if self._depth else time.perf_counter()
        seconds = now - self._since
        self._since = now
        return seconds

    def on_start(self, _event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._paused_at = time.perf_counter()
            self._on_compiling(True)

    def on_end(self, _event: Any) -> None:
        if self._depth == 1:
            self._since += time.perf_counter() - self._paused_at
            self._on_compiling(False)
        self._depth = max(self._depth - 1, 0)
