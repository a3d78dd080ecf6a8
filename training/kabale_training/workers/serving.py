"""The program of a worker process. Requests come on its stdin, and replies go to its stdout."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import IO, Any

from kabale_env.jit.notice import COMPILE_NOTICE
from kabale_env.support.failures import StopRunError
from kabale_training.workers.watchdog import WATCHDOG

ITEM, DONE, RAISED, COMPILING = range(4)
_PR_SET_PDEATHSIG = 1


def serve(crash_folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    if sys.platform == "linux":  # ends with the thread that started it, even inside a C call
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    WATCHDOG.install(Path(crash_folder))
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # an agent that reads its stdin gets no request
    os.dup2(2, 1)  # what an agent prints goes to the parent's stderr
    sys.stdout = sys.stderr
    lock = threading.Lock()
    home = Path.cwd()

    def reply(kind: int, value: Any) -> None:
        message = pickle.dumps((kind, value))
        with lock:
            outgoing.write(message)
            outgoing.flush()

    COMPILE_NOTICE.before_compiling = lambda: reply(COMPILING, None)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        request = requests.get()
        os.chdir(home)  # an agent may have left it
        try:
            function, arguments = pickle.loads(request)
            for item in function(*arguments):
                reply(ITEM, item)
            reply(DONE, None)
        except (ValueError, OSError, ImportError, StopRunError) as error:
            reply(RAISED, error)
        except BaseException:
            reply(RAISED, RuntimeError(f"a worker failed:\n{traceback.format_exc()}"))


def _listen(incoming: IO[bytes], requests: "queue.SimpleQueue[bytes]") -> None:
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(1)  # the parent is gone
