"""The global random generators of Python, NumPy and torch, which users' code may draw from."""

import contextlib
import random
import sys
import threading
from collections.abc import Iterator

import numpy as np

from kabale_env.support.notices import notice

_BORROWER = threading.RLock()


def seed_generators(seed: int) -> None:
    """So that results are the same on any worker."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextlib.contextmanager
def generators_kept() -> Iterator[None]:
    """After the block they are as they were before it."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            devices = range(torch.accelerator.device_count())
            kind = torch.accelerator.current_accelerator().type if devices else "cuda"
            stack.enter_context(torch.random.fork_rng(devices, device_type=kind))
        yield


@contextlib.contextmanager
def generators_borrowed() -> Iterator[None]:
    """The same, for one thread at a time, since all threads share the generators."""
    if not _BORROWER.acquire(blocking=False):
        notice(
            "runs on threads of one process take turns, or they would change each other's weights: "
            "to train side by side, use processes"
        )
        _BORROWER.acquire()
    try:
        with generators_kept():
            yield
    finally:
        _BORROWER.release()
