"""Keeping two processes from writing the same files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout


class BusyError(ValueError):
    """Another process holds the lock."""


@contextlib.contextmanager
def locked(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Where the file system has no locks, or cannot be written, the work goes on without one."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock_file, blocking=False, thread_local=False))
            stack.callback(remove, lock_file)
        except Timeout:
            raise BusyError(f"another run is writing {guarded}: wait for it") from None
        except (OSError, NotImplementedError):
            pass
        yield


def locked_beside(path: Path) -> contextlib.AbstractContextManager[None]:
    """As `locked`, with a hidden lock file beside the file or folder that it guards."""
    return locked(path.with_name(f".{path.name}.lock"), path)


def remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
