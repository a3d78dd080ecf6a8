"""The greedy baseline of Bjarnason, Fern and Tadepalli (2009)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kabale_agents.core.choosing import ChoosingAgent, MoveScores
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.traits import FIXED_RULE, Traits
from kabale_env.games.klondike.rules import TARGETS, TO_FOUNDATION, TURN
from kabale_env.jit import Array

_CARD, _TARGET = np.divmod(np.arange(TURN), TARGETS)


class KlondikeGreedy(ChoosingAgent):
    """Plays the first kind of move that it has; among equals, the lowest action."""

    traits = Traits(uses=(FIXED_RULE,))
    kind_of_score = "priority"

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        column = observations["pile"][:, _CARD]
        hidden = np.take_along_axis(
            observations["pile_face_down"], (column - 1).clip(min=0), axis=1
        )
        turns_up = (hidden > 0) & (observations["height"][:, _CARD] == hidden + 1)
        goes_up = np.broadcast_to(_TARGET == TO_FOUNDATION, turns_up.shape)
        kinds_in_order = [
            goes_up & turns_up,
            goes_up,
            turns_up,
            observations["stock_place"][:, _CARD] > 0,
            observations["foundation"][:, _CARD] > 0,
            column > 0,
        ]
        scores = np.full(masks.shape, 2.5)  # turning, under a pass limit, comes before a take-back
        scores[:, :TURN] = np.select(kinds_in_order, range(len(kinds_in_order), 0, -1))
        return MoveScores(np.where(masks, scores, -np.inf))


def greedy_agent(game: str, options: Mapping[str, Any]) -> DirectMoves:
    return DirectMoves(KlondikeGreedy(game, options), options, prune=False)
