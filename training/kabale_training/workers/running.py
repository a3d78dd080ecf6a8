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
from kabale_training.workers.journal import Journal, journal_path, open_journal, recorded_run
from kabale_training.workers.pool import Finished, Job, on_runners
from kabale_training.workers.process import Worker
from kabale_training.workers.workload import Runner, Workload

_HOW_TO_GO_ON = "add --resume to go on from the finished chunks"


class Workers(contextlib.ExitStack):
    """Leaving it ends the workers, and removes the journal if all went well."""

    journal: Journal
    items: Items

    def __init__(
        self, jobs: int | None, ray: str | None = None, resume: bool = False, restart: bool = False
    ) -> None:
        super().__init__()
        if resume and restart:
            raise ValueError("give --resume or --restart, not both")
        if ray and jobs is not None:
            notice("--jobs changes nothing with --ray: the cluster's cores decide")
        self._jobs = available_cores() if jobs is None else whole_number("jobs", jobs, 0)
        self._ray, self._resume, self._restart = ray, resume, restart
        self._workers: list[Worker] = []
        if self._jobs == 0:
            self.enter_context(generators_kept())

    def runners(self, count: int, isolated: bool) -> Sequence[Runner]:
        """With `jobs=0` everything stays in this process, where a debugger can reach it."""
        if self._jobs == 0 or not isolated:
            return [Runner()] * count
        while len(self._workers) < count:
            self._workers.append(self.enter_context(contextlib.closing(Worker())))
        return self._workers[:count]

    def on_deals(
        self, description: dict[str, Any], output: Path | None, deals: Deals, **more: Any
    ) -> None:
        """Without an `output`, `description` names the journal. On resume `more` must match too."""
        named = str(deals.given) if isinstance(deals.given, str | Path | None) else "a list"
        path = journal_path(output, description | {"deals": [deals.games, named, str(deals.seed)]})
        if self._resume and deals.seed == "random":
            deals = deals._replace(seed=(recorded_run(path) or {}).get("seed", "random"))
        self.on_items(description | more, path, deals.items(description["game"]))

    def on_items(self, description: dict[str, Any], journal: Path, items: Items) -> None:
        if self._ray:
            self.enter_context(cluster.joined(self._ray))
        opened = open_journal(journal, description | items.about, self._resume, self._restart)
        self.items, self.journal = items, self.enter_context(opened)

    def finish(self, workloads: Sequence[Workload]) -> None:
        """Run every workload on all that the journal lacks."""
        try:
            chunks = sum(
                1 for n, workload in enumerate(workloads) for _ in self._chunks(n, workload)
            )
            if self._jobs > 1 and chunks > 1 and not (self._ray or STOCK_NUMBA):
                self.compile({part for workload in workloads for part in workload.parts()}, chunks)
            with new_progress() as progress:
                total = len(workloads) * self.items.size
                bar = progress.add_task("games", total=total, completed=self.journal.finished)
                for job, result in self._results(workloads):
                    self.journal.add((job.number, job.first), len(job.items), result)
                    progress.advance(bar, len(job.items))
        except KeyboardInterrupt:
            notice(f"interrupted; {_HOW_TO_GO_ON}")
            raise
        except StopRunError as error:
            raise StopRunError(f"{error}; {_HOW_TO_GO_ON}") from None

    def compile(self, parts: Collection[Any], most_workers: int) -> None:
        count = max(min(self._jobs, len(parts), most_workers), 1)
        compile_parts(parts, self.runners(count, isolated=count > 1))

    def _results(self, workloads: Sequence[Workload]) -> Finished:
        for requests in sorted({workload.requests for workload in workloads}):
            alike = {
                number: workload
                for number, workload in enumerate(workloads)
                if workload.requests == requests
            }
            chunks = [
                (n, chunk) for n, workload in alike.items() for chunk in self._chunks(n, workload)
            ]
            waiting = (
                Job(n, workloads[n], some.start, self.items.take(some)) for n, some in chunks
            )
            if self._ray:
                yield from cluster.on_ray(waiting, requests)
                continue
            count = max(min(requests or self._jobs, len(chunks)), 1)
            needs_cores = count > 1 and not requests
            isolated = needs_cores or any(workload.needs_isolation for workload in alike.values())
            yield from on_runners(waiting, self.runners(count, isolated))

    def _chunks(self, number: int, workload: Workload) -> Iterator[range]:
        size = workload.chunk_size(self.items.size)
        for gap in self.journal.gaps(number, self.items.size):
            yield from (gap[first : first + size] for first in range(0, len(gap), size))
