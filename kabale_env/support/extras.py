"""Imports that need an extra."""

import contextlib
from collections.abc import Iterator


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that gives the command to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed: in a clone of kabale, run pip install ".[{extra}]"'
        ) from error
