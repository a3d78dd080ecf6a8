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
from kabale_training.analysis.analysing import analyse

GAMES_PER_PAGE = 100
Games = Callable[[], Iterator[tuple[int, Episode]]]  # with their numbers; a file is read twice


def game_at(games: Games, index: int) -> dict[int, Episode]:
    if not (found := dict(islice(games(), index, index + 1))):
        raise ValueError(f"there is no game {index}: {sum(1 for _ in games())} are to choose from")
    return found


def steps_in(episode: Episode, steps: str | None) -> range:
    if not (ends := re.fullmatch(r"(\d*)[:-](\d*)", (steps or ":").strip())):
        raise ValueError(f"--steps takes FIRST:LAST, such as 10:40, not {steps!r}")
    first = whole_number("the first step", int(ends[1] or 0), 0, last := len(episode.actions))
    return range(first, whole_number("the last step", int(ends[2] or last), first, last) + 1)


def write_page(
    out: Path, games: dict[int, Episode], extras: dict[str, Any], analysis: dict[str, Any] | None
) -> None:
    """`analysis` holds the keywords of `analyse`, if that is to mark where games were lost."""
    losses = [None] * len(games)
    if analysis:
        losses = analyse(games.values(), restart=True, **analysis).as_dict()["results"]
    shown = (game_data(*game, loss) for game, loss in zip(games.items(), losses, strict=True))
    write_text(out, page_of(shown, extras))
    if extras["notice"]:
        notice(extras["notice"])


def page_from(games: Games, wanted: int) -> tuple[dict[int, Episode], str]:
    """Its games and its notice. Those on one deal share a page, so that they can be compared."""
    by_deal: dict[int, list[int]] = {}
    for number, episode in games():
        by_deal.setdefault(hash(episode.deal), []).append(number)
    pages = list(_filled(by_deal.values()))
    own = set(pages[whole_number("--page", wanted, 1, len(pages)) - 1])
    said = (
        f"Page {wanted} of {len(pages)}: {len(own)} of {sum(map(len, pages)):,} games. "
        "--page chooses another, and --index any one game."
    )
    found = (pair for pair in games() if pair[0] in own)
    return dict(islice(found, len(own))), said * (len(pages) > 1)


def _filled(deals: Iterable[list[int]]) -> Iterator[list[int]]:
    page: list[int] = []
    for games in deals:
        for part in [games] if len(games) <= GAMES_PER_PAGE else ([game] for game in games):
            if len(page) + len(part) > GAMES_PER_PAGE:
                yield page
                page = []
            page += part
    yield page
