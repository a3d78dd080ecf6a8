"""What a training run's folder says of its run, and its results if it has been scored."""

import re
from pathlib import Path

from kabale_env.options import rules_of
from kabale_env.run_record.folder import ABOUT as ABOUT
from kabale_env.run_record.folder import PROGRESS as PROGRESS
from kabale_env.run_record.folder import RESULTS as RESULTS
from kabale_env.run_record.folder import SETTINGS as SETTINGS
from kabale_env.run_record.folder import read_stored_run
from kabale_env.tasks import find_task
from kabale_training.results import model
from kabale_training.results.model import Scores, Setting
from kabale_training.results.reading import read_results


def seed_folders(folder: Path) -> dict[Path, int]:
    """The runs named `seed-N` in it, in the order of their seeds."""
    matches = {path: re.fullmatch(r"seed-(\d+)", path.name) for path in folder.glob("seed-*/")}
    seeds = {path: int(match[1]) for path, match in matches.items() if match}
    return dict(sorted(seeds.items(), key=lambda pair: pair[1]))


def read_run(folder: Path) -> tuple[Setting, model.Training]:
    stored = read_stored_run(folder)
    game, options = rules_of(stored.game, None, None, stored.options)
    task = find_task(stored.game)
    setting = Setting(game=game, options=options, task=task.name if task else None)
    return setting, model.Training.checked(stored.record.model_dump())


def scores_of_run(folder: Path, group: str) -> Scores:
    """Its one result is named after the folder. Without one, its curve is filed under `group`."""
    if (folder / RESULTS).exists() and (scores := read_results(folder / RESULTS)):
        if len(scores.entries) != 1:
            raise ValueError(f"{folder / RESULTS} holds several agents: name that file itself")
        [entry] = scores.entries.values()
        entry.agent = folder.as_posix()
        scores.entries = {entry.agent: entry}
        return scores
    setting, training = read_run(folder)
    return Scores(setting, unscored={group: [training]})
