"""The heuristic, and the trained agents that run without torch."""

import difflib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from kabale_agents.core.agent import as_numbers
from kabale_agents.core.choosing import CHANCE, ChoosingAgent, MoveScores, chances_of
from kabale_agents.core.dense import Layer, Network, new_network, run_network
from kabale_agents.core.direct import IDLE_LIMIT
from kabale_agents.core.traits import FEATURES, LOOKAHEAD, RAW_CARDS, Code, Traits
from kabale_agents.moves.describing import FeatureMaker
from kabale_agents.moves.games import move_tools_of
from kabale_agents.weights import Weights
from kabale_env.games.game import Game
from kabale_env.jit import Array, records

SCORE, VALUE = 0, 1  # a network's two outputs for a move
MOVE_LAYERS = "scorer"  # their name in a weights file
ON_FEATURES: dict[str, Any] = {"patience": 2 * IDLE_LIMIT, "rewinds": False}  # for the adapter


def heuristic_network(game: Game, changes: Mapping[str, Any]) -> Network:
    """The heuristic's weights as a network of one layer, whose value is always 0."""
    tools = move_tools_of(game)
    columns = records(tools.features, 2)
    names = columns.dtype.names or ()
    for name, weight in {**tools.heuristic, **changes}.items():
        if name not in names:
            close = difflib.get_close_matches(name, names) or tools.heuristic
            raise ValueError(f"the heuristic has no weight {name!r}: try {', '.join(close)}")
        if not isinstance(weight, int | float) or not math.fabs(weight) < 1e30:
            raise ValueError(f"the weight {name} must be a number, not {weight!r}")
        columns[SCORE][name] = weight
    matrix = columns.view(np.float32).reshape(2, -1).T
    return new_network([(matrix, np.zeros(2))])


def move_layers(game: Game, weights: Weights) -> list[Layer]:
    return weights.checked_layers(MOVE_LAYERS, move_tools_of(game).feature_count, 2)


def help_of_features(lookahead: int) -> tuple[str, ...]:
    """The `uses` of a network on the move features."""
    return (FEATURES, LOOKAHEAD) if lookahead > 1 else (FEATURES,)


def _score_moves(maker: FeatureMaker, network: Network, observations: Array, masks: Array) -> Array:
    """The scores and the values, each of the masks' shape."""
    table = np.zeros((2, *masks.shape), np.float32)
    table[SCORE] = -np.inf
    features = maker.describe(observations, masks).features
    table[:, masks != 0] = run_network(network, features, maker.threads).T
    return table


class HeuristicAgent(ChoosingAgent):
    traits = Traits(uses=(FEATURES, LOOKAHEAD), code=(Code.FEATURES,))
    kind_of_score = "weighted sum"

    def __init__(self, game: str, options: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        super().__init__(game, options)
        self._maker = FeatureMaker(self.game)
        self._network = heuristic_network(self.game, weights)

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        return MoveScores(_score_moves(self._maker, self._network, observations, masks)[SCORE])


class MovesAgent(ChoosingAgent):
    """Plays the likeliest move of a network of the policy `moves`."""

    kind_of_score = CHANCE

    def __init__(
        self, game: str, options: Mapping[str, Any], weights: Weights, threads: int = 1
    ) -> None:
        super().__init__(game, options)
        self.traits = Traits(uses=help_of_features(weights.lookahead), code=(Code.FEATURES,))
        self._maker = FeatureMaker(self.game, weights.lookahead, threads)
        self._network = new_network(move_layers(self.game, weights))

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        logits, values = _score_moves(self._maker, self._network, observations, masks)
        chances = chances_of(logits, masks)
        mean_values = (chances * values).sum(axis=1)
        return MoveScores(np.where(masks, chances, -np.inf), mean_values)


class MlpAgent(ChoosingAgent):
    """Plays the likeliest move of a stock network that was trained on the observation."""

    traits = Traits(uses=(RAW_CARDS,))
    kind_of_score = CHANCE

    def __init__(self, game: str, options: Mapping[str, Any], weights: Weights) -> None:
        super().__init__(game, options)
        size = self.game.observation_size
        actor = weights.checked_layers("actor", size, self.game.actions)
        critic = weights.checked_layers("critic", size, 1)
        self._actor = new_network(actor, uses_tanh=True)
        self._critic = new_network(critic, uses_tanh=True)

    def _decide(self, observations: Array, masks: Array, games: Array) -> MoveScores:
        inputs = as_numbers(observations).astype(np.float32)
        chances = chances_of(run_network(self._actor, inputs), masks)
        values = run_network(self._critic, inputs)[:, 0]
        return MoveScores(np.where(masks, chances, -np.inf), values)
