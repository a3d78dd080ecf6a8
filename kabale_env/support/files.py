"""Writing files so that a crash loses nothing, and reading text as editors save it."""

import contextlib
import hashlib
import io
import json
import os
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

Lines = Iterator[tuple[int, str]]  # each with its number
PathLike = str | os.PathLike[str]
LONGEST_LINE = 16 << 20  # characters, so that a file of another kind cannot fill the memory


def user_path(path: PathLike) -> Path:
    """With `~` for the home folder, since no shell expands it in a program or a settings file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises for a name like ~old


def _new_draft(path: Path) -> Path:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file")
    draft = path.resolve().with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    return draft


def check_writable(path: Path) -> None:
    _new_draft(path).unlink()


def _put_in_place(draft: Path, target: Path) -> None:
    """Windows refuses while another program has the file open, which is often for a moment."""
    for pause in (0, 0.05, 0.2, 0.5):
        time.sleep(pause)
        with contextlib.suppress(PermissionError):
            draft.replace(target.resolve())
            return
    raise PermissionError(f"cannot replace {target}: is it open in another program?")


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    """Name the file in an error that does not, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename:
            raise
        raise OSError(error.errno, error.strerror, str(name)) from None


@contextlib.contextmanager
def replacing(path: PathLike, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    target = user_path(path)
    as_text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": "\n"}
    if target.is_fifo() or target.is_char_device():  # a pipe or a device cannot be replaced
        with writing(target), target.open(mode, **as_text) as file:
            yield file
        return
    draft = _new_draft(target)
    try:
        with writing(target), draft.open(mode, **as_text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(line + "\n" for line in lines)


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def digest_of_file(path: PathLike) -> str:
    """Empty if it cannot be read."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (OSError, ValueError):
        return ""


def numbered_lines(path: PathLike, longest: int = LONGEST_LINE) -> Lines:
    """The lines of a UTF-8, UTF-16 or UTF-32 file, counted from 1, whatever their endings.

    A byte of another encoding, as in a title from an old editor, becomes U+FFFD.
    """
    try:
        raw = user_path(path).open("rb")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    with io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
            if len(line) == longest:
                raise ValueError(f"{path}, line {number}: over {longest:,} characters long")
            yield number, line.rstrip("\n").strip("\ufeff\x1a")


class LineError(ValueError):
    """A fault in a file, at a known line."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


@contextlib.contextmanager
def at_line(number: int) -> Iterator[None]:
    """Blame this line for any ValueError that names no line of its own."""
    try:
        yield
    except LineError:
        raise
    except ValueError as error:
        raise LineError(number, error) from None


def check_unread(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """No output may replace a file that the command reads, under whichever name."""
    read = [path for path in inputs if path is not None and path.is_file()]
    for path in filter(Path.is_file, outputs):
        if any(map(path.samefile, read)):
            raise ValueError(f"{path} is read by this command: its output would overwrite it")


def check_outputs(outputs: Sequence[Path | None], *inputs: Path | None) -> None:
    """Fail before the work, not after it."""
    paths = [path for path in outputs if path is not None and not path.is_char_device()]
    check_unread(paths, inputs)
    resolved = [path.resolve() for path in paths]
    for path in paths:
        if resolved.count(path.resolve()) > 1:
            raise ValueError(f"{path} is named twice: one use would overwrite the other")
        if not path.is_fifo():
            check_writable(path)
