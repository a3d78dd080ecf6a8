"""The agent that plays any legal action with equal chance."""

from collections.abc import Sequence

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent
from kabale_agents.core.traits import Traits
from kabale_env.engine.cards import CARDS, without_lowest
from kabale_env.engine.shuffle import SAMPLING, Generator, below, seeded
from kabale_env.jit import Array, inlined, kernel
from kabale_env.jit.instructions import bits_of, count_of, lowest_of
from kabale_env.jit.threads import Work, next_slice, share_out


class RandomAgent(BatchAgent):
    traits = Traits(uses=("chance",))
    threads = 1  # raise it to keep up with a threaded vector env

    def act_batch(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """It reads only the masks, and checking floats would take longer than an env's step."""
        return super().act_batch(np.empty(np.shape(observations), np.int8), masks, games)

    def _prepare(self, seeds: Sequence[int]) -> None:
        self._generators = np.empty((len(seeds), 4), np.uint64)
        _seed(self._generators, self._seeds)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        share_out(_pick_all, self.threads, len(masks), masks, games, self._generators, actions)
        return actions


@inlined
def _store(words: Array, generator: Generator) -> None:
    words[0], words[1], words[2], words[3] = generator


@kernel
def _seed(generators: Array, seeds: Array) -> None:
    for game in range(len(seeds)):
        _store(generators[game], seeded(SAMPLING, seeds[game], 0))


@inlined
def _pick(mask: Array, words: Array) -> int:
    """The actions are whole decks of card moves and then the turn, so a deck is read at a time."""
    turn = len(mask) - 1
    legal = 1 if mask[turn] else 0
    for first in range(0, turn, CARDS):
        legal += count_of(bits_of(mask[first:]))
    skip, generator = below((words[0], words[1], words[2], words[3]), legal)
    _store(words, generator)

    # Unless a deck holds the chosen action it is the turn, taken as a deck with one legal card.
    start = turn if legal else GIVE_UP
    cards = 1
    place = 0
    for first in range(0, turn, CARDS):  # with no early return, which would be mispredicted
        deck = bits_of(mask[first:])
        if (skip >= 0) & (skip < count_of(deck)):
            start = first
            cards = deck
            place = skip
        skip -= count_of(deck)
    for _ in range(place):
        cards = without_lowest(cards)
    return start + lowest_of(cards)


@kernel
def _pick_all(work: Work, masks: Array, games: Array, generators: Array, actions: Array) -> None:
    first, last = next_slice(work, 0)
    while first < last:
        for index in range(first, last):
            actions[index] = _pick(masks[index], generators[games[index]])
        first, last = next_slice(work, last - first)
