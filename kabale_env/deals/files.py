"""The one reader of deal files. It tells the formats apart by their content, deal by deal."""

import json
import re
from collections.abc import Iterable, Iterator

from kabale_env.cards import CARDS, deal_line
from kabale_env.deals import formats
from kabale_env.deals.names import CARD_BY_NAME, checked_deck, parse_cards, parse_deal, words_of
from kabale_env.files import LONGEST_LINE, PathLike, numbered_lines, replacing
from kabale_env.klondike.rules import COLUMNS
from kabale_env.registry import find_game

Lines = Iterator[tuple[int, str]]

_LONG_DIGITS = re.compile(r"[0-9]{20}")
_FOREIGN_SEED = re.compile(r"""[\s"',;]*game\s*:\s*#?\s*\d+[\s"',;]*(#.*)?""", re.IGNORECASE)
_TALON = re.compile(r"""[\s"',;]*talon\s*:""", re.IGNORECASE)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_JSON_VALUE_START = re.compile(r"[^\s,]")
_JSON_COMMENT = re.compile(rf"({_JSON_STRING.pattern})|#.*")


class _DealError(ValueError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")


def is_title(line: str) -> bool:
    """A first line is a title if nothing in it could be part of a deal."""
    if line.lstrip().startswith(("{", "[")) or _FOREIGN_SEED.fullmatch(line) or _TALON.match(line):
        return False
    words = words_of(line)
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


def content_lines(path: PathLike) -> Lines:
    """The numbered lines of a file, less blank ones, comments and a title."""
    first = True
    for number, line in numbered_lines(path):
        if line[:1].isalnum() or words_of(line):
            if not (first and is_title(line)):
                yield number, line
            first = False


def read_cards(path: PathLike, game: str) -> Iterator[bytes]:
    """Each deal of a file as 52 card numbers."""
    is_klondike = find_game(game).name == "klondike"
    lines, found = content_lines(path), False
    try:
        for number, line in lines:
            try:
                yield from _deals_from(number, line, lines, is_klondike)
            except _DealError:
                raise
            except ValueError as error:
                raise _DealError(number, error) from None
            found = True
        if not found:
            raise _DealError(1, "the file holds no deal")
    except _DealError as error:
        raise ValueError(f"{path}, {error}") from None


def read_deals(path: PathLike, game: str = "klondike") -> Iterator[str]:
    """Each deal of a file as a deal line. The file is streamed, and a bad deal raises."""
    return map(deal_line, read_cards(path, game))


def write_deals(path: PathLike, deals: Iterable[str], file_format: str = "lines") -> None:
    if file_format not in formats.WRITERS:
        raise ValueError(f"the format is one of {', '.join(formats.WRITERS)}, not {file_format!r}")
    with replacing(path) as file:
        for line in deals:
            file.write(formats.WRITERS[file_format](parse_deal(line)) + "\n")


def _deals_from(number: int, line: str, lines: Lines, is_klondike: bool) -> Iterator[bytes]:
    """The deals that begin on this line. Some formats read on in `lines`."""
    words = words_of(line)
    if _FOREIGN_SEED.fullmatch(line):
        raise ValueError(
            f"{line.strip()[:30]!r} is a seed of another program's shuffle, not a deal"
        )
    is_json, talon = line.lstrip().startswith(("{", "[")), _TALON.match(line)
    is_digits = all(word.isascii() and word.isdigit() for word in words)
    if not (is_json or talon or is_digits):
        yield checked_deck(parse_cards(words))
    elif not is_klondike:
        raise ValueError(
            "this is in a format for Klondike; other games take lines of 52 card names"
        )
    elif is_json:
        yield from _json_deals(number, line, lines)
    elif talon:
        yield _pysol_deal(parse_cards(words_of(line[talon.end() :])), lines)
    else:
        yield formats.read_digits("".join(words))


def _pysol_deal(hand: bytes, lines: Lines) -> bytes:
    columns = []
    for number, line in lines:
        try:
            if _TALON.match(line):
                break
            columns.append(formats.read_pysol_column(words_of(line)))
        except ValueError as error:
            raise _DealError(number, error) from None
        if len(columns) == COLUMNS:
            break
    return formats.join_layout(columns, hand)


def _json_deals(number: int, line: str, lines: Lines) -> Iterator[bytes]:
    """One object, several in a row, or a list of them."""
    first, parts, depth, size = number, [], 0, 0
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
    text, end = "\n".join(part for _, part in parts), 0
    while start := _JSON_VALUE_START.search(text, end):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise _DealError(parts[error.lineno - 1][0], f"bad JSON: {error.msg}") from None
        except RecursionError:
            raise _DealError(first, "bad JSON: nested too deeply") from None
        for record in value if isinstance(value, list) and value else [value]:
            yield formats.read_solvitaire(record)
