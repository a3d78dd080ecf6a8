"""Commands and paths, written for people to read and to paste into a shell."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import PurePath

_NEEDS_NO_QUOTES = re.compile(r"[\w@+=:,./-]+")
# Between double quotes, cmd.exe or a POSIX shell would still act on these.
_SPECIAL_IN_QUOTES = re.compile(r'[$`!%\n]|\\(?![^\\"])')
# cmd.exe takes an escaped quote for the end of the quoted text, and then acts on these.
_SPECIAL_TO_CMD = re.compile(r"[&|<>^]")


def with_slashes(path: str | os.PathLike[str]) -> str:
    """A path as a label shows it: with `/` between its parts, on Windows too."""
    return os.fspath(path).replace(os.sep, "/")


def command_line(words: Iterable[object]) -> str:
    """The words as one line that cmd.exe and POSIX shells read alike. Paths get `/`.

    A word that has no such spelling, such as one with `$`, is quoted for this system's shell.
    """
    texts = (word.as_posix() if isinstance(word, PurePath) else str(word) for word in words)
    return " ".join(map(_quoted, texts))


def _quoted(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    misleads_cmd = '"' in word and _SPECIAL_TO_CMD.search(word)
    if not (misleads_cmd or _SPECIAL_IN_QUOTES.search(word)):
        escaped = word.replace('"', '\\"')
        return f'"{escaped}"'
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
