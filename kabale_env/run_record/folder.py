"""The files of a training run's folder, and the record that they hold."""

import csv
import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from kabale_env.options import learnt_rules, rules_of
from kabale_env.run_record import RunRecord
from kabale_env.run_record.migration import record_in_folder
from kabale_env.support.files import numbered_lines
from kabale_env.support.schema import Schema

ABOUT = "run.json"
SETTINGS = "settings.toml"
PROGRESS = "progress.csv"
RESULTS = "results.json"
FORMAT = 2


class StoredRun(Schema):
    """What run.json holds. In the file, the record's keys stand beside the others."""

    model_config = ConfigDict(extra="ignore")

    game: str  # or a task
    options: dict[str, Any]  # of the game that is scored
    record: RunRecord
    seconds: float = 0.0
    test_deals_met: list[int] = Field(default_factory=list)  # their numbers

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **self.model_dump(exclude={"record"}), **self.record.model_dump()}


def read_stored_run(folder: Path) -> StoredRun:
    if not (folder / ABOUT).exists():
        raise ValueError(f"{folder} holds no {ABOUT}: it is not a training run's folder")
    try:
        about = json.loads("\n".join(_lines(folder / ABOUT)))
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
    """The record was spread over three files. Only `kabale train` had a command and settings."""
    settings = tomllib.loads("\n".join(_lines(folder / SETTINGS))) if "command" in about else {}
    validations = read_validations(folder)
    name = settings.get("game") or about["game"]
    game, options = rules_of(
        name, settings.get("draw"), settings.get("passes"), settings.get("options")
    )
    record = record_in_folder(about, settings, validations)
    record["rules"] = learnt_rules(game, options)
    seconds = validations[-1]["seconds"] if validations else 0.0
    return StoredRun.checked(
        {"game": name, "options": options, "record": record, "seconds": seconds}
    )


def _lines(path: Path) -> list[str]:
    return [line for _, line in numbered_lines(path)] if path.exists() else []
