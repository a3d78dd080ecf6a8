"""Carrying out planned runs, in this process or on workers, with their progress on show."""

import contextlib
import os
import pickle
import shlex
import signal
import socket
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import chain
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
from kabale_env.support.failures import users_code
from kabale_env.support.notices import notice
from kabale_env.tasks import BUDGET, find_task
from kabale_training.learning.planning import PlannedRun
from kabale_training.learning.run_folder import RunFolder, Validation
from kabale_training.learning.settings import pairs_in_words
from kabale_training.learning.trainer import Trainer
from kabale_training.progress import new_progress
from kabale_training.results.folders import read_run
from kabale_training.results.intervals import wilson_interval
from kabale_training.workers.generators import generators_kept
from kabale_training.workers.items import Items
from kabale_training.workers.running import Workers
from kabale_training.workers.workload import Result, Workload


def run_here(plan: PlannedRun, callback: Callable[[dict[str, Any]], Any] | None) -> None:
    with (
        _trainer_of(plan) as trainer,
        _stop_requests() as stop,
        new_progress(TextColumn("{task.fields[status]}")) as progress,
        contextlib.closing(_new_validations(trainer)) as updates,
    ):
        bar = progress.add_task("training", total=1, status="")
        for points in updates:
            status = f"{trainer.history[-1].win_rate:.1%} won, {_speed(trainer)}"
            progress.update(bar, completed=trainer.done, status=status)
            for point in points:
                progress.console.print(_line_of(point), highlight=False)
            if stop.is_set() or (callback and any(callback(p._asdict()) for p in points)):
                break
    print(*_summary(trainer), sep="\n")
    if trainer.done < 1 and stop.is_set():
        notice(f"interrupted and saved in {plan.folder.path}; add --resume to go on")
        raise KeyboardInterrupt
    _tell_how_to_score(plan, plan.folder.path)


def run_on_workers(plans: list[PlannedRun], out: Path, ray: str | None) -> None:
    """A run is one chunk. A worker that is stopped or lost leaves its last checkpoint."""
    with Workers(
        None if ray else max(available_cores() // plans[0].threads, 1), ray, restart=True
    ) as workers:
        workers.on_items({}, out / ".training.tmp", _as_items(plans))
        workers.finish([_TrainWorkload(plans[0].threads, plans[0].settings.device)])
        for plan, result in zip(plans, workers.journal.results(0), strict=True):
            print(f"seed {plan.settings.seed}:", "; ".join(result["summary"]))
    _tell_how_to_score(plans[0], out)


def _as_items(plans: list[PlannedRun]) -> Items:
    """Each is pickled, since a user's class may exist only here."""
    moved = (plan._replace(folder=RunFolder(plan.folder.path.resolve())) for plan in plans)
    with users_code("send the network's class to a worker"):
        pickled = list(map(cloudpickle.dumps, moved))
    return Items(len(plans), {}, lambda numbers: [pickled[number] for number in numbers])


@dataclass
class _TrainWorkload(Workload):
    cores: int
    device: str
    needs_isolation = True

    def work(self, items: list[bytes]) -> Result:
        plan: PlannedRun = pickle.loads(items[0])
        if not plan.folder.settings.exists():
            raise ValueError(
                f"{socket.gethostname()} cannot see {plan.folder.path}: with --ray, "
                "--out must be on a file system that all nodes share"
            )
        with _trainer_of(plan) as trainer:
            for point in chain.from_iterable(_new_validations(trainer)):
                print(f"seed {plan.settings.seed}: {_line_of(point)}", file=sys.stderr, flush=True)
        return {"summary": _summary(trainer)}


@contextlib.contextmanager
def _trainer_of(plan: PlannedRun) -> Iterator[Trainer]:
    """With torch set up to be quick and repeatable. The caller gets its own settings back."""
    # Once glibc has freed a block this large, it keeps the memory of smaller ones. Otherwise it
    # hands each batch's tensors back to the system, and a fifth of the time goes on page faults.
    np.empty(31 << 20, np.uint8)
    with generators_kept(), contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(plan.threads)
        is_cuda = checked_device(plan.settings.device).type == "cuda"
        if is_cuda and not torch.are_deterministic_algorithms_enabled():
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS needs it to repeat
            stack.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
        trainer = Trainer(plan.settings, plan.folder, plan.own_network(), plan.command)
        plan.folder.save_settings(plan.settings)
        yield trainer


def _new_validations(trainer: Trainer) -> Generator[list[Validation], None, None]:
    """Train, and after each update yield the validations that it brought."""
    shown = len(trainer.history)
    with contextlib.closing(trainer.updates()) as updates:
        for _ in updates:
            yield trainer.history[shown:]
            shown = len(trainer.history)


def _line_of(point: Validation) -> str:
    return f"{point.seconds:6.0f} s {point.steps:>12,} steps {point.win_rate:6.1%} won"


def _speed(trainer: Trainer) -> str:
    return f"{trainer.steps / max(trainer.seconds, 1e-9):,.0f} steps a second"


def _summary(trainer: Trainer) -> list[str]:
    best, has_reward = trainer.best, "reward" in trainer.settings.options
    low, high = wilson_interval(best.won, best.games)
    earned = f", mean return {best.mean_return:.4g}" if has_reward else ""
    return [
        f"{trainer.steps:,} steps in {trainer.seconds:.0f} s ({_speed(trainer)})",
        f"best on {best.games:,} validation deals: "
        f"{best.win_rate:.1%} ({low:.1%}–{high:.1%}){earned}",
    ]


def _tell_how_to_score(plan: PlannedRun, out: Path) -> None:
    """A run of less than the budget is a trial, which should leave the test deals alone."""
    settings, is_trial = plan.settings, (read_run(plan.folder.path)[1].steps or 0) < BUDGET
    rules = ["--option", pairs_in_words(settings.scored_options().as_dict())]
    rules = [] if find_task(settings.game) else rules
    keys = f"@policy={split_name(settings.policy)[0]}" if settings.has_own_network else ""
    agent = "./" * (str(out) in BUILT_IN) + f"{out}{keys}"
    command = ["kabale", "benchmark", settings.game, *rules, "--agent", agent]
    print("score it with:", shlex.join(command + ["--seed", "validation"] * is_trial))


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM wait for the end of an update, so that what is saved is whole."""
    stop = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
