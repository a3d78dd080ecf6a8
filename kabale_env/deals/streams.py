"""Deals from seeds."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np

from kabale_env.engine.card_names import parse_deal
from kabale_env.engine.cards import CARDS
from kabale_env.engine.shuffle import BENCHMARK, VALIDATION, draw_deals
from kabale_env.jit import Array
from kabale_env.support.checks import whole_number
from kabale_env.tasks import SCORED_DEALS

NO_CHOICES = np.empty((0, CARDS), np.int8)


def seed_word(seed: Any) -> Any:
    """A seed as the generator's 64-bit word. None draws a fresh one."""
    number = secrets.randbits(64) if seed is None else whole_number("a seed", seed, 0)
    if number.bit_length() > 64:
        number = int.from_bytes(hashlib.sha256(hex(number).encode()).digest()[:8])
    return np.uint64(number)


def seeded_deals(
    stream: int, seed: int, first: int, count: int, choices: Array = NO_CHOICES
) -> Array:
    """Deals `first` to `first + count` of a stream, as int8 of the shape (count, 52)."""
    deals = np.empty((count, CARDS), np.int8)
    draw_deals(deals, stream, seed_word(seed), first, choices)
    return deals


def benchmark_deals(seed: int | str, games: range) -> Array:
    """Those of `--seed`, which is a number or `validation`."""
    stream, number = (VALIDATION, 0) if seed == "validation" else (BENCHMARK, int(seed))
    return seeded_deals(stream, number, games.start, len(games))


def count_test_deals(deals: Iterable[bytes | Array]) -> int:
    """How many of these, each given as 52 bytes, are among those on which the tasks are scored."""
    test_deals = set(map(bytes, benchmark_deals(0, range(SCORED_DEALS))))
    return sum(bytes(deal) in test_deals for deal in deals)


def deal_choices(lines: Iterable[str] | None) -> Array:
    """An env's `deals` argument as cards, of the shape (deals, 52)."""
    if lines is None:
        return NO_CHOICES
    if isinstance(lines, str | bytes) or not isinstance(lines, Iterable):
        raise ValueError("deals must be a list of deal lines; read_deals reads them from a file")
    cards = bytearray()
    for index, line in enumerate(lines):
        try:
            cards += parse_deal(line)
        except ValueError as error:
            raise ValueError(f"deals[{index}]: {error}") from None
    if not cards:
        raise ValueError("deals is empty: give at least one deal line, or None to shuffle")
    return np.frombuffer(cards, np.int8).reshape(-1, CARDS)
