"""The key `temperature`: a network draws its moves by their probabilities.

A move that can be undone costs a policy little, so its likeliest move may go in circles where no
adapter bars the way back. Drawing the moves gets it out, as it did in training.
"""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from kabale_agents.core.agent import GIVE_UP
from kabale_agents.core.choosing import ChoosingAgent, MoveScores
from kabale_env.jit import Array
from kabale_env.support.files import digest_of


def at_temperature(agent: ChoosingAgent, temperature: Any) -> ChoosingAgent:
    """`agent` scores its moves by their probabilities. At 0 it plays the likeliest, as it is."""
    is_number = isinstance(temperature, numbers.Real) and not isinstance(temperature, bool)
    if not is_number or not 0 <= temperature < math.inf:
        raise ValueError(f"temperature must be a number of 0 or more, not {temperature!r}")
    return _Sampling(agent, float(temperature)) if temperature else agent


class _Sampling(ChoosingAgent):
    """A draw depends on the game's seed and its number of decisions alone, never on its batch."""

    def __init__(self, agent: ChoosingAgent, temperature: float) -> None:
        super().__init__(agent.game.name, agent.options.as_dict())
        self._agent = agent
        self._temperature = temperature
        self.kind_of_score = agent.kind_of_score
        self.traits = agent.traits.plus(about={"settings": {"temperature": temperature}})
        if digest := agent.traits.digest:
            self.traits = self.traits.plus(digest=digest_of(f"{digest} {temperature}".encode()))

    def _prepare(self, seeds: Sequence[int]) -> None:
        self._generators = [np.random.default_rng(int(seed)) for seed in self._seeds]
        self._agent.reset_batch(seeds)

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        """The probabilities to the power of one over the temperature, and normalised."""
        chances, values = self._agent._decide(observations, masks, games)
        is_legal = chances > -np.inf
        chances = np.where(is_legal, chances, 0).astype(np.float64)
        shares = (chances / chances.max(axis=1, keepdims=True)) ** (1 / self._temperature)
        shares /= shares.sum(axis=1, keepdims=True)
        return MoveScores(np.where(is_legal, shares, -np.inf), values)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        likeliest = super()._choose(observations, masks, games)
        sums = self._last.scores.clip(min=0).cumsum(axis=1)
        draws = np.array([1 - self._generators[game].random() for game in games])  # above 0
        drawn = (sums < draws[:, None] * sums[:, -1:]).sum(axis=1)
        return np.where(likeliest == GIVE_UP, GIVE_UP, drawn)
