"""What a run works through: deals from a seed or from a file, or any other records."""

import hashlib
import os
import secrets
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kabale_env.deals.reading import read_cards
from kabale_env.deals.streams import benchmark_deals, count_test_deals, deal_choices, seeded_deals
from kabale_env.engine.shuffle import PLAY
from kabale_env.jit import Array
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, writing
from kabale_env.support.notices import notice

DEFAULT_GAMES = 1000
MOST_GAMES = 100_000_000  # one agent's outcomes of this many take 5 GB of memory
DealSource = PathLike | Iterable[str] | None  # a file, or deal lines
_A_LIST = "a list"  # the name of deals that come from no file
_IN_MEMORY = 10_000  # items at a time


class Items(NamedTuple):
    size: int
    about: dict[str, Any]  # enough to tell them from any others
    take: Callable[[range], Any]

    def each(self) -> Iterator[Any]:
        """One by one, with few in memory at a time."""
        for first in range(0, self.size, _IN_MEMORY):
            yield from self.take(range(first, min(first + _IN_MEMORY, self.size)))

    def tell_test_deals(self, output: object) -> None:
        """Warn if test deals are among these, which go into a file that somebody may learn from."""
        if count := count_test_deals(self.each()):
            notice(
                f"{output} draws on {count:,} of the tasks' test deals, so an agent that learns "
                "from it is unranked: for training, give another --seed, such as 1"
            )


def on_disk(records: Iterable[bytes], name: str) -> Items:
    """Reads them all, and so finds any fault before the work begins."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    digest = hashlib.sha256()
    starts = array("q", [0])  # of each record in the file, and of the end
    with writing(tempfile.gettempdir()):
        for record in records:
            starts.append(starts[-1] + file.write(record))
            digest.update(record)
        file.flush()

    def take(numbers: range) -> list[bytes]:
        file.seek(starts[numbers.start])
        return [file.read(starts[number + 1] - starts[number]) for number in numbers]

    weakref.finalize(take, file.close)
    return Items(len(starts) - 1, {f"{name}_sha256": digest.hexdigest()}, take)


def reset_deals(seed: Any, games: range) -> Array:
    """The deals of `reset(seed=seed)`, `reset(seed=seed + 1)` and so on: free to learn from."""
    if seed == "validation":
        raise ValueError("the validation deals are not for learning from: give a number as --seed")
    return np.concatenate([seeded_deals(PLAY, seed + game, 0, 1) for game in games])


class Deals(NamedTuple):
    """As `--games`, `--deals` and `--seed` name them."""

    games: int | None
    given: DealSource
    seed: int | str
    stream: Callable[[Any, range], Array] = benchmark_deals

    @property
    def name(self) -> str | None:
        """Of the file or list that they come from. None if they come from the seed."""
        if self.given is None:
            return None
        return str(self.given) if isinstance(self.given, str | os.PathLike) else _A_LIST

    def naming_keys(self) -> dict[str, Any]:
        """Their part in the name of a journal."""
        return {"deals": [self.games, str(self.name), str(self.seed)]}

    def items(self, game: str) -> Items:
        """They are taken as int8 of the shape (deals, 52)."""
        if self.given is None:
            return self._from_seed()
        if self.games is not None:
            raise ValueError("give --games or --deals, not both")
        if str(self.seed) != "0":
            notice("--seed changes nothing with --deals")
        if isinstance(self.given, str | os.PathLike):
            return _listed_deals(str(self.given), read_cards(self.given, game))
        return _listed_deals(_A_LIST, map(bytes, deal_choices(self.given)))

    def _from_seed(self) -> Items:
        seed = _checked_seed(self.seed)
        games = DEFAULT_GAMES if self.games is None else checked_games(self.games)
        about = {"seed": seed, "games": games}
        return Items(games, about, lambda numbers: self.stream(seed, numbers))


def checked_games(games: Any) -> int:
    return whole_number("--games", games, 1, MOST_GAMES)


def _checked_seed(seed: int | str) -> int | str:
    if seed == "validation":
        return seed
    if seed == "random":
        return secrets.randbits(53)  # exact in any JSON
    if not str(seed).isdecimal():
        raise ValueError(
            f"--seed must be 'validation', 'random' or a whole number (0 or more), not {seed!r}"
        )
    return int(seed)


def _listed_deals(name: str, deals: Iterable[bytes]) -> Items:
    stored = on_disk(deals, "deals")

    def take(numbers: range) -> Array:
        return np.array([list(deal) for deal in stored.take(numbers)], np.int8)

    return Items(stored.size, {"deals": name, **stored.about, "games": stored.size}, take)
