"""Agents that give every legal move a score, and play the best."""

from abc import abstractmethod
from itertools import islice
from typing import NamedTuple

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, Notes
from kabale_env.jit import Array
from kabale_env.notes import Note

CHANCE = "chance"
DECIMALS = 7  # of the numbers in a note


class MoveScores(NamedTuple):
    scores: Array  # (games, actions); -inf for a move that is not considered
    values: Array | None = None  # (games,)

    def notes(self, kind: str) -> list[Note]:
        """One for each game. The scores of all games are converted at once, which is quicker."""
        is_scored = self.scores > -np.inf
        actions = is_scored.nonzero()[1].tolist()
        scored_actions = zip(actions, _rounded(self.scores[is_scored]), strict=True)
        counts = is_scored.sum(axis=1).tolist()
        values = [None] * len(counts) if self.values is None else _rounded(self.values)
        return [
            Note(scores=dict(islice(scored_actions, count)), value=value, kind=kind)
            for count, value in zip(counts, values, strict=True)
        ]


class ChoosingAgent(BatchAgent):
    kind_of_score = "score"  # the replay page says what each kind means
    _last = MoveScores(np.empty((0, 0)))

    @abstractmethod
    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        """Score the moves of checked observation records and int8 masks."""

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        self._last = self._decide(observations, masks, games)
        scores = self._last.scores
        return np.where(scores.max(axis=1) == -np.inf, GIVE_UP, scores.argmax(axis=1))

    def notes(self) -> Notes:
        return [*self._last.notes(self.kind_of_score)]


def _rounded(numbers: Array) -> list[float]:
    return list(numbers.astype(float).round(DECIMALS).tolist())


def chances_of(logits: Array, masks: Array) -> Array:
    """The softmax over the legal actions, with 0 for a masked one."""
    logits = np.where(masks, logits, -np.inf)
    chances: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances
