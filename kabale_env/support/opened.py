"""Which files some code opens. An agent may read any, so no list of its kinds would be whole."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_WATCHERS: dict[int, set[Path]] = {}


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if _WATCHERS and event == "open" and not isinstance(arguments[0], int):
        for files in list(_WATCHERS.values()):
            files.add(Path(os.fsdecode(arguments[0])).absolute())


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


@contextlib.contextmanager
def files_opened() -> Iterator[set[Path]]:
    """The set fills with the files that Python code opens within the block."""
    _install_hook()
    files = set[Path]()
    _WATCHERS[id(files)] = files
    try:
        yield files
    finally:
        del _WATCHERS[id(files)]
