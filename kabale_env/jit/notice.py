"""Telling the user why the first run takes its time."""

import contextlib
import sys
from collections.abc import Callable, Iterator


class _CompileNotice:
    def __init__(self) -> None:
        self.before_compiling: Callable[[], None] = self.announce
        self._has_spoken = False

    def announce(self, what: str = "the game's code") -> None:
        """Only the first time."""
        if not self._has_spoken:
            self._has_spoken = True
            message = (
                f"kabale: compiling {what} for this machine; this is needed only once for each part"
            )
            print(message, file=sys.stderr)

    @contextlib.contextmanager
    def replaced_by(self, function: Callable[[], None]) -> Iterator[None]:
        before = self.before_compiling
        self.before_compiling = function
        try:
            yield
        finally:
            self.before_compiling = before


COMPILE_NOTICE = _CompileNotice()
