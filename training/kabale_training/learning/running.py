"""Carrying out planned runs, in this process or on workers, with their progress on show."""

import contextlib
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import torch
from rich.progress import TextColumn

from kabale_agents.cards.agent import checked_device
from kabale_agents.loading.built_in import BUILT_IN
from kabale_agents.loading.names import split_name
from kabale_env.jit.threads import available_cores
from kabale_env.run_record.folder import read_stored_run
from kabale_env.support.failures import users_code
from kabale_env.support.notices import notice
from kabale_env.tasks import BUDGET, find_task
from kabale_training.commands import command_line, with_slashes
from kabale_training.learning.planning import PlannedRun
from kabale_training.learning.recorder import Recorder, Validation
from kabale_training.learning.run_folder import RunFolder
from kabale_training.learning.settings import pairs_in_words
from kabale_training.learning.trainer import Trainer
from kabale_training.progress import new_progress
from kabale_training.results.intervals import wilson_interval
from kabale_training.workers.generators import generators_borrowed
from kabale_training.workers.items import Items
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Chunk, Workload


def run_here(plan: PlannedRun, callback: Callable[[dict[str, Any]], Any] | None) -> None:
    recorder = plan.recorder
    stopped_by_callback = threading.Event()
    with _torch_set_up(plan):
        trainer = Trainer(plan)
        status_column = TextColumn("{task.fields[status]}")
        with _interruptions() as interrupted, new_progress(status_column) as progress:
            bar = progress.add_task("training", total=1, status="")

            def on_validation(validation: Validation) -> None:
                progress.console.print(_line_of(validation), highlight=False)
                if callback and callback(validation.figures()):
                    stopped_by_callback.set()

            def should_stop() -> bool:
                status = f"{recorder.history[-1].win_rate:.1%} won, {_speed(recorder)}"
                progress.update(bar, completed=recorder.share_done, status=status)
                return interrupted.is_set() or stopped_by_callback.is_set()

            trainer.run(on_validation, should_stop)
    print(*_summary(trainer), sep="\n")
    if recorder.share_done < 1 and interrupted.is_set():
        _tell_how_to_resume(recorder.folder.path)
        raise KeyboardInterrupt
    _tell_how_to_score(plan, recorder.folder.path)


def run_on_workers(plans: list[PlannedRun], out: Path, ray: str | None) -> None:
    """A run is one chunk. A worker that is stopped or lost leaves its last checkpoint."""
    threads = plans[0].threads
    jobs = None if ray else max(available_cores() // threads, 1)
    workload = _TrainWorkload(cores=threads, device=plans[0].settings.device_name)
    try:
        with Workers(jobs, ray) as workers:
            workers.run([workload], _as_items(plans), title="runs")
            for plan, chunk in zip(plans, workers.chunks(workload), strict=True):
                print(f"seed {plan.settings.seed}:", "; ".join(chunk.summary))
    except KeyboardInterrupt:
        _tell_how_to_resume(out)
        raise
    _tell_how_to_score(plans[0], out)


def _as_items(plans: list[PlannedRun]) -> Items:
    """Each is pickled, since a user's class may exist only here."""
    for plan in plans:  # a worker may have another current folder
        plan.recorder.folder = RunFolder(plan.recorder.folder.path.resolve())
    with users_code("send the network's class to a worker"):
        pickled = [cloudpickle.dumps(plan) for plan in plans]
    return Items(len(plans), {}, lambda numbers: [pickled[number] for number in numbers])


class _TrainedRun(Chunk):
    summary: list[str]


@dataclass
class _TrainWorkload(Workload[_TrainedRun]):
    cores: int
    device: str
    name = "training"
    chunk_type = _TrainedRun
    needs_isolation = True

    def work(self, items: list[bytes]) -> _TrainedRun:
        plan: PlannedRun = pickle.loads(items[0])
        folder = plan.recorder.folder
        if not folder.settings.exists():
            raise ValueError(
                f"{socket.gethostname()} cannot see {folder.path}: with --ray, "
                "--out must be on a file system that all nodes share"
            )

        def on_validation(validation: Validation) -> None:
            line = f"seed {plan.settings.seed}: {_line_of(validation)}"
            print(line, file=sys.stderr, flush=True)

        with _torch_set_up(plan):
            trainer = Trainer(plan)
            trainer.run(on_validation, should_stop=lambda: False)
        return _TrainedRun(summary=_summary(trainer))


@contextlib.contextmanager
def _torch_set_up(plan: PlannedRun) -> Iterator[None]:
    """Make torch quick and repeatable. The caller gets its own settings back."""
    # Once glibc has freed a block this large, it keeps the memory of smaller ones. Otherwise it
    # hands each batch's tensors back to the system, and a fifth of the time goes on page faults.
    np.empty(31 << 20, np.uint8)
    with generators_borrowed(), contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(plan.threads)
        is_cuda = checked_device(plan.settings.device_name).type == "cuda"
        if is_cuda and not torch.are_deterministic_algorithms_enabled():
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS needs it to repeat
            stack.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
        yield


@contextlib.contextmanager
def _interruptions() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM wait for the end of an update, so that what is saved is whole."""
    interrupted = threading.Event()
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.signal(number, lambda *_: interrupted.set())
                stack.callback(signal.signal, number, handler)
        yield interrupted


def _line_of(validation: Validation) -> str:
    line = (
        f"{validation.seconds:6.0f} s {validation.steps:>12,} steps {validation.win_rate:6.1%} won"
    )
    return line + _how_played(validation)


def _how_played(validation: Validation) -> str:
    return f" at temperature {validation.temperature:g}" if validation.temperature else ""


def _speed(recorder: Recorder) -> str:
    return f"{recorder.steps / max(recorder.seconds, 1e-9):,.0f} steps a second"


def _summary(trainer: Trainer) -> list[str]:
    recorder = trainer.recorder
    best = trainer.best
    low, high = wilson_interval(best.won, best.games)
    result = f"{best.win_rate:.1%} ({low:.1%}–{high:.1%})"
    if "reward" in trainer.settings.options:
        result += f", mean return {best.mean_return:.4g}"
    return [
        f"{recorder.steps:,} steps in {recorder.seconds:.0f} s ({_speed(recorder)})",
        f"best on {best.games:,} validation deals: {result}{_how_played(best)}",
    ]


def _tell_how_to_resume(out: Path) -> None:
    notice(f"interrupted and saved in {with_slashes(out)}; add --resume to go on")


def _tell_how_to_score(plan: PlannedRun, out: Path) -> None:
    settings = plan.settings
    if settings.policy.startswith("__main__:"):  # no command can import that class
        print("score it by giving `benchmark` the run that `train` returns")
        return
    words = ["kabale", "benchmark", settings.game]
    if not find_task(settings.game):
        words += ["--option", pairs_in_words(settings.scored_options().as_dict())]
    agent = with_slashes(out)
    if agent in BUILT_IN:
        agent = f"./{agent}"
    if settings.policy_entry.needs_users_class:
        agent += f"@policy={split_name(settings.policy)[0]}"
    words += ["--agent", agent]
    # A run of less than the budget is a trial, which should leave the test deals alone.
    if (read_stored_run(plan.recorder.folder.path).record.steps or 0) < BUDGET:
        words += ["--seed", "validation"]
    print("score it with:", command_line(words))
