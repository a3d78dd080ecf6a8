"""The results of our own agents at each task. `benchmarks/baselines.py` makes the files here."""

import lzma
from pathlib import Path

from kabale_env.tasks import TASKS
from kabale_training.results.model import Scores, Setting
from kabale_training.results.reading import scores_in


def shipped_file(task: str) -> Path:
    return Path(__file__).with_name(f"{task}.json.xz")


def read_shipped(task: str) -> Scores:
    """As the file has them."""
    return scores_in(lzma.decompress(shipped_file(task).read_bytes()).decode())


def shipped_scores(task: str) -> Scores:
    """Marked as shipped, to stand beside a user's results."""
    scores = read_shipped(task)
    for entry in scores.entries.values():
        entry.shipped = True
    return scores


def baselines_for(setting: Setting) -> Scores:
    """For runs that have not been scored, only the curves."""
    if not setting.task:
        names = ", ".join(task.name for task in TASKS)
        raise ValueError(f"--baselines has results only for the tasks, so score one of {names}")
    scores = shipped_scores(setting.task)
    if not setting.games:
        curves_only = Scores(setting)
        for label, runs in scores.groups.items():
            records = [scores.entries[run].training for run in runs]
            curves_only.unscored[label] = [record for record in records if record]
        return curves_only
    if not setting.is_on_test_deals:
        raise ValueError(
            "--baselines has results only for the task's test deals, "
            "so score with neither --seed nor --deals"
        )
    return scores
