"""What a training run's folder says of its run, and its results if it has been scored."""

import csv
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from kabale_env.options import learnt_rules, rules_of
from kabale_env.support.files import numbered_lines
from kabale_env.tasks import find_task
from kabale_training.results.model import Point, Scores, Setting, Training
from kabale_training.results.reading import read_results

ABOUT, SETTINGS, PROGRESS, RESULTS = "run.json", "settings.toml", "progress.csv", "results.json"


def seed_folders(folder: Path) -> dict[Path, int]:
    """The runs named `seed-N` in it, in the order of their seeds."""
    matches = {path: re.fullmatch(r"seed-(\d+)", path.name) for path in folder.glob("seed-*/")}
    seeds = {path: int(match[1]) for path, match in matches.items() if match}
    return dict(sorted(seeds.items(), key=lambda pair: pair[1]))


def _lines(path: Path) -> list[str]:
    return [line for _, line in numbered_lines(path)] if path.exists() else []


def read_run(folder: Path) -> tuple[Setting, Training]:
    if not (folder / ABOUT).exists():
        raise ValueError(f"{folder} holds no {ABOUT}: it is not a training run's folder")
    try:
        about: dict[str, Any] = json.loads("\n".join(_lines(folder / ABOUT)))
        about |= tomllib.loads("\n".join(_lines(folder / SETTINGS)))
        rows = [
            {name: float(cell) for name, cell in row.items() if cell}
            for row in csv.DictReader(_lines(folder / PROGRESS))
        ]
        last = rows[-1] if rows else {"steps": 0, "seconds": 0}
        is_timed, task = "minutes" in about, find_task(about["game"])
        rules = rules_of(
            about["game"], about.get("draw"), about.get("passes"), about.get("options")
        )
        about |= {
            "finished": last["seconds"] >= 60 * about["minutes"]
            if is_timed
            else last["steps"] >= about["steps"],
            "steps": last["steps"] + about.get("init_steps", 0),
            "rules": learnt_rules(*rules),
            "curve": list(map(Point.checked, rows)),
        }
        setting = Setting(game=rules[0], options=rules[1], task=task and task.name)
        return setting, Training.checked(about)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the run in {folder} is damaged: {error}") from None


def scores_of_run(folder: Path, group: str) -> Scores:
    """Its one result is named after the folder. Without one, its curve is filed under `group`."""
    if (folder / RESULTS).exists() and (scores := read_results(folder / RESULTS)):
        if len(scores.entries) != 1:
            raise ValueError(f"{folder / RESULTS} holds several agents: name that file itself")
        [entry] = scores.entries.values()
        entry.agent, scores.entries = str(folder), {str(folder): entry}
        return scores
    setting, training = read_run(folder)
    return Scores(setting, unscored={group: [training]})
