"""Compiling ahead of the work, each part in one worker, so that no core idles or repeats another.

The other workers then load that part from the cache.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kabale_env.jit.notice import COMPILE_NOTICE
from kabale_training.progress import new_progress
from kabale_training.workers.pool import Job, on_runners
from kabale_training.workers.workload import Result, Runner, Workload


class _NotInCacheError(Exception):
    """Stops a part where it would have to compile."""


def _refuse() -> None:
    raise _NotInCacheError


@dataclass(frozen=True)
class _PartWorkload(Workload):
    may_compile: bool

    def work(self, part: Any) -> Result:
        hook = COMPILE_NOTICE.before_compiling if self.may_compile else _refuse
        with contextlib.suppress(_NotInCacheError), COMPILE_NOTICE.replaced_by(hook):
            part.run()
            return {"cached": True}
        return {"cached": False}


def compile_parts(parts: Iterable[Any], runners: Sequence[Runner]) -> None:
    """Those that the cache lacks, in their sorted order."""
    looks = (Job(0, _PartWorkload(may_compile=False), 0, part) for part in parts)
    missing = sorted(job.items for job, found in on_runners(looks, runners) if not found["cached"])
    if not missing:
        return
    *others, last = dict.fromkeys(part.name for part in missing)
    COMPILE_NOTICE.announce(f"{', '.join(others)} and {last}" if others else last)
    with new_progress() as progress:
        jobs = (Job(0, _PartWorkload(may_compile=True), 0, part) for part in missing)
        list(progress.track(on_runners(jobs, runners), len(missing), description="compiling"))
