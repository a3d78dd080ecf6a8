"""Running chunks in this process, on local processes, or on a Ray cluster."""

import collections
import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from kabale_env.jit import Array
from kabale_training.scoring.deals import Deals
from kabale_training.scoring.journal import Chunk, Journal
from kabale_training.scoring.tasks import Result, Task

Job = tuple[Chunk, Task, Array]
Finished = Iterator[tuple[Job, Result]]
RETRIES = 4  # a chunk that kills its worker this often will never finish


class WorkerError(RuntimeError):
    """Workers keep dying."""

    def __init__(self, chunk: Chunk) -> None:
        super().__init__(
            f"workers died {RETRIES + 1} times on the chunk from deal {chunk[1]}; "
            "the finished chunks are kept for --resume"
        )


def run_tasks(
    tasks: Sequence[Task],
    deals: Deals,
    journal: Journal,
    jobs: int,
    on_ray: bool,
    advance: Callable[[int], None],
) -> None:
    """Run every task on every chunk that the journal lacks, telling `advance` the deals done."""
    sizes = [task.chunk_size(deals.count) for task in tasks]

    def unfinished() -> Iterator[Job]:
        for index, (task, size) in enumerate(zip(tasks, sizes, strict=True)):
            for first in range(0, deals.count, size):
                if (index, first) in journal:
                    advance(min(size, deals.count - first))
                else:
                    yield (index, first), task, deals.take(first, size)

    jobs = min(jobs, sum(-(-deals.count // size) for size in sizes))
    if on_ray:
        finished = _on_ray(unfinished())
    elif jobs == 1:
        finished = ((job, _run(job)) for job in unfinished())
    else:
        for task in tasks:
            task.warm_up()
        finished = _on_processes(unfinished(), jobs)
    with contextlib.closing(finished):  # type: ignore[type-var]
        for (chunk, _, cards), result in finished:
            journal.add(chunk, result)
            advance(len(cards))


def _run(job: Job) -> Result:
    (_, first), task, deals = job
    return task(first, deals)


def _prepare_worker() -> None:
    """The parent handles Ctrl-C, and no worker outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _new_worker() -> ProcessPoolExecutor:
    """A pool of one, so that a death is blamed on the right chunk and disturbs no other."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker)


def _on_processes(waiting: Iterator[Job], count: int) -> Finished:
    earlier_children = set(multiprocessing.active_children())
    running: dict[Future[Result], tuple[Job, ProcessPoolExecutor]] = {}
    deaths: collections.Counter[Chunk] = collections.Counter()

    def start(job: Job, worker: ProcessPoolExecutor) -> None:
        try:
            running[worker.submit(_run, job)] = job, worker
        except BrokenProcessPool:
            start(job, _new_worker())

    try:
        for job in islice(waiting, count):
            start(job, _new_worker())
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    deaths[job[0]] += 1
                    if deaths[job[0]] > RETRIES:
                        raise WorkerError(job[0])
                    start(job, _new_worker())
                    continue
                if (following := next(waiting, None)) is None:
                    worker.shutdown()
                else:
                    start(following, worker)
                yield job, future.result()
    finally:
        for process in set(multiprocessing.active_children()) - earlier_children:
            process.kill()


def _on_ray(waiting: Iterator[Job]) -> Finished:
    import ray

    remote = ray.remote(max_retries=RETRIES)(_run)
    running: dict[Any, Job] = {}
    while True:
        # Twice the cores keeps every worker fed, and asks an autoscaler for more.
        room = 2 * int(ray.cluster_resources().get("CPU", 1)) - len(running)
        running |= {remote.remote(job): job for job in islice(waiting, max(room, 0))}
        if not running:
            return
        for done in ray.wait(list(running), timeout=0.5)[0]:
            job = running.pop(done)
            try:
                yield job, ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise ValueError(f"on a Ray worker: {error.cause}") from None
            except ray.exceptions.RayError:
                raise WorkerError(job[0]) from None
