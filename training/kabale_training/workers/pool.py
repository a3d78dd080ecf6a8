"""Keeping workers busy with chunks."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, NamedTuple

from kabale_env.support.failures import StopRunError
from kabale_training.workers.process import CrashError, KilledError
from kabale_training.workers.workload import Chunk, Runner, Workload

RETRIES = 4  # a chunk whose worker is killed this often will never finish


class Job(NamedTuple):
    """The work that gives one chunk."""

    workload: Workload[Any]
    first: int  # the number of its first item
    items: Any


Finished = Iterator[tuple[Job, Chunk]]


def run_job(runner: Runner, job: Job) -> Chunk:
    for _ in range(RETRIES + 1):
        try:
            chunk: Chunk = job.workload.run(runner, job.first, job.items)
        except (KilledError, CrashError):
            continue
        return chunk
    raise StopRunError(f"workers died {RETRIES + 1} times on the chunk from number {job.first}")


def as_finished(
    waiting: Iterator[Job], start: Callable[[Job], Future[Chunk]], most_at_once: Callable[[], int]
) -> Finished:
    """After an error no more jobs are started. It is raised once those that run have finished."""
    running: dict[Future[Chunk], Job] = {}
    errors: list[BaseException] = []
    while True:
        if not errors:
            for job in islice(waiting, max(most_at_once() - len(running), 0)):
                running[start(job)] = job
        if not running:
            break
        # On Windows, Ctrl-C cannot end a wait that has no time limit.
        for future in wait(running, 0.5, FIRST_COMPLETED).done:
            job = running.pop(future)
            if error := future.exception():
                errors.append(error)
            else:
                yield job, future.result()
    if errors:
        raise errors[0]


def on_runners(waiting: Iterator[Job], runners: Sequence[Runner]) -> Finished:
    """A thread attends each job. Those of an executor would hold up the exit after Ctrl-C."""
    if len(runners) == 1:
        return ((job, run_job(runners[0], job)) for job in waiting)
    idle = list(runners)

    def attend(job: Job, runner: Runner, future: Future[Chunk]) -> None:
        try:
            chunk = run_job(runner, job)
            idle.append(runner)
            future.set_result(chunk)
        except BaseException as error:
            future.set_exception(error)

    def start(job: Job) -> Future[Chunk]:
        future = Future[Chunk]()
        threading.Thread(target=attend, args=(job, idle.pop(), future), daemon=True).start()
        return future

    return as_finished(waiting, start, lambda: len(runners))
