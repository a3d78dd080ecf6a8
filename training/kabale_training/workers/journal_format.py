"""The lines of a journal: a header that describes the run, then a line for each finished chunk."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kabale_env.support.schema import Schema
from kabale_training.workers.old_journals import OLD_FORMATS, migrated

FORMAT = 4
START_OVER = "give --restart in place of --resume to start over"


class Line(Schema):
    def as_bytes(self) -> bytes:
        return json.dumps(dict(self)).encode() + b"\n"


class Header(Line):
    format: int = FORMAT
    command: str
    request: dict[str, Any]  # the fields of that command's `Request`
    items: dict[str, Any]  # enough to tell the run's deals or episodes from any others


class ChunkLine(Line):
    workload: str
    first: int  # the number of its first item
    size: int
    chunk: dict[str, Any]  # the fields of that workload's `Chunk`


def unreadable(path: object) -> ValueError:
    return ValueError(f"{path} is damaged or from a newer kabale: {START_OVER}")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[tuple[Header | None, Iterator[ChunkLine]]]:
    """A journal of any release, in today's format. With no header it holds no work."""
    if not path.is_file():
        yield None, iter(())
        return
    with path.open("rb") as file:
        first_line = file.readline()
        if not first_line.endswith(b"\n"):  # the run was killed before it began
            yield None, iter(())
            return
        records = _whole_records(file)
        try:
            record = json.loads(first_line)
            if record["format"] in OLD_FORMATS:
                record, records = migrated(record["run"], records)
            header = Header.checked(record)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise unreadable(path) from None
        if header.format != FORMAT:
            raise unreadable(path)
        yield header, _chunk_lines(records)


def _whole_records(lines: Iterator[bytes]) -> Iterator[Any]:
    """A line that is damaged, or was cut short, costs only its own chunk."""
    for line in lines:
        with contextlib.suppress(ValueError):
            yield json.loads(line)


def _chunk_lines(records: Iterator[Any]) -> Iterator[ChunkLine]:
    for record in records:
        with contextlib.suppress(ValueError):
            yield ChunkLine.checked(record)
