"""The one reader of deal files. It tells the formats apart by their content, deal by deal."""

import re
from collections.abc import Iterator

from kabale_env.deals.lines import FOREIGN_SEED, content_lines
from kabale_env.engine.card_names import checked_deck, deal_line, parse_cards, unlabelled, words_of
from kabale_env.games import GAMES, find_game
from kabale_env.games.game import Game
from kabale_env.support.files import LineError, Lines, PathLike, at_line

_HEADING = re.compile(r"\s*(?:deal|board|game)\s*(?:no\.?)?\s*(\d{1,9})\s*[:.]?\s*", re.IGNORECASE)


def read_deals(path: PathLike, game: str = "klondike") -> Iterator[str]:
    """Each deal of a file as a deal line. The file is streamed, and a bad deal raises."""
    return map(deal_line, read_cards(path, game))


def read_cards(path: PathLike, game: str) -> Iterator[bytes]:
    """Each deal of a file as 52 card numbers."""
    found = find_game(game)
    lines = content_lines(path)
    count = 0
    try:
        for number, line in lines:
            # Any other number than the deal's own could be another program's seed.
            if (heading := _HEADING.fullmatch(line)) and int(heading[1]) - count in (0, 1):
                continue
            with at_line(number):
                for cards in _deals_from(found, number, line, lines):
                    count += 1
                    yield cards
        if not count:
            raise LineError(1, "the file holds no deal")
    except LineError as error:
        raise ValueError(f"{path}, {error}") from None


def _deals_from(game: Game, number: int, line: str, lines: Lines) -> Iterator[bytes]:
    """The deals that begin on this line. Some formats read on in `lines`."""
    if FOREIGN_SEED.fullmatch(line):
        raise ValueError(
            f"{line.strip()[:30]!r} is a seed of another program's shuffle, not a deal"
        )
    for owner in (game, *GAMES.values()):
        for known in owner.deal_formats.values():
            if known.begins(line) and owner.name == game.name:
                return known.read(number, line, lines)
            if known.begins(line):
                raise ValueError(
                    f"this is in a format for {owner.name.capitalize()}; "
                    f"{game.name.capitalize()} takes lines of 52 card names"
                )
    return iter([checked_deck(parse_cards(words_of(unlabelled(line))))])
