"""A training run of any algorithm: its counted steps, its validations and its folder."""

import atexit
from dataclasses import replace
from pathlib import Path
from typing import Any

from kabale_agents.core.playing import agent_seed
from kabale_agents.core.traits import RAW_CARDS
from kabale_agents.loading import AgentSource
from kabale_env.deals.streams import deal_choices
from kabale_env.games import find_game
from kabale_env.options import rules_of
from kabale_env.run_record import RunRecord, differences_in_words, method_differences
from kabale_env.run_record.folder import OF_EVERY_RUN, StoredRun, read_stored_run
from kabale_env.run_record.lengths import with_length
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, user_path, write_json
from kabale_env.support.notices import notice
from kabale_env.tasks import BUDGET, SCORED_DEALS, find_task
from kabale_env.vector import PatienceVectorEnv
from kabale_training.commands import with_slashes
from kabale_training.learning.deals import deal_lines, refuse_test_deals
from kabale_training.learning.meter import Meter
from kabale_training.learning.recorded_env import RecordedEnv
from kabale_training.learning.recorder import Recorder, Schedule, new_stored_run, validations_in
from kabale_training.learning.run_folder import RunFolder
from kabale_training.learning.user_settings import method_settings
from kabale_training.reports.results import Results
from kabale_training.results.model import Entry
from kabale_training.results.reading import read_results
from kabale_training.scoring.benchmarking import benchmark
from kabale_training.workers.generators import generators_kept, seed_generators
from kabale_training.workers.items import DEFAULT_GAMES

# The latest run in each folder. A new one takes its place, so a notebook's cell can be run again.
_RECORDERS: dict[Path, Recorder] = {}


class TrainingRun:
    """One seed of your own algorithm at a task, recorded so that `compare` can rank it.

    `settings` are your hyperparameters, as a mapping or a `Namespace`: runs count as seeds of one
    method only if theirs are equal. A folder `out` that is not empty needs `overwrite=True`, which
    replaces its run, or `resume=True`, which goes on with its steps, its clock and its curve.
    Neither touches a file of yours.
    """

    def __init__(
        self,
        task: str,
        out: PathLike,
        *,
        seed: int = 0,
        settings: Any = None,
        budget: int = BUDGET,
        validations: int = 6,
        validation_games: int = 2000,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        import kabale_training.reports.curves  # noqa: F401  # so that a missing extra is told now

        if resume and overwrite:
            raise ValueError("give resume=True or overwrite=True, not both")
        self.budget = whole_number("budget", budget, 1)
        self._seed = whole_number("seed", seed, 0)
        self._task = (find_task(task) or find_game(task)).name
        self._label = with_slashes(user_path(out))
        schedule = Schedule(
            steps=self.budget,
            minutes=None,
            validations=whole_number("validations", validations, 1),
            validation_games=whole_number("validation_games", validation_games, 1),
        )
        record = RunRecord(
            policy=None,
            settings=method_settings(settings, self._seed, user_path(out))
            | {"budget": self.budget},
            seed=self._seed,
            uses=[RAW_CARDS],
            steps=0,
            finished=False,
        )
        stored = new_stored_run(self._task, rules_of(task, None, None)[1], record, OF_EVERY_RUN)

        folder = RunFolder(user_path(out))
        folder.check_is_folder()
        if not (overwrite or resume):
            folder.check_is_empty("resume=True to go on with its run, or overwrite=True")
        self._recorder = _open_recorder(folder, stored, schedule, resume)
        self._meter = Meter(self._recorder)
        self._first_step = self._recorder.steps
        self._envs_made = 0

    @property
    def steps(self) -> int:
        """The moves made in the envs of `make_envs`. With envs of your own, set it yourself."""
        return self._recorder.steps

    @steps.setter
    def steps(self, steps: int) -> None:
        self._meter.declare_steps(whole_number("steps", steps, 0))

    def make_envs(self, num_envs: int, **keywords: Any) -> PatienceVectorEnv:
        """The task's vector env, seeded by the run. It takes the keywords of `gym.make_vec`."""
        if keywords.get("deals") is not None:
            keywords["deals"] = list(deal_lines(keywords["deals"], self._task))
            refuse_test_deals(deal_choices(keywords["deals"]), self._task)
        envs = RecordedEnv(self._meter, self._task, num_envs, **keywords)
        self._envs_made += 1
        # Each run, each of its envs and each resumption gets deals of its own.
        seed = agent_seed(self._seed) * 2**32 + self._envs_made * 2**24
        envs.reset(seed=seed + self._first_step * 2**64)
        return envs

    @property
    def validation_is_due(self) -> bool:
        """At first, and then after each of `validations` equal parts of the budget."""
        return self._recorder.validation_is_due

    def validate(self, agent: Any) -> dict[str, Any]:
        """Play any agent that `benchmark` takes on the validation deals, and extend the curve.

        Returns `steps`, `seconds`, `games`, `won`, `win_rate`, `mean_foundation`, `mean_face_down`
        and `mean_return`.
        """
        self._take_up_folder()
        with generators_kept():
            seed_generators(0)
            player = AgentSource.find(agent, self._task).make(self._recorder.setting.options)
            validation = self._recorder.play_validation(player, player.traits.batch_size)
        self._recorder.add_validation(validation)
        self._recorder.save()
        return validation.figures()

    def score(
        self, agent: Any, *, games: int | None = None, jobs: int | None = 0, overwrite: bool = False
    ) -> Results:
        """Score the agent on the task's deals, as `benchmark` does, and write `results.json`.

        It plays in this process, unless `jobs` asks for workers. An earlier result with more games
        or fewer errors stays in the file, unless `overwrite=True`.
        """
        if not self.steps:
            raise ValueError("the run has no steps: use its make_envs, or set run.steps")
        if games is None:
            games = SCORED_DEALS if find_task(self._task) else DEFAULT_GAMES
        games = whole_number("games", games, 1)
        self._take_up_folder()
        self._recorder.save()
        self._recorder.write_what_is_left()

        record = self._recorder.current_record()
        record.scored_step = record.steps
        test_deals_met = self._recorder.stored.test_deals_met
        record.scored_deals_seen = sum(number < games for number in test_deals_met)
        source = replace(AgentSource.find(agent, self._task), run=record)
        self._meter.stop()
        results = benchmark(self._task, {self._label: source}, games=games, jobs=jobs, restart=True)
        self._keep(results.as_dict(), overwrite)
        self._recorder.unlock()
        return results

    def _take_up_folder(self) -> None:
        """Before anything is written. `score` lets go of the folder, and training may go on."""
        if _RECORDERS.get(self._recorder.folder.path) is not self._recorder:
            raise ValueError(f"a later TrainingRun has taken over {self._label}")
        self._recorder.lock()
        self._meter.update_record()

    def _keep(self, results: dict[str, Any], overwrite: bool) -> None:
        file = self._recorder.folder.results
        [result] = results["results"]
        earlier = None if overwrite else _entry_in(file)
        if earlier and (
            earlier.totals.games > result["games"] or earlier.errors < result["errors"]
        ):
            notice(
                f"{self._label}/{file.name} keeps its result of {earlier.totals.games:,} games "
                f"with {earlier.errors:,} errors: to replace it, score with overwrite=True"
            )
        else:
            write_json(file, results)


def _entry_in(file: Path) -> Entry | None:
    """None if the file is missing or damaged."""
    try:
        scores = read_results(file)
    except ValueError:
        return None
    return next(iter(scores.entries.values()), None) if scores else None


def _open_recorder(
    folder: RunFolder, stored: StoredRun, schedule: Schedule, resume: bool
) -> Recorder:
    """Lock the folder, and start a run in it or go on with the one that is there."""
    place = RunFolder(folder.path.resolve())  # the script may change its current folder later
    earlier = _RECORDERS.get(place.path)
    if earlier:
        _save_if_open(earlier)
    goes_on = resume and bool(folder.files_of_run())
    if goes_on:
        stored = _resumed(folder.path, stored)
    else:
        folder.check_may_write(stored.files)
    recorder = Recorder(place, stored, schedule)
    if earlier:
        earlier.unlock()
    recorder.lock()
    _RECORDERS[place.path] = recorder
    if goes_on:
        recorder.history = validations_in(folder.path)
    else:
        recorder.start()
    recorder.tell_of_other_methods()
    return recorder


def _resumed(path: Path, wanted: StoredRun) -> StoredRun:
    """The run in the folder, with the wanted budget. All else must be as it was."""
    stored = read_stored_run(path)
    record = stored.record
    if record.command:
        raise ValueError(f"{path} holds a run of kabale train: go on with its --resume")
    differences = method_differences(_as_asked_for(stored), _as_asked_for(wanted))
    if differences:
        raise ValueError(
            f"cannot resume {path}: its run and this one differ in "
            f"{differences_in_words(differences)}"
        )
    length = {"budget": wanted.record.settings["budget"]}
    record.settings = with_length(record.settings, length, units=["budget"])
    record.uses = record.uses or wanted.record.uses
    record.resumes += 1
    return stored


def _as_asked_for(stored: StoredRun) -> RunRecord:
    """What a resumed run must have in common with the one that it goes on with."""
    settings = dict(stored.record.settings)
    settings.pop("budget", None)
    settings.pop("first_length", None)
    task = find_task(stored.game) or find_game(stored.game)
    settings |= {"the task": task.name, "seed": stored.record.seed}
    return RunRecord(policy=None, settings=settings)


def _save_if_open(recorder: Recorder) -> None:
    if recorder.is_locked and recorder.folder.about.exists():
        recorder.save()


@atexit.register
def _save_open_runs() -> None:
    """A script that ends without a score, as after Ctrl-C, leaves its exact count of steps."""
    for recorder in _RECORDERS.values():
        _save_if_open(recorder)
        recorder.unlock()
