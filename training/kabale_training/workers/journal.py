"""The finished chunks of a run, on disk: memory stays flat, and an interrupted run can go on."""

import contextlib
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from kabale_env.support.files import digest_of, digest_of_file, replacing, writing
from kabale_env.support.locks import BusyError, locked_beside, remove
from kabale_env.support.notices import notice
from kabale_training.workers.journal_format import (
    START_OVER,
    ChunkLine,
    Header,
    reading,
    unreadable,
)
from kabale_training.workers.workload import Chunk, ChunkT, Request, Workload


class _Place(NamedTuple):
    """Of a chunk."""

    offset: int  # in the file
    size: int  # in items


class Journal:
    """Chunks in a file, each filed under its workload's name and the number of its first item."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places = defaultdict[str, dict[int, _Place]](dict)

    def begin(self, header: Header) -> None:
        self._append(header)

    def read_finished(self) -> None:
        """Take the chunks that the file holds as finished."""
        offset = len(self._file.readline())
        for text in self._file:
            self._note(ChunkLine.checked(json.loads(text)), offset)
            offset += len(text)

    def _note(self, line: ChunkLine, offset: int) -> None:
        self._places[line.workload][line.first] = _Place(offset, line.size)

    def _append(self, line: Header | ChunkLine) -> int:
        with writing(self._file.name):
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(line.as_bytes())
            self._file.flush()
        return offset

    def add(self, workload: Workload[Any], first: int, size: int, chunk: Chunk) -> None:
        fields = chunk.model_dump(mode="json")
        line = ChunkLine(workload=workload.name, first=first, size=size, chunk=fields)
        self._note(line, self._append(line))

    def gaps(self, workload: Workload[Any], count: int) -> Iterator[range]:
        """Those of `count` items that a workload has not finished. A range may be empty."""
        start = 0
        for first, place in sorted(self._places[workload.name].items()):
            yield range(start, first)
            start = first + place.size
        yield range(start, count)

    def chunks(self, workload: Workload[ChunkT]) -> Iterator[ChunkT]:
        """A workload's finished chunks, in the order of the items."""
        for _, place in sorted(self._places[workload.name].items()):
            self._file.seek(place.offset)
            fields = json.loads(self._file.readline())["chunk"]
            try:
                chunk = workload.chunk_type.checked(fields)
            except ValueError:
                raise unreadable(self._file.name) from None
            yield chunk


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kabale"


def journal_path(output: Path | None, naming_keys: dict[str, Any]) -> Path:
    """Beside the run's output file, or without one in the user's cache."""
    if output is not None and (output.is_file() or not output.exists()):
        return output.with_name(f"{output.name}.partial")
    name = digest_of(json.dumps(naming_keys, sort_keys=True).encode())
    return _cache_folder() / f"{name}.partial"


def recorded_seed(path: Path) -> int | str | None:
    """That of the deals of an interrupted run, if there is one."""
    with reading(path) as (header, _):
        return header.items.get("seed") if header else None


@contextlib.contextmanager
def temporary_journal() -> Iterator[Journal]:
    """One that no later run can resume."""
    with tempfile.TemporaryFile() as file:
        yield Journal(file)


@contextlib.contextmanager
def open_journal(
    path: Path, request: Request, items: dict[str, Any], *, resume: bool, restart: bool
) -> Iterator[Journal]:
    """`items` describes the run's items. The file outlives the block only if an error ends that."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked_beside(path))
            if not (resume or restart) and _holds_work(path):
                raise ValueError(
                    f"{path} holds the finished games of an interrupted run: "
                    "add --resume to go on from them, or --restart to drop them"
                )
            is_resumed = resume and _take_over(path, request, items)
            journal = Journal(stack.enter_context(_kept_on_error(path, is_resumed)))
        except (BusyError, OSError):
            if resume or path.parent != _cache_folder():
                raise
            # A run that names no output is worth more than the chance to resume it.
            is_resumed = False
            journal = stack.enter_context(temporary_journal())
        if is_resumed:
            journal.read_finished()
        else:
            journal.begin(_header_of(request, items))
        yield journal


def _header_of(request: Request, items: dict[str, Any]) -> Header:
    return Header(command=request.command, request=request.model_dump(mode="json"), items=items)


def _holds_work(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))


@contextlib.contextmanager
def _kept_on_error(path: Path, is_resumed: bool) -> Iterator[IO[bytes]]:
    """Opens the file, and removes it afterwards, unless an error left finished chunks in it."""
    file = path.open("r+b" if is_resumed else "w+b")
    has_succeeded = False
    try:
        yield file
        has_succeeded = True
    finally:
        with contextlib.suppress(OSError):  # a full disk has been reported by now
            file.close()
        if has_succeeded or not _holds_work(path):
            remove(path)


def _take_over(path: Path, request: Request, items: dict[str, Any]) -> bool:
    """Write an interrupted run's journal anew, whole and in today's format, if there is one.

    The journal of any other run is refused, and stays as it is.
    """
    with contextlib.ExitStack() as stack:
        # Windows cannot replace a file that is open, so the old one is closed first.
        new_files = stack.enter_context(contextlib.ExitStack())
        header, lines = stack.enter_context(reading(path))
        if header is None:
            notice("there is no interrupted run to resume; starting from the beginning")
            return False
        if header.command != request.command:
            raise ValueError(f"cannot resume: {path} is of `kabale {header.command}`")
        try:
            recorded = request.checked(header.request)
        except ValueError:
            raise unreadable(path) from None
        _check_equal(_settings_in(recorded), _settings_in(request))
        _check_equal(header.items, items)

        file = new_files.enter_context(replacing(path, "wb"))
        file.write(_header_of(request, items).as_bytes())
        sources = set(recorded.sources.items())
        for line in lines:
            sources.update(line.chunk.get("sources", {}).items())
            file.write(line.as_bytes())
        _check_unchanged(sources, request.sources)
    return True


def _settings_in(request: Request) -> dict[str, Any]:
    return request.model_dump(mode="json", exclude={"sources"})


def _check_equal(then: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name in {**now, **then}:
        if then.get(name) != now.get(name):
            raise ValueError(
                f"cannot resume: that run has {name} = {then.get(name)}, not {now.get(name)}; "
                f"repeat its command, or {START_OVER}"
            )


def _check_unchanged(then: set[tuple[str, str]], now: Mapping[str, str]) -> None:
    """Both hold digests by name or by path. A file that is not here, as on a cluster, passes."""
    changed = set()
    for name, digest in then:
        digest_now = now.get(name) or digest_of_file(name)
        if digest_now and digest_now != digest:
            changed.add(name)
    if changed:
        names = ", ".join(sorted(changed))
        raise ValueError(f"cannot resume: {names} changed since that run; {START_OVER}")
