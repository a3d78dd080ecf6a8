"""The deals that a run is given, and which of them are the tasks' test deals."""

import functools
import os
from collections.abc import Iterable
from typing import Any

from kabale_agents.weights import fingerprints
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import benchmark_deals, count_test_deals
from kabale_env.jit import Array
from kabale_env.support.files import digest_of
from kabale_env.support.notices import notice
from kabale_env.tasks import SCORED_DEALS, find_task


def deal_lines(given: Any, game: str) -> Iterable[str]:
    """Deals are given as `benchmark` takes them: as a file, or as deal lines."""
    if isinstance(given, str | os.PathLike):
        return read_deals(os.fspath(given), game)
    lines: Iterable[str] = given
    return lines


def deals_in_words(deals: Array) -> str:
    """For a run's method, which does not depend on a file's name."""
    return f"{len(deals):,} deals with the digest {digest_of(fingerprints(deals).tobytes())}"


def refuse_test_deals(deals: Array, game: str) -> None:
    """Under a game's name they are allowed, and a result on them is unranked."""
    count = count_test_deals(deals) if len(deals) else 0
    if not count:
        return
    said = f"{count:,} of the deals are the tasks' test deals, which are those of seed 0"
    if find_task(game):
        raise ValueError(f"{said}: to train for {game}, make deals with another --seed")
    notice(f"{said}, so the run will be unranked on them")


def numbers_of_test_deals(deals: Array) -> set[int]:
    """Which of the test deals are among these, counted from 0."""
    numbers = _numbers_by_deal()
    return {numbers[cards] for cards in map(bytes, deals) if cards in numbers}


@functools.cache
def _numbers_by_deal() -> dict[bytes, int]:
    test_deals = benchmark_deals(0, range(SCORED_DEALS))
    return {bytes(deal): number for number, deal in enumerate(test_deals)}
