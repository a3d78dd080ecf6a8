"""The recorder of a run: its folder, its lock, its record, its validations and its curve.

`TrainingRun` owns one, and so does the loop of `kabale train`.
"""

import contextlib
import csv
import platform
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.playing import agent_seed, play_batch
from kabale_env.deals.streams import benchmark_deals
from kabale_env.games import find_game
from kabale_env.options import Options, learnt_rules
from kabale_env.run_record import Point, RunRecord, differences_in_words, method_differences
from kabale_env.run_record.folder import PROGRESS, StoredRun, read_stored_run, read_validations
from kabale_env.simulation import uncounted
from kabale_env.support.files import replacing, write_json
from kabale_env.support.notices import notice
from kabale_training.learning.run_folder import RunFolder
from kabale_training.results.folders import seed_folders, setting_of
from kabale_training.results.model import Totals
from kabale_training.results.outcomes import OUTCOME

_PACKAGES = ("kabale", "gymnasium", "numba", "numpy", "torch", "jax")


class Validation(NamedTuple):
    """A row of progress.csv."""

    steps: int
    seconds: float
    games: int
    won: int
    win_rate: float
    mean_foundation: float
    mean_face_down: float
    mean_return: float | None = None  # early runs did not record it
    temperature: float | None = None  # the better one, where two were tried

    def figures(self) -> dict[str, Any]:
        """As users get them."""
        return {name: value for name, value in self._asdict().items() if value is not None}


def validations_in(folder: Path) -> list[Validation]:
    """The rows of a run's progress.csv."""
    try:
        return TypeAdapter(list[Validation]).validate_python(read_validations(folder))
    except (TypeError, ValueError):
        raise ValueError(f"{folder / PROGRESS} is damaged") from None


class Schedule(NamedTuple):
    """How long a run is, in steps or else in minutes, and how it is validated."""

    steps: int | None
    minutes: float | None
    validations: int
    validation_games: int

    def share(self, steps: int, seconds: float) -> float:
        """The share of the run that is over after so much."""
        if self.steps is not None:
            return steps / self.steps
        assert self.minutes is not None
        return seconds / (60 * self.minutes)


def new_stored_run(
    game: str, options: Mapping[str, Any], record: RunRecord, files: Sequence[str]
) -> StoredRun:
    installed = (found for name in _PACKAGES for found in metadata.distributions(name=name))
    return StoredRun(
        env=find_game(game).env_id,
        game=game,
        options=dict(options),
        record=record,
        files=list(files),
        python=platform.python_version(),
        versions={found.name: found.version for found in installed},
    )


class Recorder:
    """Its owner sets `steps` and `seconds`, notes other facts in `record`, and calls `save`."""

    def __init__(self, folder: RunFolder, stored: StoredRun, schedule: Schedule) -> None:
        self.folder = folder
        self.stored = stored
        self.record = stored.record
        self.schedule = schedule
        self.setting = setting_of(stored)
        self.steps = (self.record.steps or 0) - self.record.init_steps  # of this run alone
        self.seconds = stored.seconds
        self.history: list[Validation] = []
        self._lock: contextlib.ExitStack | None = None
        self._unsaved: dict[str, Callable[[], None]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets no lock. The process that waits for it keeps that."""
        return vars(self) | {"_lock": None, "_unsaved": {}}

    @property
    def is_locked(self) -> bool:
        return self._lock is not None

    def lock(self) -> None:
        if self._lock is None:
            lock = contextlib.ExitStack()
            lock.enter_context(self.folder.locked())
            self._lock = lock

    def unlock(self) -> None:
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def start(self) -> None:
        """Begin a new run, in place of any earlier one."""
        self.folder.check_may_write(self.stored.files)
        self.folder.remove_run()
        write_json(self.folder.about, self._as_json())

    def tell_of_other_methods(self) -> None:
        """Say now, and not after all the training, if the `seed-N` beside it are another method."""
        siblings = seed_folders(self.folder.path.parent)
        if self.folder.path not in siblings:
            return
        for path in siblings:
            if path != self.folder.path and (differences := self._differences_from(path)):
                notice(
                    f"{path.name} and this run will not count as seeds of one method: "
                    f"they differ in {differences_in_words(differences)}"
                )
                return

    def _differences_from(self, path: Path) -> dict[str, tuple[str, str]]:
        try:
            other = read_stored_run(path)
        except ValueError:
            return {}
        return method_differences(_as_planned(other), _as_planned(self.stored))

    @property
    def share_done(self) -> float:
        return min(self.schedule.share(self.steps, self.seconds), 1)

    @property
    def validation_is_due(self) -> bool:
        """At first, and then after each of the run's equal parts."""
        if not self.history:
            return True
        latest = self.history[-1]
        parts_now = int(self.schedule.validations * self.schedule.share(self.steps, self.seconds))
        parts_then = int(
            self.schedule.validations * self.schedule.share(latest.steps, latest.seconds)
        )
        return parts_now > parts_then

    def play_validation(self, player: BatchAgent, at_once: int) -> Validation:
        """Play the validation deals, `at_once` in a batch. `add_validation` keeps the result."""
        game = find_game(self.setting.game)
        options = Options.checked(game, self.setting.options)
        all_numbers = range(self.schedule.validation_games)
        outcomes = []
        with uncounted():
            for first in all_numbers[::at_once]:
                numbers = all_numbers[first : first + at_once]
                deals = benchmark_deals("validation", numbers)
                seeds = [agent_seed(number) for number in numbers]
                games = play_batch(player, game, options, deals, seeds)
                outcomes += [played.outcome(game, options) for played in games]
        totals = Totals.of(np.array(outcomes, OUTCOME), self.setting)
        assert totals.mean_return is not None
        return Validation(
            steps=self.steps,
            seconds=self.seconds,
            games=totals.games,
            won=totals.won,
            win_rate=round(totals.win_rate, 4),
            mean_foundation=round(totals.mean_foundation, 4),
            mean_face_down=round(totals.mean_face_down, 4),
            mean_return=round(totals.mean_return, 4),
        )

    def add_validation(self, validation: Validation) -> None:
        self.history.append(validation)
        self.write("progress", self._write_progress)
        self.write("curve", self._draw_curve)

    def current_record(self) -> RunRecord:
        """A copy of the record, brought up to date."""
        self.record.steps = self.record.init_steps + self.steps
        self.record.curve = self._curve()
        return self.record.model_copy(deep=True)

    def save(self) -> None:
        self.write("record", lambda: write_json(self.folder.about, self._as_json()))

    def write(self, name: str, write: Callable[[], None]) -> None:
        """On Windows a file cannot be replaced while it is open, which must not end the run."""
        try:
            write()
        except PermissionError as error:
            if name not in self._unsaved:
                notice(f"{error} Training goes on, and tries again later.")
            self._unsaved[name] = write
        else:
            self._unsaved.pop(name, None)

    def write_what_is_left(self) -> None:
        for name, write in list(self._unsaved.items()):
            self.write(name, write)
        if self._unsaved:
            notice(f"these files of the run are out of date: {', '.join(self._unsaved)}")

    def _as_json(self) -> dict[str, Any]:
        changes = {"record": self.current_record(), "seconds": self.seconds}
        return self.stored.model_copy(update=changes).as_json()

    def _curve(self) -> list[Point]:
        return [Point.checked(validation._asdict()) for validation in self.history]

    def _write_progress(self) -> None:
        with replacing(self.folder.progress) as file:
            csv.writer(file, lineterminator="\n").writerows([Validation._fields, *self.history])

    def _draw_curve(self) -> None:
        from kabale_training.reports.curves import draw_curves

        label = f"{self.schedule.validation_games:,} validation deals"
        draw_curves(self.folder.curve, self.setting, {label: [self._curve()]})


def _as_planned(stored: StoredRun) -> RunRecord:
    """With the rules that it will be scored under, since a new run has played none yet."""
    return stored.record.model_copy(update={"rules": learnt_rules(stored.env, stored.options)})
