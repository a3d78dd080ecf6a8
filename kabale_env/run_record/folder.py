"""The files of a training run's folder, and the record that they hold."""

import csv
import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from kabale_env.options import learnt_rules, rules_of
from kabale_env.run_record import RunRecord
from kabale_env.run_record.migration import record_in_folder, settings_in
from kabale_env.support.files import numbered_lines
from kabale_env.support.schema import Schema

# Every run writes these.
ABOUT = "run.json"
PROGRESS = "progress.csv"
CURVE = "learning-curve.png"
RESULTS = "results.json"
OF_EVERY_RUN = (ABOUT, PROGRESS, CURVE, RESULTS)

# `kabale train` writes these too, and the last two if it was given deals or starting weights.
SETTINGS = "settings.toml"
CHECKPOINT = "checkpoint.npz"
BEST = "best.npz"
LAST = "last.npz"
TENSORBOARD = "tensorboard"
OF_THE_TRAINER = (SETTINGS, CHECKPOINT, BEST, LAST, TENSORBOARD)
DEALS = "deals.txt"
INIT = "init.npz"
_ALL_NAMES = (*OF_EVERY_RUN, *OF_THE_TRAINER, DEALS, INIT)

FORMAT = 2


class StoredRun(Schema):
    """What run.json holds. In the file, the record's keys stand beside the others."""

    model_config = ConfigDict(extra="ignore")

    env: str
    game: str  # or a task
    options: dict[str, Any]  # of the game that is scored
    record: RunRecord
    seconds: float = 0.0
    test_deals_met: list[int] = Field(default_factory=list)  # their numbers
    files: list[str]  # the names that the run writes; all else in its folder is the user's
    network: dict[str, Any] | None = None  # the name, keys and digest of a user's network
    python: str = ""
    versions: dict[str, str] = Field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **self.record.model_dump(), **self.model_dump(exclude={"record"})}


def files_of_run(folder: Path) -> list[str]:
    """The names of the files that belong to the run in a folder. Without a run there are none."""
    try:
        about = _read_about(folder)
        names = _files_of_format_1(folder, about) if about["format"] == 1 else about["files"]
        return [name for name in _ALL_NAMES if name in names and "env" in about]
    except (KeyError, TypeError, ValueError, RecursionError):
        return []  # some other program's run.json, or none


def read_stored_run(folder: Path) -> StoredRun:
    if not (folder / ABOUT).exists():
        raise ValueError(f"{folder} holds no {ABOUT}: it is not a training run's folder")
    try:
        about = _read_about(folder)
        if about["format"] == 1:
            return _of_format_1(folder, about)
        if about["format"] == FORMAT:
            return StoredRun.checked(about | {"record": about})
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"the run in {folder} is damaged: {error}") from None
    raise ValueError(f"{folder / ABOUT} has format {about['format']!r}; this kabale reads {FORMAT}")


def read_validations(folder: Path) -> list[dict[str, float]]:
    """The rows of progress.csv, without their empty cells."""
    rows = csv.DictReader(_lines(folder / PROGRESS))
    return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]


def _of_format_1(folder: Path, about: dict[str, Any]) -> StoredRun:
    """The record was spread over three files."""
    settings = _settings_of_format_1(folder, about)
    validations = read_validations(folder)
    name = settings.get("game") or about["game"]
    game, options = rules_of(
        name, settings.get("draw"), settings.get("passes"), settings.get("options")
    )
    record = record_in_folder(about, settings, validations)
    record["rules"] = learnt_rules(game, options)
    stored = about | {"game": name, "options": options, "record": record}
    stored["seconds"] = validations[-1]["seconds"] if validations else 0.0
    stored["files"] = _files_of_format_1(folder, about)
    return StoredRun.checked(stored)


def _settings_of_format_1(folder: Path, about: dict[str, Any]) -> dict[str, Any]:
    """Only `kabale train` had a command. In any other run, a settings.toml is the user's."""
    if "command" not in about:
        return {}
    return tomllib.loads("\n".join(_lines(folder / SETTINGS)))


def _files_of_format_1(folder: Path, about: dict[str, Any]) -> list[str]:
    if "command" not in about:
        return list(OF_EVERY_RUN)
    names = [*OF_EVERY_RUN, *OF_THE_TRAINER]
    if "deals" in settings_in(str(about["command"])):
        names.append(DEALS)
    if "init_steps" in about:
        names.append(INIT)
    return names


def _read_about(folder: Path) -> Any:
    return json.loads("\n".join(_lines(folder / ABOUT)))


def _lines(path: Path) -> list[str]:
    return [line for _, line in numbered_lines(path)] if path.exists() else []
