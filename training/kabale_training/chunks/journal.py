"""The finished chunks of a run, on disk: memory stays flat, and an interrupted run can go on.

A journal is JSON Lines: a header that describes the run, then one line per finished chunk. The
description and each chunk's result may have `sources`: the digests of what they depend on, by
name or by path.
"""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from kabale_env.support.files import digest_of_file, writing
from kabale_env.support.notices import notice
from kabale_training.chunks.workload import Result

FORMAT = 2
Chunk = tuple[int, int]  # which workload, and its first item


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kabale"


def journal_path(output: Path | None, arguments: dict[str, Any]) -> Path:
    """Beside the run's output file, or without one in the user's cache."""
    if output is not None and (output.is_file() or not output.exists()):
        return output.with_name(f"{output.name}.partial")
    digest = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()
    return _cache_folder() / f"{digest[:16]}.partial"


def recorded_run(path: Path) -> dict[str, Any] | None:
    """The description of the run that a journal belongs to, if there is a journal."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        header = file.readline()
    if not header.endswith(b"\n"):  # killed before any work was done
        return None
    with contextlib.suppress(ValueError, KeyError, TypeError):
        record = json.loads(header)
        if record["format"] in (1, FORMAT):
            return dict(record["run"])
    raise ValueError(
        f"{path} is damaged or from a newer kabale: run without --resume to start over"
    )


@contextlib.contextmanager
def _locked(path: Path, resume: bool) -> Iterator[bool]:
    """Whether this run has the path to itself. One that names no output can do without it."""
    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock)
            stack.callback(_remove, lock.lock_file)
        except Timeout:
            if resume or path.parent != _cache_folder():
                raise ValueError(f"another run is writing {path}: wait for it") from None
        except OSError:
            pass  # the run is worth more than the chance to resume it
        yield lock.is_locked


@contextlib.contextmanager
def open_journal(path: Path, run: dict[str, Any], resume: bool) -> Iterator["Journal"]:
    """The file is removed afterwards, unless an error left finished chunks in it."""
    with _locked(path, resume) as has_path:
        recorded = recorded_run(path) if resume else None
        if resume and not recorded:
            notice("there is no interrupted run to resume; starting from the beginning")
        mode = "r+b" if recorded else "w+b"
        file = path.open(mode) if recorded or has_path else tempfile.TemporaryFile()  # noqa: SIM115
        journal, is_needed = Journal(file), True
        try:
            journal.begin(json.loads(json.dumps(run)), recorded)
            yield journal
            is_needed = False
        finally:
            with contextlib.suppress(OSError):  # a full disk has been reported by now
                file.close()
            if has_path and not (is_needed and journal.finished):
                journal.remove()


class Journal:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[Chunk, tuple[int, int]] = {}  # each one's offset and size

    def remove(self) -> None:
        _remove(self._file.name)

    def begin(self, run: dict[str, Any], recorded: dict[str, Any] | None) -> None:
        if recorded:
            _check_same_run(run, recorded, self._read_chunks())
        else:
            self._append({"format": FORMAT, "run": run})

    def _read_chunks(self) -> set[tuple[str, str]]:
        """Returns their sources. Drops a last line that a crash cut short."""
        offset, sources = len(self._file.readline()), set[tuple[str, str]]()
        for line in self._file:
            try:
                record = json.loads(line[: line.index(b"\n")])
                (workload, first), result = record["chunk"], record["result"]
                size = record.get("size") or len(result.get("won") or result["results"])  # format 1
            except (ValueError, KeyError, TypeError, AttributeError):
                break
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
            f"cannot resume: {', '.join(sorted(changed))} changed since that run; "
            "leave out --resume to start over"
        )
    if now and "sources" not in recorded:
        notice("this journal is too old to tell whether an agent's files have changed since")


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        Path(path).unlink()
