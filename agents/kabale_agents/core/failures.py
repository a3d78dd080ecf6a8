"""What went wrong in a user's agent, told through the user's own files."""

import traceback
from pathlib import Path
from typing import NamedTuple

_OUR_PACKAGES = {"kabale_env", "kabale_agents", "kabale_training", "importlib"}


class Failure(NamedTuple):
    error: str
    traceback: str = ""


class AgentError(ValueError):
    """An agent could not be made. Its traceback is the exception's note."""


class StopRunError(RuntimeError):
    """No game can be played for now, so the run stops, and `--resume` finishes it later."""


def is_ours(filename: str) -> bool:
    return filename.startswith("<frozen") or not _OUR_PACKAGES.isdisjoint(Path(filename).parts)


def failure_of(error: BaseException) -> Failure:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_ours(frame.filename)]
    has_place = report.stack or isinstance(error, SyntaxError)
    return Failure(
        f"{type(error).__name__}: {error}", "".join(report.format()) if has_place else ""
    )


def cannot_load(name: str, failure: Failure) -> AgentError:
    error = AgentError(f"cannot load agent {name}: {failure.error}")
    if failure.traceback:
        error.add_note(failure.traceback)
    return error
