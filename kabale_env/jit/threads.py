"""Sharing the items of one kernel call among threads.

Serial kernels on Python threads survive a fork, which Numba's `parallel=True` does not. A thread
works through its own share, which stays in its core's cache from call to call, and then takes
slices from the others, so one that wakes late delays nobody.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from kabale_env.jit import Array, compiled
from kabale_env.jit.instructions import fetch_and_add

# Every thread's share of the items, this thread's number, `_signals`, and its value in this call.
Work = tuple[Array, int, Array, int]

_NEXT, _END, _SLICE, _UNFINISHED = range(4)
_SHARE_WORDS = 16  # keeps the threads' counters in different cache lines
_SLICES_PER_SHARE = 32
_POLLS = 100_000  # a fraction of a millisecond, which is also what waking a core can take
_signals = np.zeros(1, np.int64)  # goes up when a caller, without the GIL, wants its helpers


def available_cores() -> int:
    """Those that this process may use, within a container's quota too."""
    import joblib  # late, since it is slow to import

    return int(joblib.cpu_count())


@functools.cache
def _helper(_process: int, _thread: int) -> ThreadPoolExecutor:
    """Kept per process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(1, thread_name_prefix="kabale")


@functools.lru_cache(maxsize=16)
def _even_shares(threads: int, items: int) -> Array:
    shares = np.zeros((threads, _SHARE_WORDS), np.int64)
    for thread, share in enumerate(shares):
        first = items * thread // threads
        last = items * (thread + 1) // threads
        size = items if threads == 1 else (last - first) // _SLICES_PER_SHARE + 1
        share[:4] = first, last, size, last - first
    return shares


def share_out(
    function: Callable[..., None],
    threads: int,
    items: int,
    *arguments: Any,
    own: Sequence[Any] = (),
) -> None:
    """Run `function(work, *arguments)`, a kernel that loops over `next_slice(work)`.

    If given, `own` holds one more argument for each thread.
    """
    shares = _even_shares(threads, items).copy()
    this_call = int(_signals[0]) + 1
    helping = [
        _helper(os.getpid(), thread).submit(
            function, (shares, thread, _signals, this_call), *arguments, *own[thread : thread + 1]
        )
        for thread in range(1, threads)
    ]
    function((shares, 0, _signals, this_call), *arguments, *own[:1])
    # A thread that took slices from another counts below zero, so only the sum tells.
    if helping and shares[:, _UNFINISHED].sum():
        for helper in helping:
            helper.result()


@compiled
def next_slice(work: Work, finished: int) -> tuple[int, int]:
    """Report `finished` items and claim more. The slice is empty when none are left."""
    shares, thread, signals, this_call = work
    if thread == 0 and finished == 0:
        fetch_and_add(signals, 1)
    fetch_and_add(shares[thread, _UNFINISHED:], -finished)
    for offset in range(len(shares)):
        share = shares[(thread + offset) % len(shares)]
        first = fetch_and_add(share[_NEXT:], share[_SLICE])
        if first < share[_END]:
            return first, min(first + share[_SLICE], share[_END])
    if thread == 0:
        _wait_for_helpers(shares, signals)
    else:
        _wait_for_next_call(signals, this_call)
    return 0, 0


@compiled
def _wait_for_helpers(shares: Array, signals: Array) -> None:
    for _ in range(_POLLS):
        unfinished = 0
        for thread in range(len(shares)):
            unfinished += fetch_and_add(shares[thread, _UNFINISHED:], 0)
        if unfinished == 0:
            return
    fetch_and_add(signals, 1)  # the caller will sleep until they return, so they must not linger


@compiled
def _wait_for_next_call(signals: Array, this_call: int) -> None:
    """A helper that returned at once would fight the caller for the GIL, and then fall asleep."""
    for _ in range(_POLLS):
        if fetch_and_add(signals, 0) > this_call:
            return
