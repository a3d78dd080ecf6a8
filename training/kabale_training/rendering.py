"""Episodes as a recording or a web page. Many games are shared out among pages."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from kabale_env.episodes import Episode
from kabale_env.page import page_of
from kabale_env.page.data import game_data
from kabale_env.support.checks import whole_number
from kabale_env.support.files import write_text
from kabale_env.support.notices import notice

GAMES_PER_PAGE = 100
Games = Callable[[], Iterator[tuple[int, Episode]]]  # with their numbers; a file is read twice


def game_at(games: Games, index: int) -> dict[int, Episode]:
    found = dict(islice(games(), index, index + 1))
    if not found:
        count = sum(1 for _ in games())
        raise ValueError(f"there is no game {index} among the {count}, which are counted from 0")
    return found


def steps_in(episode: Episode, steps: str | None) -> range:
    ends = re.fullmatch(r"(\d*)[:-](\d*)", (steps or ":").strip())
    if not ends:
        raise ValueError(f"--steps takes FIRST:LAST, such as 10:40, not {steps!r}")
    length = len(episode.actions)
    first = whole_number("the first step", int(ends[1] or 0), 0, length)
    last = whole_number("the last step", int(ends[2] or length), first, length)
    return range(first, last + 1)


def write_page(
    out: Path,
    games: dict[int, Episode],
    analyses: list[dict[str, Any]] | None,
    *,
    step: int | None,
    all_cards: bool,
    page_notice: str,
) -> None:
    """The page opens at `step` of its first game, and shows the mistake that was decided there."""
    extras: dict[str, Any] = {"notice": page_notice, "allCardsAtFirst": all_cards}
    if step is not None:
        extras["firstAddress"] = f"step={step}&show=mistake"
    shown = (
        game_data(index, episode, analyses[place] if analyses else None)
        for place, (index, episode) in enumerate(games.items())
    )
    write_text(out, page_of(shown, extras))
    if page_notice:
        notice(page_notice)


def page_from(games: Games, wanted: int) -> tuple[dict[int, Episode], str]:
    """Its games and its notice. Those on one deal share a page, so that they can be compared."""
    by_deal: dict[int, list[int]] = {}
    for number, episode in games():
        by_deal.setdefault(hash(episode.deal), []).append(number)
    pages = list(_filled(by_deal.values()))
    numbers = set(pages[whole_number("--page", wanted, 1, len(pages)) - 1])
    on_page = ((number, episode) for number, episode in games() if number in numbers)
    found = dict(islice(on_page, len(numbers)))
    if len(pages) == 1:
        return found, ""
    return found, (
        f"Page {wanted} of {len(pages)}: {len(numbers)} of {sum(map(len, pages)):,} games. "
        "--page chooses another, and --index any one game."
    )


def _filled(deals: Iterable[list[int]]) -> Iterator[list[int]]:
    """Pages of game numbers. A deal's games are split up only if they overfill a page."""
    page: list[int] = []
    for games in deals:
        parts = [games] if len(games) <= GAMES_PER_PAGE else [[game] for game in games]
        for part in parts:
            if len(page) + len(part) > GAMES_PER_PAGE:
                yield page
                page = []
            page += part
    yield page
