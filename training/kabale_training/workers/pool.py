"""Keeping workers busy with chunks."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, NamedTuple

from kabale_env.support.failures import StopRunError
from kabale_training.workers.process import CrashError, KilledError
from kabale_training.workers.workload import Result, Runner, Workload

RETRIES = 4  # a chunk whose worker is killed this often will never finish


class Job(NamedTuple):
    number: int  # of the workload
    workload: Workload
    first: int
    items: Any


Finished = Iterator[tuple[Job, Result]]


def run_job(runner: Runner, job: Job) -> Result:
    for _ in range(RETRIES + 1):
        try:
            return job.workload.run(runner, job.first, job.items)
        except (KilledError, CrashError):
            continue
    raise StopRunError(f"workers died {RETRIES + 1} times on the chunk from number {job.first}")


def as_finished(
    waiting: Iterator[Job], start: Callable[[Job], Future[Result]], room: Callable[[], int]
) -> Finished:
    """After an error no more jobs are started. It is raised once those that run have finished."""
    running: dict[Future[Result], Job] = {}
    first_error = None
    while True:
        free = 0 if first_error else max(room() - len(running), 0)
        running |= {start(job): job for job in islice(waiting, free)}
        if not running:
            break
        # On Windows, Ctrl-C cannot end a wait that has no time limit.
        for future in wait(running, 0.5, FIRST_COMPLETED).done:
            job, error = running.pop(future), future.exception()
            first_error = first_error or error
            if not error:
                yield job, future.result()
    if first_error:
        raise first_error


def on_runners(waiting: Iterator[Job], runners: Sequence[Runner]) -> Finished:
    """A thread attends each job. Those of an executor would hold up the exit after Ctrl-C."""
    if len(runners) == 1:
        return ((job, run_job(runners[0], job)) for job in waiting)
    idle = list(runners)

    def attend(job: Job, runner: Runner, future: Future[Result]) -> None:
        try:
            result = run_job(runner, job)
            idle.append(runner)
            future.set_result(result)
        except BaseException as error:
            future.set_exception(error)

    def start(job: Job) -> Future[Result]:
        future = Future[Result]()
        threading.Thread(target=attend, args=(job, idle.pop(), future), daemon=True).start()
        return future

    return as_finished(waiting, start, runners.__len__)
