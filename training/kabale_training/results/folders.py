"""What a training run's folder says of its run, and its results if it has been scored."""

import re
from pathlib import Path

from kabale_env.options import rules_of
from kabale_env.run_record.folder import ABOUT, RESULTS, StoredRun, read_stored_run
from kabale_env.tasks import find_task
from kabale_training.commands import with_slashes
from kabale_training.results.model import Scores, Setting
from kabale_training.results.reading import read_results


def seed_folders(folder: Path) -> dict[Path, int]:
    """The runs named `seed-N` in it, in the order of their seeds."""
    seeds = {}
    for path in folder.glob("seed-*/"):
        if match := re.fullmatch(r"seed-(\d+)", path.name):
            seeds[path] = int(match[1])
    return {path: seeds[path] for path in sorted(seeds, key=seeds.__getitem__)}


def setting_of(stored: StoredRun) -> Setting:
    """The rules that a run is validated and scored under."""
    game, options = rules_of(stored.game, None, None, stored.options)
    task = find_task(stored.game)
    return Setting(game=game, options=options, task=task.name if task else None)


def scores_of_run(folder: Path, group: str) -> Scores:
    """Its one result is named after the folder. Without one, its curve is filed under `group`."""
    scores = read_results(folder / RESULTS) if (folder / RESULTS).exists() else None
    if scores is None:
        stored = read_stored_run(folder)
        return Scores(setting_of(stored), unscored={group: [stored.record]})
    if len(scores.entries) != 1:
        raise ValueError(f"{folder / RESULTS} holds several agents: name that file itself")
    [entry] = scores.entries.values()
    entry.agent = with_slashes(folder)
    scores.entries = {entry.agent: entry}
    if entry.training and (folder / ABOUT).exists():
        steps_now = read_stored_run(folder).record.steps or 0
        if steps_now > entry.training_steps:
            entry.warnings.append(
                f"it was scored after {entry.training_steps:,} steps, and has since trained on "
                f"to {steps_now:,}: score it again"
            )
    return scores
