"""`NAME@key=value,key=value`."""

import json
import re
from typing import Any

_KEY = r"[A-Za-z_]\w*="
_PYTHON_WORDS = {"True": True, "False": False, "None": None}


def split_name(text: str) -> tuple[str, dict[str, Any]]:
    """The name and its parameters. An `@` that no key follows is part of the name."""
    name, *rest = re.split(rf"@(?={_KEY})", text, maxsplit=1)
    keys = parse_pairs(rest[0]) if rest else {}
    return name, keys


def parse_pairs(text: str) -> dict[str, Any]:
    """A value is JSON, or else text. It ends at a comma that the next key follows."""
    pairs: dict[str, Any] = {}
    while text:
        key, _, text = text.partition("=")
        if key in pairs:
            raise ValueError(f"{key} is given twice")
        end = _end_of_value(text)
        pairs[key] = parse_value(text[:end])
        text = text[end + 1 :]
    return pairs


def _end_of_value(text: str) -> int:
    ends = [comma.start() for comma in re.finditer(f",(?={_KEY})", text)]
    ends.append(len(text))
    for end in ends:  # JSON in quotes or brackets may hold such a comma itself
        is_json = parse_value(text[:end]) != text[:end]
        if is_json:
            return end
    return ends[0]


def parse_value(text: str) -> Any:
    """Python's True, False and None count too: as text, `False` would be true."""
    if text in _PYTHON_WORDS:
        return _PYTHON_WORDS[text]
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        is_short_decimal = re.fullmatch(r"[-+]?(\.\d+|\d+\.)", text)  # JSON refuses .5 and 5.
        return float(text) if is_short_decimal else text
