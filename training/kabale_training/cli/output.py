"""How the commands speak."""

import contextlib
import logging
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator

from kabale_env.options import rules_in_words
from kabale_env.position import Position
from kabale_env.rendering.text import write_table
from kabale_env.support.notices import LOGGER, notice
from kabale_training.reports.tables import WIDE, Part, as_text


def show(parts: Iterable[Part]) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDE
    print(as_text(parts, width))


def show_position(position: Position) -> None:
    print(rules_in_words(position.game.name, position.options.as_dict()), end="\n\n")
    print(write_table(position.table(), sys.stdout.isatty()), end="\n\n")


class _OnceOnStderr(logging.Handler):
    """Says each notice once, though a file that is read twice gives its notices twice."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            with contextlib.suppress(OSError):
                print(message, file=sys.stderr)


@contextlib.contextmanager
def notices_on_stderr() -> Iterator[None]:
    """Warnings too, as plain lines: their place in our code means nothing to the user."""
    handler = _OnceOnStderr()
    LOGGER.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: notice(f"warning: {message}")
            yield
    finally:
        LOGGER.removeHandler(handler)
