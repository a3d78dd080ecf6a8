"""Counting the steps that a player simulates, which decide the track of its score.

A step goes to the counters that its own thread has opened, so that runs on several threads do not
mix. A thread that has opened none, such as a player's helper or JAX's, adds to every open counter.
"""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Self

# Each open counter, with the thread that opened it. One that nobody holds any more drops out.
_open: dict[weakref.ref["StepCounter"], int] = {}
_uncounted_threads: set[int] = set()


class StepCounter:
    """Counts simulated steps inside `with counter:`, or between `start` and `stop`.

    A training run sets `training`, since the games that a JAX env deals are then its real ones.
    """

    def __init__(self, training: bool = False) -> None:
        self.training = training
        self._by_thread: dict[int, int] = {}  # each thread writes its own entry, so none is lost

    @property
    def steps(self) -> int:
        return sum(self._by_thread.copy().values())

    def start(self) -> None:
        _open[weakref.ref(self, _forget)] = threading.get_ident()

    def stop(self) -> None:
        _forget(weakref.ref(self))

    def add(self, steps: int) -> None:
        thread = threading.get_ident()
        self._by_thread[thread] = self._by_thread.get(thread, 0) + int(steps)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()


def _forget(reference: weakref.ref[StepCounter]) -> None:
    _open.pop(reference, None)


def is_counting() -> bool:
    """Whether any counter is open. If not, working out a number of steps can be skipped."""
    return bool(_open)


def count_simulated(steps: int) -> None:
    if not _open:
        return
    thread = threading.get_ident()
    if thread in _uncounted_threads:
        return
    openers = _open.copy()
    has_counters = thread in openers.values()
    for reference, opener in openers.items():
        counter = reference()
        if counter is not None and (opener == thread or not has_counters):
            counter.add(steps)


def count_unless_training(steps: int) -> None:
    """Count steps in games that a JAX env dealt, which are real games to a training run."""
    counters = (reference() for reference in _open.copy())
    if not any(counter is not None and counter.training for counter in counters):
        count_simulated(steps)


@contextlib.contextmanager
def uncounted() -> Iterator[None]:
    """Leave out what this thread does inside, which is no player's work: a review, say."""
    thread = threading.get_ident()
    is_outermost = thread not in _uncounted_threads
    _uncounted_threads.add(thread)
    try:
        yield
    finally:
        if is_outermost:
            _uncounted_threads.discard(thread)
