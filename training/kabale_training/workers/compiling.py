"""Compiling ahead of the work, each part in one worker, so that no core idles or repeats another.

The other workers then load that part from the cache.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from kabale_env.jit.notice import COMPILE_NOTICE
from kabale_training.progress import new_progress
from kabale_training.workers.pool import Job, on_runners
from kabale_training.workers.workload import Chunk, Runner, Workload


class _NotInCacheError(Exception):
    """Stops a part where it would have to compile."""


def _refuse() -> None:
    raise _NotInCacheError


class _NotInCache(Chunk):
    """The answer for a part that has yet to be compiled."""


class _LookInCache(Workload[Chunk]):
    def work(self, part: Any) -> Chunk:
        with contextlib.suppress(_NotInCacheError), COMPILE_NOTICE.replaced_by(_refuse):
            part.run()
            return Chunk()
        return _NotInCache()


class _Compile(Workload[Chunk]):
    def work(self, part: Any) -> Chunk:
        part.run()
        return Chunk()


def compile_parts(parts: Iterable[Any], runners: Sequence[Runner]) -> None:
    """Those that the cache lacks, in their sorted order."""
    answers = on_runners((Job(_LookInCache(), 0, part) for part in parts), runners)
    missing = sorted(job.items for job, answer in answers if isinstance(answer, _NotInCache))
    if not missing:
        return
    *others, last = dict.fromkeys(part.name for part in missing)
    COMPILE_NOTICE.announce(f"{', '.join(others)} and {last}" if others else last)
    with new_progress() as progress:
        bar = progress.add_task("compiling", total=len(missing))
        for _ in on_runners((Job(_Compile(), 0, part) for part in missing), runners):
            progress.advance(bar)
