"""The results of our own agents at each task. `benchmarks/baselines.py` makes the files here."""

import gzip
import json
from pathlib import Path

from kabale_env.tasks import TASKS
from kabale_training.scoring.claims import standings_in
from kabale_training.scoring.standings import Standings


def shipped_file(task: str) -> Path:
    return Path(__file__).with_name(f"{task}.json.gz")


def shipped_standings(task: str | None) -> Standings:
    if task is None:
        names = ", ".join(task.name for task in TASKS)
        raise ValueError(f"--baselines needs results that were scored under a task: {names}")
    standings = standings_in(json.loads(gzip.decompress(shipped_file(task).read_bytes())))
    for figures, _ in standings.scores.values():
        figures["shipped"] = True
    return standings
