"""Settings as a TOML file."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from kabale_env.deals.lines import is_title, report_title
from kabale_env.support.files import numbered_lines, user_path
from kabale_training.learning.settings import Settings

FORMAT = 1
_NAMES = "|".join(name.replace("_", "[-_ ]") for name in Settings.model_fields)
# Such a line is a setting, however badly typed, and must not be dropped as a title.
_MEANT_AS_SETTING = re.compile(
    rf"""= | :\s*([-+.]?\d[\w.+-]*\s*$|[\["']|true|false) | ^\W*({_NAMES})\b\W*(:|\d|\S+\s*$)""",
    re.IGNORECASE | re.VERBOSE,
)


def as_toml(settings: Settings) -> str:
    values = {"format": FORMAT, **settings.given()}
    values |= {f"options.{name}": value for name, value in values.pop("options").items()}
    return "".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items()
    )


def read_settings(path: Path) -> dict[str, Any]:
    """The values of a TOML file, whose keys may be in any case, with `-` for `_`.

    They are checked only once the flags are merged in, since either may complete the other.
    """
    lines = [line for _, line in numbered_lines(path)]
    first = next((n for n, line in enumerate(lines) if line.partition("#")[0].strip()), None)
    if first is None:
        raise ValueError(f"{path}, line 1: the file holds no setting")
    is_setting = _MEANT_AS_SETTING.search(lines[first].partition("#")[0])
    if not is_setting and is_title(lines[first]) and any(lines[first + 1 :]):
        report_title(path, first + 1, lines[first])
        lines[first] = ""
    try:
        table = tomllib.loads("\n".join(lines))
        values = {key.lower().replace("-", "_"): value for key, value in table.items()}
        if len(values) < len(table):
            raise ValueError("a setting is given twice")
        if (version := values.pop("format", FORMAT)) != FORMAT:
            raise ValueError(f"format {version!r}; this kabale reads format {FORMAT}")
        for name, kind, noun in (("deals", str, "a file's name"), ("options", dict, "a table")):
            if name in values and not isinstance(values[name], kind):
                raise ValueError(f"{name} must be {noun}, not {values[name]!r}")
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: {error}; a setting reads name = value") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    if "deals" in values:
        values["deals"] = str(user_path(path).parent / user_path(values["deals"]))
    return values
