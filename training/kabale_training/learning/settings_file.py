"""Settings as a TOML file, and how flags are merged into them."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kabale_env.deals.lines import is_title, report_title
from kabale_env.run_record.lengths import LENGTHS
from kabale_env.support.files import numbered_lines, user_path, write_text
from kabale_training.learning.run_folder import RunFolder
from kabale_training.learning.settings import SETTING_NAMES, Settings

FORMAT = 1
_NAMES = "|".join(name.replace("_", "[-_ ]") for name in SETTING_NAMES)
# Such a line is a setting, however badly typed, and must not be dropped as a title.
_MEANT_AS_SETTING = re.compile(
    rf"""= | :\s*([-+.]?\d[\w.+-]*\s*$|[\["']|true|false) | ^\W*({_NAMES})\b\W*(:|\d|\S+\s*$)""",
    re.IGNORECASE | re.VERBOSE,
)


def as_toml(settings: Settings) -> str:
    values = {"format": FORMAT, **settings.given()}
    for name, value in values.pop("options").items():
        values[f"options.{name}"] = value
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
    return "\n".join(lines) + "\n"


def write_settings(folder: RunFolder, settings: Settings) -> None:
    """A run's file names the folder's own copy of its deals."""
    deals = folder.deals.name if settings.deals else None
    write_text(folder.settings, as_toml(settings.model_copy(update={"deals": deals})))


def read_settings(path: Path) -> dict[str, Any]:
    """The values of a TOML file, whose keys may be in any case, with `-` for `_`.

    They are checked only once the flags are merged in, since either may complete the other.
    """
    text = _without_title(path)
    try:
        values = _values_in(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: {error}; a setting reads name = value") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    if "deals" in values:
        values["deals"] = str(user_path(path).parent / user_path(values["deals"]))
    return values


def _without_title(path: Path) -> str:
    lines = [line for _, line in numbered_lines(path)]
    uncommented = [line.partition("#")[0] for line in lines]
    first = next((index for index, line in enumerate(uncommented) if line.strip()), None)
    if first is None:
        raise ValueError(f"{path}, line 1: the file holds no setting")
    is_setting = _MEANT_AS_SETTING.search(uncommented[first])
    has_more = any(lines[first + 1 :])
    if not is_setting and is_title(lines[first]) and has_more:
        report_title(path, first + 1, lines[first])
        lines[first] = ""
    return "\n".join(lines)


def _values_in(table: dict[str, Any]) -> dict[str, Any]:
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise ValueError("a setting is given twice")
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"format {version!r}; this kabale reads format {FORMAT}")
    if not isinstance(values.get("deals", ""), str):
        raise ValueError(f"deals must be a file's name, not {values['deals']!r}")
    if not isinstance(values.get("options", {}), dict):
        raise ValueError(f"options must be a table, not {values['options']!r}")
    return values


def checked_settings(values: Mapping[str, Any], file: Path | None) -> Settings:
    """An error names the file that some of the values came from."""
    try:
        settings: Settings = Settings.checked(values)
    except ValueError as error:
        if not file:
            raise
        raise ValueError(f"{error} (with the settings of {file})") from None
    return settings


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A length in `changes` replaces one in `values`, whichever unit each is in."""
    merged = dict(values)
    if any(name in changes for name in LENGTHS):
        for name in LENGTHS:
            merged.pop(name, None)
    changed_options = changes.get("options", {})
    for name in ("draw", "passes"):  # each can be given by itself, or as an option
        if name in changed_options:
            merged.pop(name, None)
    merged |= changes
    merged["options"] = {**values.get("options", {}), **changed_options}
    return merged
