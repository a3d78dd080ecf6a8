"""The finished chunks of a run, on disk: memory stays flat, and an interrupted run can go on.

A journal is JSON Lines: a header that describes the run, then one line per finished chunk. The
description and each chunk's result may have `sources`: the digests of what they depend on, by
name or by path.
"""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from kabale_env.support.files import digest_of, digest_of_file, writing
from kabale_env.support.locks import BusyError, locked, remove
from kabale_env.support.notices import notice
from kabale_training.workers.workload import Result

FORMAT = 3
_START_OVER = "give --restart in place of --resume to start over"
Chunk = tuple[int, int]  # which workload, and its first item


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kabale"


def journal_path(output: Path | None, arguments: dict[str, Any]) -> Path:
    """Beside the run's output file, or without one in the user's cache."""
    if output is not None and (output.is_file() or not output.exists()):
        return output.with_name(f"{output.name}.partial")
    return _cache_folder() / f"{digest_of(json.dumps(arguments, sort_keys=True).encode())}.partial"


def recorded_run(path: Path) -> dict[str, Any] | None:
    """The description of the run that a journal belongs to, if there is a journal."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        header = file.readline()
    if not header.endswith(b"\n"):  # killed before any work was done
        return None
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(header)
        if record["format"] in (1, 2, FORMAT):
            if record["run"].get("options", {}).get("dtype") == "float32":
                del record["run"]["options"]["dtype"]  # up to 0.3 it was no default
            return dict(record["run"])
    raise ValueError(f"{path} is damaged or from a newer kabale: {_START_OVER}")


def _holds_work(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))


@contextlib.contextmanager
def open_journal(
    path: Path, run: dict[str, Any], resume: bool, restart: bool
) -> Iterator["Journal"]:
    """The file is removed afterwards, unless an error left finished chunks in it."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(path.with_name(f".{path.name}.lock"), path))
            if not (resume or restart) and _holds_work(path):
                raise ValueError(
                    f"{path} holds the finished games of an interrupted run: "
                    "add --resume to go on from them, or --restart to drop them"
                )
            recorded = recorded_run(path) if resume else None
            file: IO[bytes] = path.open("r+b" if recorded else "w+b")
        except (BusyError, OSError):
            if resume or path.parent != _cache_folder():
                raise
            # A run that names no output is worth more than the chance to resume it.
            file, recorded, path = tempfile.TemporaryFile(), None, Path()  # noqa: SIM115
        if resume and not recorded:
            notice("there is no interrupted run to resume; starting from the beginning")
        journal, is_needed = Journal(file), True
        try:
            journal.begin(json.loads(json.dumps(run)), recorded)
            yield journal
            is_needed = False
        finally:
            with contextlib.suppress(OSError):  # a full disk has been reported by now
                file.close()
            if path.name and not (is_needed and _holds_work(path)):
                remove(path)


class Journal:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[Chunk, tuple[int, int]] = {}  # each one's offset and size

    def begin(self, run: dict[str, Any], recorded: dict[str, Any] | None) -> None:
        if recorded:
            _check_same_run(run, recorded, self._read_chunks())
        else:
            self._append({"format": FORMAT, "run": run})

    def _read_chunks(self) -> set[tuple[str, str]]:
        """Returns their sources. Skips a damaged line, and drops a last one that was cut short."""
        offset, sources = len(self._file.readline()), set[tuple[str, str]]()
        for line in takewhile(lambda line: line.endswith(b"\n"), self._file):
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(line)
                (workload, first), result = record["chunk"], record["result"]
                size = record.get("size") or len(result.get("won") or result["results"])  # format 1
                self._places[workload, first] = offset, size
                sources.update(result.get("sources", {}).items())
            offset += len(line)
        self._file.truncate(offset)
        return sources

    def _append(self, record: dict[str, Any]) -> int:
        with writing(self._file.name):
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()
        return offset

    def add(self, chunk: Chunk, size: int, result: Result) -> None:
        self._places[chunk] = self._append({"chunk": chunk, "size": size, "result": result}), size

    @property
    def finished(self) -> int:
        return sum(size for _, size in self._places.values())

    def gaps(self, workload: int, count: int) -> Iterator[range]:
        """The items that a workload has not finished. A range may be empty."""
        start = 0
        for chunk in self._chunks_of(workload):
            yield range(start, chunk[1])
            start = chunk[1] + self._places[chunk][1]
        yield range(start, count)

    def results(self, workload: int) -> Iterator[Result]:
        """A workload's finished chunks, in the order of the items."""
        for chunk in self._chunks_of(workload):
            self._file.seek(self._places[chunk][0])
            yield json.loads(self._file.readline())["result"]

    def entries(self, workload: int, name: str) -> Iterator[Any]:
        """The list `name` of each of a workload's finished chunks, end to end."""
        return (entry for result in self.results(workload) for entry in result.get(name, ()))

    def _chunks_of(self, workload: int) -> list[Chunk]:
        return sorted(chunk for chunk in self._places if chunk[0] == workload)


def _check_same_run(
    run: dict[str, Any], recorded: dict[str, Any], sources: set[tuple[str, str]]
) -> None:
    for name, value in run.items():
        if name != "sources" and (before := recorded.get(name)) != value:
            raise ValueError(f"cannot resume: that run has {name} = {before}, not {value}")
    now = run.get("sources", {})
    changed = {
        name
        for name, digest in sources | recorded.get("sources", {}).items()
        if (now.get(name) or digest_of_file(name) or digest) != digest
    }
    if changed:
        raise ValueError(
            f"cannot resume: {', '.join(sorted(changed))} changed since that run; {_START_OVER}"
        )
    if now and "sources" not in recorded:
        notice("this journal is too old to tell whether an agent's files have changed since")
