"""A process of its own, in which nothing that a user's code does can reach the run."""

import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from kabale_env.jit.notice import COMPILE_NOTICE
from kabale_env.support.failures import Failure, is_ours
from kabale_training.workers.serving import COMPILING, DONE, RAISED
from kabale_training.workers.watchdog import MEMORY, STACK
from kabale_training.workers.workload import Item, Runner

# Not multiprocessing, which would run the user's script again in every worker.
_PROGRAM = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from kabale_training.workers.serving import serve; serve(sys.argv[2])"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # each worker has one core


class KilledError(Exception):
    """The process was killed from outside, so its work may succeed another time."""


class CrashError(Exception):
    """The process hung, exited or crashed. `memory` is what it left in its `lasting_memory`."""

    def __init__(self, failure: Failure, memory: bytes) -> None:
        super().__init__(failure.error)
        self.failure = failure
        self.memory = memory


class Worker(Runner):
    """The process starts with the first request, and again after each death."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._owner: str | None = None
        self._is_closed = False
        self._lock = threading.Lock()
        self._starter = ThreadPoolExecutor(1)  # the process lives as long as this thread

    def dedicate(self, owner: str) -> None:
        if self._owner not in (None, owner):
            self._stop()
        self._owner = owner

    def stream(self, function: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
        process = self._started()
        assert process.stdin and process.stdout  # noqa: PT018
        with contextlib.suppress(OSError):  # a dead process shows below
            pickle.dump(pickle.dumps((function, arguments)), process.stdin)
            process.stdin.flush()
        while True:
            try:
                kind, value = pickle.load(process.stdout)
            except (EOFError, pickle.UnpicklingError):
                raise self._cause_of_death(process) from None
            if kind == DONE:
                return
            if kind == RAISED:
                raise value
            if kind == COMPILING:
                COMPILE_NOTICE.announce()
            else:
                yield value

    def _started(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise KilledError
            if self._process is None:
                self._crash_folder = tempfile.TemporaryDirectory(prefix="kabale-")
                self._process = self._starter.submit(_start, self._crash_folder.name).result()
                errors = [self._process.stderr]
                self._relay = threading.Thread(target=_relay, args=errors, daemon=True)
                self._relay.start()
            return self._process

    def _cause_of_death(self, process: "subprocess.Popen[bytes]") -> Exception:
        status = process.wait()
        memory = self._crash_file(MEMORY)
        stack = self._crash_file(STACK)
        self._stop()
        if status < 0 and -status in (signal.SIGKILL, signal.SIGTERM):
            return KilledError()
        if stack.startswith(b"Timeout"):
            error = "TimeoutError: the agent gave no answer within the timeout"
        elif status < 0:
            error = f"the agent crashed its process: {signal.strsignal(-status)}"
        else:
            error = f"the agent ended its process, with status {status}"
        failure = Failure(error, _users_frames(stack.decode(errors="replace")))
        return CrashError(failure, memory)

    def _crash_file(self, name: str) -> bytes:
        path = Path(self._crash_folder.name, name)
        return path.read_bytes() if path.exists() else b""

    def _stop(self) -> None:
        with self._lock:
            process = self._process
            self._process = None
        if process is None:
            return
        if hasattr(os, "killpg"):  # whatever the agent started goes too
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        self._relay.join(1)
        for pipe in (process.stdin, process.stdout):
            with contextlib.suppress(OSError, AttributeError):
                pipe.close()  # type: ignore[union-attr]
        self._crash_folder.cleanup()

    def close(self) -> None:
        self._is_closed = True
        self._stop()
        self._starter.shutdown()


def _start(crash_folder: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, json.dumps([*map(str, sys.path)]), crash_folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=_ONE_THREAD | dict(os.environ),
        start_new_session=True,
    )


def _users_frames(dump: str) -> str:
    """From faulthandler's list, which has the main thread last and each innermost frame first."""
    main_thread = dump.partition("'s C stack trace")[0].rpartition(" first):")[2]
    frames = [line for line in reversed(main_thread.splitlines()) if 'File "' in line]
    users_frames = [line for line in frames if not is_ours(line.split('"')[1])]
    if not users_frames:
        return ""
    return "\n".join(["Traceback (most recent call last):", *users_frames, ""])


def _relay(errors: IO[bytes]) -> None:
    """Through this process, so that a notebook shows it and a closed pipe harms no agent."""
    with errors:
        for line in errors:
            with contextlib.suppress(OSError, ValueError):
                print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)
