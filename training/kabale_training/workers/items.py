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
DealSource = PathLike | Iterable[str] | None  # a file, or deal lines


class Items(NamedTuple):
    size: int
    about: dict[str, Any]  # enough to tell them from any others
    take: Callable[[range], Any]

    def each(self) -> Iterator[Any]:
        """One by one, with few in memory at a time."""
        for first in range(0, self.size, 10_000):
            yield from self.take(range(self.size)[first:][:10_000])

    def tell_test_deals(self, output: object) -> None:
        """Of deals that go into a file, from which somebody may learn."""
        if count := count_test_deals(self.each()):
            notice(
                f"{output} draws on {count:,} of the tasks' test deals, so an agent that learns "
                "from it is unranked: for training, give another --seed, such as 1"
            )


def on_disk(records: Iterable[bytes], name: str) -> Items:
    """Reads them all, and so finds any fault before the work begins."""
    file, digest, starts = tempfile.TemporaryFile(), hashlib.sha256(), array("q", [0])  # noqa: SIM115
    with writing(tempfile.gettempdir()):
        for record in records:
            starts.append(starts[-1] + file.write(record))
            digest.update(record)
        file.flush()

    def take(some: range) -> list[bytes]:
        file.seek(starts[some.start])
        return [file.read(starts[index + 1] - starts[index]) for index in some]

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

    def items(self, game: str) -> Items:
        """They are taken as int8 of the shape (deals, 52)."""
        games, given, seed, stream = self
        if given is None:
            if seed not in ("random", "validation") and not str(seed).isdecimal():
                raise ValueError(
                    f"--seed must be a whole number from 0, validation or random, not {seed!r}"
                )
            number = secrets.randbits(53) if seed == "random" else seed  # exact in any JSON
            number = number if number == "validation" else int(number)
            games = whole_number("games", DEFAULT_GAMES if games is None else games, 1)
            return Items(games, {"seed": number, "games": games}, lambda some: stream(number, some))
        if games is not None:
            raise ValueError("give --games or --deals, not both")
        if str(seed) != "0":
            notice("--seed changes nothing with --deals")
        if isinstance(given, str | os.PathLike):
            name, (size, about, take) = str(given), on_disk(read_cards(given, game), "deals")
        else:
            name, (size, about, take) = "a list", on_disk(map(bytes, deal_choices(given)), "deals")
        about = {"deals": name, **about, "games": size}
        return Items(size, about, lambda some: np.array([*map(list, take(some))], np.int8))
