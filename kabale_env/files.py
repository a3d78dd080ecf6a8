"""Writing files so that a crash loses nothing, and reading text as editors save it."""

import codecs
import contextlib
import io
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike[str]
LONGEST_LINE = 16 << 20  # characters; an episode with notes on every step takes under 1% of it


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


@contextlib.contextmanager
def replacing(path: PathLike, mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    encoding, newline = (None, None) if "b" in mode else ("utf-8", "\n")
    if target.is_fifo() or target.is_char_device():  # a pipe or a device cannot be replaced
        with target.open(mode, encoding=encoding, newline=newline) as file:
            yield file
        return
    draft = _new_draft(target)
    try:
        with draft.open(mode, encoding=encoding, newline=newline) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target.resolve())
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are no UTF-8 are usually a title or comment saved by a Windows editor."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("kabale-windows", _as_windows_text)


def _encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1::2].count(0) > len(start) // 4:
        return "utf-16-le"
    if start[0::2].count(0) > len(start) // 4:
        return "utf-16-be"
    return "utf-8-sig"


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 or UTF-16 file, counted from 1, whatever their endings."""
    try:
        raw = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    with io.TextIOWrapper(raw, _encoding_of(raw.peek(256)[:256]), "kabale-windows") as text:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise ValueError(f"{path}, line {number}: over {LONGEST_LINE:,} characters long")
            yield number, line.rstrip("\n").strip("\ufeff\x1a")
