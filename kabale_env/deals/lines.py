"""The lines of a file that hold something: no blank ones, comments or title."""

import re

from kabale_env.engine.card_names import CARD_BY_NAME, unlabelled, words_of
from kabale_env.engine.cards import CARDS
from kabale_env.games import GAMES
from kabale_env.support.files import LONGEST_LINE, Lines, PathLike, numbered_lines
from kabale_env.support.notices import notice

FOREIGN_SEED = re.compile(
    r"""[\s"',;]*((game|seed)\s*:\s*#?\s*\d+|\d{1,20})[\s"',;]*(#.*)?""", re.IGNORECASE
)
_LONG_DIGITS = re.compile(r"[0-9]{20}")


def is_title(line: str) -> bool:
    """A first line is a title if nothing in it could be part of a deal."""
    formats = (known for game in GAMES.values() for known in game.deal_formats.values())
    if FOREIGN_SEED.fullmatch(line) or any(known.begins(line) for known in formats):
        return False
    words = words_of(unlabelled(line))
    if (
        any(_LONG_DIGITS.search(word) for word in words)
        or sum(map(str.isdigit, words)) >= CARDS // 2
    ):
        return False
    # Cards that were run together, or joined by odd signs, must not pass as a title either.
    if len(re.findall(r"(?:10|[2-9AJQKT])[CDHS♣♦♥♠]", "".join(words))) >= CARDS // 2:
        return False
    # "as" and "ah" are words as well as cards; in a sentence they count as words.
    names = [word.strip("<>") for word in words if word.strip("<>") in CARD_BY_NAME]
    return not names or (set(names) <= {"AS", "AH", "AD"} and 2 * len(names) < len(words) < 20)


def report_title(path: PathLike, number: int, line: str) -> None:
    notice(f"{path}, line {number}: skipped as a title: {line.strip()[:60]!r}")


def content_lines(path: PathLike, longest: int = LONGEST_LINE) -> Lines:
    first = True
    for number, line in numbered_lines(path, longest):
        # The first two tests only save time, above all on the long lines of episodes.
        if line[:1].isalnum() or line.startswith("{") or words_of(line):
            if first and is_title(line):
                report_title(path, number, line)
            else:
                yield number, line
            first = False
