"""A training run of any algorithm: its counted steps, its validations and its folder."""

import contextlib
import functools
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.playing import agent_seed, play_batch
from kabale_agents.core.traits import RAW_CARDS
from kabale_agents.loading import AgentSource
from kabale_env.deals.streams import benchmark_deals, deal_choices
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.options import Options, rules_of
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, user_path, write_json
from kabale_env.support.notices import notice
from kabale_env.tasks import BUDGET, find_task
from kabale_env.vector import PatienceVectorEnv
from kabale_training.learning.run_folder import RunFolder, Validation, refuse_test_deals
from kabale_training.reports.results import Results
from kabale_training.results.folders import read_run
from kabale_training.results.model import Point, Setting, Totals, Training
from kabale_training.results.outcomes import OUTCOME
from kabale_training.scoring.benchmarking import benchmark
from kabale_training.workers.generators import generators_kept, seed_generators

_LOCKS: dict[Path, contextlib.ExitStack] = {}  # so that a notebook's cell can be run again


class TrainingRun:
    """One seed of your own algorithm at a task, recorded so that `compare` can rank it.

    `settings` are your hyperparameters: runs count as seeds of one method only if theirs are equal.
    A folder `out` that is not empty needs `overwrite=True`.
    """

    def __init__(
        self,
        task: str,
        out: PathLike,
        *,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        budget: int = BUDGET,
        validations: int = 6,
        validation_games: int = 2000,
        overwrite: bool = False,
    ) -> None:
        self._begin(task, {}, RunFolder(user_path(out)), seed, validations, validation_games)
        self.budget = whole_number("budget", budget, 1)
        given = {name: value for name, value in (settings or {}).items() if name != "seed"}
        given = json.loads(json.dumps({"budget": self.budget} | given, default=str))
        self._folder.check_is_free(overwrite, "overwrite=True to replace its run")
        _LOCKS.pop(path := self._folder.path.resolve(), contextlib.ExitStack()).close()
        _LOCKS.setdefault(path, contextlib.ExitStack()).enter_context(self._folder.locked())
        self._folder.create({"game": task, "seed": self._seed, "steps": budget, "settings": given})

    def _begin(
        self, name: str, options: Any, folder: RunFolder, seed: int, parts: int, games: int
    ) -> None:
        from kabale_training.reports.curves import draw_curves

        task, (game, rules) = find_task(name), rules_of(name, None, None, options)
        self._setting = Setting(game=game, options=rules, task=task and task.name)
        self._draw = functools.partial(draw_curves, folder.curve, self._setting)
        self._name, self._folder, self._seed = name, folder, whole_number("seed", seed, 0)
        self._validations = whole_number("validations", parts, 1)
        self._validation_games = whole_number("validation_games", games, 1)
        self._steps, self._is_counted, self._envs_made = 0, True, 0
        self._started = time.perf_counter()
        self._history: list[Validation] = []
        self._unsaved: dict[str, Callable[[], None]] = {}

    @property
    def steps(self) -> int:
        """Those taken in the envs of `make_envs`. With envs of your own, set it yourself."""
        return self._steps

    @steps.setter
    def steps(self, steps: int) -> None:
        self._steps, self._is_counted = whole_number("steps", steps, 0), False

    def make_envs(self, num_envs: int, **keywords: Any) -> PatienceVectorEnv:
        """The task's vector env, seeded by the run. It takes the keywords of `gym.make_vec`."""
        if keywords.get("deals") is not None:
            keywords["deals"] = list(keywords["deals"])
            refuse_test_deals(deal_choices(keywords["deals"]), self._name)
        envs = _CountingEnv(self._name, num_envs, **keywords)
        envs.run, self._envs_made = self, self._envs_made + 1
        envs.reset(seed=agent_seed(self._seed) * 2**32 + self._envs_made * 2**24)
        return envs

    @property
    def _seconds(self) -> float:
        return time.perf_counter() - self._started

    def _share(self, steps: int, seconds: float) -> float:
        """Of the whole run."""
        return steps / self.budget

    @property
    def validation_is_due(self) -> bool:
        """At first, and then after each of `validations` equal parts of the budget."""
        if not self._history:
            return True
        now, then = self._share(self._steps, self._seconds), self._share(*self._history[-1][:2])
        return int(self._validations * now) > int(self._validations * then)

    def validate(self, agent: Any) -> dict[str, Any]:
        """Play any agent that `benchmark` takes on the validation deals, and extend the curve.

        Returns `steps`, `seconds`, `games`, `won`, `win_rate`, `mean_foundation`, `mean_face_down`
        and `mean_return`.
        """
        with generators_kept():
            seed_generators(0)
            player = AgentSource.find(agent, self._name).make(self._setting.options)
            point = self._validate(player, player.traits.batch_size)
        self._save_history()
        return point._asdict()

    def _validate(self, player: BatchAgent, at_once: int) -> Validation:
        game, count = find_game(self._name), self._validation_games
        options, seconds, outcomes = Options.checked(game, self._setting.options), self._seconds, []
        for first in range(0, count, at_once):
            numbers = range(count)[first : first + at_once]
            deals, seeds = benchmark_deals("validation", numbers), list(map(agent_seed, numbers))
            games = play_batch(player, game, options, deals, seeds)
            outcomes += [played.outcome(game, options) for played in games]
        totals = Totals.of(np.array(outcomes, OUTCOME), self._setting)
        figures = (round(getattr(totals, name), 4) for name in Validation._fields[2:])
        self._history.append(point := Validation(self._steps, seconds, *figures))
        return point

    def _save_history(self) -> None:
        curve = [Point.checked(point._asdict()) for point in self._history]
        label = f"{self._validation_games:,} validation deals"
        self._save("progress", lambda: self._folder.save_history(self._history))
        self._save("curve", lambda: self._draw({label: [curve]}))

    def _save(self, name: str, write: Callable[[], None]) -> None:
        """On Windows a file cannot be replaced while it is open, which must not end the run."""
        try:
            write()
            self._unsaved.pop(name, None)
        except PermissionError as error:
            if name not in self._unsaved:
                notice(f"{error} Training goes on, and tries again later.")
            self._unsaved[name] = write

    def _save_what_is_left(self) -> None:
        for name, write in list(self._unsaved.items()):
            self._save(name, write)
        if self._unsaved:
            notice(f"these files of the run are out of date: {', '.join(self._unsaved)}")

    def score(self, agent: Any, *, games: int | None = None, jobs: int | None = None) -> Results:
        """Score the agent on the task's deals, as `benchmark` does, and write `results.json`."""
        if not self._steps:
            raise ValueError("the run has no steps: use its make_envs, or set run.steps")
        self._save_what_is_left()
        label = str(self._folder.path)
        results = benchmark(self._name, {label: agent}, games=games, jobs=jobs, restart=True)
        entry, run = results._scores.entries[label], read_run(self._folder.path)[1]
        stored = entry.training or Training()  # of weights that the agent brought along
        run.steps = run.scored_step = max(self._steps, stored.steps or 0)
        run.steps_counted, run.finished, run.rules = (
            self._is_counted,
            True,
            stored.rules or run.rules,
        )
        run.scored_deals_seen = stored.scored_deals_seen
        entry.training, entry.uses = run, list(dict.fromkeys([RAW_CARDS, *entry.uses]))
        write_json(self._folder.results, results.as_dict())
        _LOCKS.pop(self._folder.path.resolve(), contextlib.ExitStack()).close()
        return results


class _CountingEnv(PatienceVectorEnv):
    run: TrainingRun

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        result = super().step(actions)
        self.run._steps += self.num_envs
        return result
