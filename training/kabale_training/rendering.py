"""A file of episodes as a recording or a web page. A long file is shared out among pages."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from kabale_env.episodes import Episode, read_episodes
from kabale_env.page import page_of
from kabale_env.page.data import game_data, most_bytes
from kabale_env.support.checks import whole_number
from kabale_env.support.files import write_text
from kabale_env.support.notices import notice
from kabale_training.scoring.analysing import analyse

GAMES_PER_PAGE = 100
_MOST_BYTES = 4_900_000
_PAGES_TOLD = 4


class Page(NamedTuple):
    episodes: dict[int, Episode]  # by their numbers in the file
    elsewhere: dict[int, int]  # for some games, another page with games on their deal
    notice: str


def write_recording(
    path: Path,
    out: Path,
    index: int,
    steps: str | None,
    step: int | None,
    all_cards: bool,
    scale: float | None,
    fps: float | None,
) -> None:
    from kabale_env.recordings import Recording

    episode, kind = _episode_at(path, index), out.suffix.lower()[1:]
    last = len(episode.actions)
    shown = _range_of(steps or ":", last)
    if kind == "png":
        shown = shown[last if step is None else whole_number("--step", step, 0, last) :]
    getattr(Recording(episode, shown, all_cards, scale or 1.0, fps), f"write_{kind}")(out)


def write_page(
    path: Path,
    out: Path,
    index: int | None,
    wanted: int,
    all_cards: bool,
    seconds: float | None,
    review: bool,
) -> None:
    """With `seconds` for each position, the solver marks where the games were lost."""
    page = (
        page_from(path, wanted)
        if index is None
        else Page({index: _episode_at(path, index)}, {}, "")
    )
    losses = [None] * len(page.episodes)
    if seconds is not None:
        losses = analyse(
            page.episodes.values(), seconds=seconds, review=review, restart=True
        ).as_dict()["results"]
    games = (
        game_data(number, episode, loss) | {"elsewhere": page.elsewhere.get(number)}
        for (number, episode), loss in zip(page.episodes.items(), losses, strict=True)
    )
    write_text(out, page_of(games, {"notice": page.notice, "allCardsAtFirst": all_cards}))
    if page.notice:
        notice(page.notice)


def _range_of(steps: str, last: int) -> range:
    if not (ends := re.fullmatch(r"(\d*)[:-](\d*)", steps.strip())):
        raise ValueError(f"--steps takes FIRST:LAST, such as 10:40, not {steps!r}")
    first = whole_number("the first of --steps", int(ends[1] or 0), 0, last)
    return range(first, whole_number("the last of --steps", int(ends[2] or last), first, last) + 1)


def _episode_at(path: Path, index: int) -> Episode:
    for count, episode in enumerate(read_episodes(path)):
        if count == index:
            return episode
    raise ValueError(f"--index {index} is past the end: {path} holds episodes 0 to {count}")


def page_from(path: Path, wanted: int) -> Page:
    """Games on one deal share a page if they fit, so that agents can be compared."""
    by_deal: dict[int, dict[int, int]] = {}
    for number, episode in enumerate(read_episodes(path)):
        by_deal.setdefault(hash(episode.deal), {})[number] = most_bytes(episode)
    pages = _filled(by_deal.values())
    own = pages[whole_number("--page", wanted, 1, len(pages)) - 1]
    page_numbers = {number: page for page, games in enumerate(pages, 1) for number in games}
    elsewhere = {
        number: min(others)
        for games in by_deal.values()
        if (others := {page_numbers[number] for number in games} - {wanted})
        for number in games.keys() & own
    }
    episodes = zip(range(max(own) + 1), read_episodes(path), strict=False)
    return Page({n: game for n, game in episodes if n in own}, elsewhere, _notice(pages, wanted))


def _filled(deals: Iterable[dict[int, int]]) -> list[dict[int, int]]:
    """Pages, each with the sizes of its games."""

    def fits(games: dict[int, int]) -> bool:
        return len(games) <= GAMES_PER_PAGE and sum(games.values()) <= _MOST_BYTES

    pages: list[dict[int, int]] = [{}]
    for games in deals:
        for part in [games] if fits(games) else ({n: size} for n, size in games.items()):
            if pages[-1] and not fits(pages[-1] | part):
                pages.append({})
            pages[-1] |= part
    return pages


def _notice(pages: list[dict[int, int]], wanted: int) -> str:
    if len(pages) == 1:
        return ""
    own = pages[wanted - 1]
    near = sorted(range(1, len(pages) + 1), key=lambda page: abs(page - wanted))[1:_PAGES_TOLD]
    others = " ".join(f"Page {page} has {_in_runs(pages[page - 1])}." for page in sorted(near))
    return (
        f"Page {wanted} of {len(pages)}: {len(own)} of the file's {sum(map(len, pages)):,} games, "
        f"{_in_runs(own)}. {others} --page chooses another, and --index any one game."
    )


def _in_runs(numbers: Iterable[int]) -> str:
    steps = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in steps]
    return ", ".join(f"#{run[0]}" + f"–{run[-1]}" * (len(run) > 1) for run in runs)
