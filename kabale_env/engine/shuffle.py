"""The project's own random numbers (SFC64), so that a seed means the same deal for good."""

from typing import Any

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.jit import Array, compiled, kernel

# The stream is part of the generator's state, so no seed leads from one stream into another.
PLAY, VALIDATION, BENCHMARK, SAMPLING = range(4)

Generator = tuple[Any, Any, Any, Any]  # four uint64 words
_WARM_UP_ROUNDS = 18


@compiled
def _advance(generator: Generator) -> tuple[Any, Generator]:
    a, b, c, counter = generator
    word = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return word, (
        b ^ (b >> np.uint64(11)),
        c + (c << np.uint64(3)),
        rotated + word,
        counter + np.uint64(1),
    )


@compiled
def seeded(stream: int, seed: int, index: int) -> Generator:
    generator = (np.uint64(stream), np.uint64(seed), np.uint64(index), np.uint64(1))
    for _ in range(_WARM_UP_ROUNDS):
        _, generator = _advance(generator)
    return generator


@compiled
def below(generator: Generator, bound: int) -> tuple[int, Generator]:
    """A number in `range(bound)`, and the generator to use next."""
    word, generator = _advance(generator)
    scaled = ((word >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)
    return int(np.int64(scaled)), generator


@compiled
def shuffle(cards: Array, generator: Generator) -> None:
    for last in range(len(cards) - 1, 0, -1):
        other, generator = below(generator, last + 1)
        cards[last], cards[other] = cards[other], cards[last]


@compiled
def draw_choice(stream: int, seed: int, index: int, count: int) -> int:
    """Which of `count` given deals or positions comes as number `index` of a stream."""
    return below(seeded(stream, seed, index), count)[0]


@compiled
def draw_deal(deal: Array, stream: int, seed: int, index: int, choices: Array) -> None:
    """Write deal number `index` of a stream: one of `choices`, or a shuffle if there are none."""
    if len(choices):
        choice = draw_choice(stream, seed, index, len(choices))
        for place in range(CARDS):
            deal[place] = choices[choice, place]
    else:
        for place in range(CARDS):
            deal[place] = place
        shuffle(deal, seeded(stream, seed, index))


@kernel
def draw_deals(deals: Array, stream: int, seed: int, first: int, choices: Array) -> None:
    for index in range(len(deals)):
        draw_deal(deals[index], stream, seed, first + index, choices)
