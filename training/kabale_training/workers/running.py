"""A whole run: its workers, its journal and its progress bar."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from kabale_env.jit.decorators import STOCK_NUMBA
from kabale_env.jit.threads import available_cores
from kabale_env.support.checks import whole_number
from kabale_env.support.failures import StopRunError
from kabale_env.support.notices import notice
from kabale_training.progress import new_progress
from kabale_training.workers import cluster
from kabale_training.workers.compiling import compile_parts
from kabale_training.workers.generators import generators_kept
from kabale_training.workers.items import Deals, Items
from kabale_training.workers.journal import (
    Journal,
    journal_path,
    open_journal,
    recorded_seed,
    temporary_journal,
)
from kabale_training.workers.pool import Finished, Job, on_runners
from kabale_training.workers.process import Worker
from kabale_training.workers.workload import ChunkT, GameRequest, Request, Runner, Workload

_HOW_TO_GO_ON = "add --resume to go on from the finished chunks"


class Workers(contextlib.ExitStack):
    """Runs workloads in this process, in worker processes or on a cluster, and keeps their chunks.

    A run that can be resumed calls `begin` or `begin_on_deals` first. Leaving the block ends the
    workers, and removes the journal if all went well.
    """

    def __init__(
        self, jobs: int | None, ray: str | None = None, resume: bool = False, restart: bool = False
    ) -> None:
        super().__init__()
        if resume and restart:
            raise ValueError("give --resume or --restart, not both")
        if ray and jobs is not None:
            notice("--jobs changes nothing with --ray: the cluster's cores decide")
        self._jobs = available_cores() if jobs is None else whole_number("jobs", jobs, 0)
        self._ray = ray
        self._resume = resume
        self._restart = restart
        self._workers: list[Worker] = []
        self._journal: Journal | None = None
        self._is_resumable = False
        if self._jobs == 0:
            self.enter_context(generators_kept())

    @property
    def is_on_cluster(self) -> bool:
        return bool(self._ray)

    def runners(self, count: int, isolated: bool) -> Sequence[Runner]:
        """With `jobs=0` everything stays in this process, where a debugger can reach it."""
        if self._jobs == 0 or not isolated:
            return [Runner()] * count
        while len(self._workers) < count:
            self._workers.append(self.enter_context(contextlib.closing(Worker())))
        return self._workers[:count]

    def begin(self, request: Request, output: Path | None, items: Items) -> None:
        """Open the run's journal: beside its `output` file, or without one in the user's cache."""
        self._open(journal_path(output, request.naming_keys() | items.about), request, items)

    def begin_on_deals(self, request: GameRequest, output: Path | None, deals: Deals) -> Items:
        """As `begin`, and returns the deals. A resumed run keeps the seed that `random` gave."""
        path = journal_path(output, request.naming_keys() | deals.naming_keys())
        if self._resume and deals.seed == "random":
            seed = recorded_seed(path)
            deals = deals._replace(seed="random" if seed is None else seed)
        items = deals.items(request.game)
        self._open(path, request, items)
        return items

    def _open(self, path: Path, request: Request, items: Items) -> None:
        self._start(
            open_journal(path, request, items.about, resume=self._resume, restart=self._restart)
        )
        self._is_resumable = True

    def _start(self, journal: contextlib.AbstractContextManager[Journal]) -> Journal:
        """The cluster is joined first, so that a wrong address costs no earlier journal."""
        if self._ray:
            self.enter_context(cluster.joined(self._ray))
        self._journal = self.enter_context(journal)
        return self._journal

    @property
    def _present_journal(self) -> Journal:
        """A run that has called no `begin` gets a temporary one."""
        return self._journal or self._start(temporary_journal())

    def run(self, workloads: Sequence[Workload[Any]], items: Items, title: str = "games") -> None:
        """Run every workload on the items that it has not finished. `title` heads the progress."""
        try:
            self._run(workloads, items, title)
        except KeyboardInterrupt:
            if self._is_resumable:
                notice(f"interrupted; {_HOW_TO_GO_ON}")
            raise
        except StopRunError as error:
            if self._is_resumable:
                raise StopRunError(f"{error}; {_HOW_TO_GO_ON}") from None
            raise

    def chunks(self, workload: Workload[ChunkT]) -> Iterator[ChunkT]:
        """A workload's finished chunks, in the order of the items."""
        return self._present_journal.chunks(workload)

    def compile(self, parts: Collection[Any], most_workers: int) -> None:
        count = max(min(self._jobs, len(parts), most_workers), 1)
        compile_parts(parts, self.runners(count, isolated=count > 1))

    def _run(self, workloads: Sequence[Workload[Any]], items: Items, title: str) -> None:
        left = [
            _Unfinished(workload, items, list(self._present_journal.gaps(workload, items.size)))
            for workload in workloads
        ]
        chunk_count = sum(work.chunk_count for work in left)
        if self._jobs > 1 and chunk_count > 1 and not (self._ray or STOCK_NUMBA):
            self.compile({part for workload in workloads for part in workload.parts()}, chunk_count)
        total = len(workloads) * items.size
        finished = total - sum(work.item_count for work in left)
        with new_progress() as progress:
            bar = progress.add_task(title, total=total, completed=finished)
            # Those that wait for a server run apart from those that need a core each.
            for requests in sorted({workload.requests for workload in workloads}):
                alike = [work for work in left if work.workload.requests == requests]
                for job, chunk in self._finish(alike, requests):
                    self._present_journal.add(job.workload, job.first, len(job.items), chunk)
                    progress.advance(bar, len(job.items))

    def _finish(self, left: Sequence["_Unfinished"], requests: int) -> Finished:
        waiting = (job for work in left for job in work.jobs())
        if self._ray:
            return cluster.on_ray(waiting, requests)
        chunk_count = sum(work.chunk_count for work in left)
        count = max(min(requests or self._jobs, chunk_count), 1)
        needs_cores = count > 1 and not requests
        isolated = needs_cores or any(work.workload.needs_isolation for work in left)
        return on_runners(waiting, self.runners(count, isolated))


class _Unfinished:
    """What a workload has left to do. `gaps` are the numbers of those items."""

    def __init__(self, workload: Workload[Any], items: Items, gaps: list[range]) -> None:
        self.workload = workload
        self._items = items
        self._gaps = gaps
        self._chunk_size = workload.chunk_size(items.size)
        self.item_count = sum(map(len, gaps))
        self.chunk_count = sum(len(gap[:: self._chunk_size]) for gap in gaps)

    def jobs(self) -> Iterator[Job]:
        for gap in self._gaps:
            for first in gap[:: self._chunk_size]:
                numbers = range(first, min(first + self._chunk_size, gap.stop))
                yield Job(self.workload, first, self._items.take(numbers))
