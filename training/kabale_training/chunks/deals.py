"""The deals of a run: from the benchmark's stream, or from a file."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from kabale_env.deals.reading import read_cards
from kabale_env.deals.streams import deal_choices, seeded_deals
from kabale_env.engine.cards import CARDS
from kabale_env.engine.shuffle import BENCHMARK, PLAY
from kabale_env.jit import Array
from kabale_env.support.checks import whole_number
from kabale_env.support.files import PathLike, writing
from kabale_env.support.notices import notice
from kabale_training.chunks.task import Items

DEFAULT_GAMES = 1000


class SeededDeals:
    def __init__(self, seed: int, count: int) -> None:
        self.count, self._seed = count, seed
        self.about: dict[str, Any] = {"seed": seed, "games": count}

    def take(self, first: int, count: int) -> Array:
        """Of the shape (count, 52); fewer at the end."""
        return seeded_deals(BENCHMARK, self._seed, first, min(count, self.count - first))


class ResetDeals(SeededDeals):
    """The deals of `reset(seed=seed)`, `reset(seed=seed + 1)` and so on: free to learn from."""

    def take(self, first: int, count: int) -> Array:
        games = range(first, min(first + count, self.count))
        return np.concatenate([seeded_deals(PLAY, self._seed + game, 0, 1) for game in games])


class GivenDeals:
    """Checks them all before any game is played, and keeps them on disk."""

    def __init__(self, deals: Iterable[bytes], name: str) -> None:
        self._cards = tempfile.TemporaryFile()  # noqa: SIM115
        digest = hashlib.sha256()
        with writing(tempfile.gettempdir()):
            for cards in deals:
                self._cards.write(cards)
                digest.update(cards)
            self._cards.flush()
        self.count = self._cards.tell() // CARDS
        self.about = {"deals": name, "deals_sha256": digest.hexdigest(), "games": self.count}

    def take(self, first: int, count: int) -> Array:
        self._cards.seek(first * CARDS)
        return np.frombuffer(self._cards.read(count * CARDS), np.int8).reshape(-1, CARDS)

    def __del__(self) -> None:
        self._cards.close()


DealSource = PathLike | Iterable[str] | None  # a file, or deal lines


def deals_of(
    game: str,
    games: int | None,
    given: DealSource,
    seed: int | str,
    stream: type[SeededDeals] = SeededDeals,
) -> Items:
    if given is None:
        if seed != "random" and not str(seed).isdecimal():
            raise ValueError(f"--seed must be a whole number of 0 or more, or random, not {seed!r}")
        number = secrets.randbits(53) if seed == "random" else int(seed)  # exact in any JSON reader
        return stream(number, whole_number("games", DEFAULT_GAMES if games is None else games, 1))
    if games is not None:
        raise ValueError("give --games or --deals, not both")
    if str(seed) != "0":
        notice("--seed changes nothing with --deals")
    if isinstance(given, str | os.PathLike):
        return GivenDeals(read_cards(given, game), str(given))
    return GivenDeals((deal.tobytes() for deal in deal_choices(given)), "a list")
