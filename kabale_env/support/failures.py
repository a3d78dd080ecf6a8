"""What went wrong in a user's code, told through the user's own files."""

import contextlib
import functools
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kabale_env.support.extras import MissingExtraError

_OUR_PACKAGES = {"kabale_env", "kabale_agents", "kabale_training", "importlib"}


class Failure(NamedTuple):
    error: str
    traceback: str = ""

    def refusal(self, attempt: str) -> ValueError:
        """One line, with the traceback as the exception's note."""
        error = ValueError(f"cannot {attempt}: {self.error}")
        error.add_note(self.traceback)
        return error


class StopRunError(RuntimeError):
    """The run cannot go on for now, through no fault of an agent's play. No game is lost."""


@functools.cache
def is_ours(filename: str) -> bool:
    """Whether the file is part of kabale, or of the machinery that imports and starts code."""
    if filename.startswith(("<frozen", "<string>")):
        return True
    return not _OUR_PACKAGES.isdisjoint(Path(filename).parts)


def failure_of(error: BaseException) -> Failure:
    """SystemExit and CancelledError count too. What must stop the whole run is raised again."""
    if isinstance(error, KeyboardInterrupt | StopRunError | MissingExtraError):
        raise error
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_ours(frame.filename)]
    has_place = report.stack or isinstance(error, SyntaxError)
    users_traceback = "".join(report.format()) if has_place else ""
    return Failure(f"{type(error).__name__}: {error}", users_traceback)


@contextlib.contextmanager
def users_code(attempt: str) -> Iterator[None]:
    """Turn whatever the block raises into the ValueError `cannot ATTEMPT: CAUSE`."""
    try:
        yield
    except BaseException as error:
        raise failure_of(error).refusal(attempt) from None
