"""JSON values in a file of lines, among other things."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kabale_env.support.files import LONGEST_LINE, LineError, Lines

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_JSON_VALUE_START = re.compile(r"[^\s,]")
_JSON_COMMENT = re.compile(rf"({_JSON_STRING.pattern})|#.*")


def begins_json(line: str) -> bool:
    return line.lstrip().startswith(("{", "["))


def json_values(number: int, line: str, lines: Lines) -> Iterator[Any]:
    """The value that begins on this line and may go on in `lines`, or several in a row."""
    first = number
    parts = []
    depth = 0
    size = 0
    while True:
        line = _JSON_COMMENT.sub(r"\1", line)
        parts.append((number, line))
        signs = _JSON_STRING.sub("", line)
        depth += sum(map(signs.count, "{[")) - sum(map(signs.count, "}]"))
        size += len(line)
        if size > LONGEST_LINE:
            raise ValueError(f"one JSON value is over {LONGEST_LINE:,} characters long")
        if depth <= 0 or (following := next(lines, None)) is None:
            break
        number, line = following
    text = "\n".join(part for _, part in parts)
    end = 0
    while start := _JSON_VALUE_START.search(text, end):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise LineError(parts[error.lineno - 1][0], f"bad JSON: {error.msg}") from None
        except RecursionError:
            raise LineError(first, "bad JSON: nested too deeply") from None
        yield value
