"""Choosing a line of play by the learnt value, and following it to the next unseen card."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.afterstates.lines import MOST_LINES, SHARE, WIN, Line, new_workspace, rank
from kabale_agents.afterstates.replaying import replay
from kabale_agents.core.agent import GIVE_UP, BatchAgent, Notes
from kabale_agents.core.choosing import MoveScores
from kabale_agents.core.dense import new_network
from kabale_agents.core.direct import DirectMoves, shown_options
from kabale_agents.core.direct_steps import hash_of
from kabale_agents.core.traits import FEATURES, LOOKAHEAD, Code, Traits
from kabale_agents.puzzle.visited import mix
from kabale_agents.weights import Weights
from kabale_env.engine.cards import CARDS
from kabale_env.engine.observation import recall
from kabale_env.engine.shuffle import SAMPLING, seeded
from kabale_env.engine.state import State, play
from kabale_env.games.game import Game
from kabale_env.jit import Array, Int, compiled, kernel, records
from kabale_env.options import Options

OUTPUTS = len((WIN, SHARE))  # of the network
_PAY_PER_CARD = 5  # under Vegas


class Following:
    """How far a game has come along its line."""

    step: Int
    expected: Int  # the key of the position in which that step is due


def in_measure(game: Game, options: Options, value: Any) -> Any:
    """A value from 0 to 1 as the game counts it: a chance of winning, or money."""
    stake = game.stakes.get(options.reward)
    return value if stake is None else _PAY_PER_CARD * CARDS * value - stake


def measure_of(game: Game, options: Options) -> int:
    """Which of the network's outputs is played for."""
    return SHARE if options.reward in game.stakes else WIN


def behind_adapter(agent: BatchAgent) -> BatchAgent:
    """The puzzle leaves out useless moves by itself, so the adapter need not prune."""
    return DirectMoves(agent, agent.options.as_dict(), prune=False, rewinds=False)


class TdAgent(BatchAgent):
    traits = Traits(uses=(FEATURES, LOOKAHEAD), code=(Code.AFTERSTATES,))

    def __init__(
        self, game: str, options: Mapping[str, Any], weights: Weights, threads: int = 1
    ) -> None:
        super().__init__(game, options)
        self.shown = shown_options(self.options, self.options.prune)
        measure = measure_of(self.game, self.options)
        features = value_tools_of(self.game).feature_count
        network = new_network(weights.checked_layers("value", features, OUTPUTS))
        self.spaces = [
            new_workspace(self.game, network, weights.lookahead, measure) for _ in range(threads)
        ]
        self._prepare([])

    def _prepare(self, seeds: Sequence[int]) -> None:
        self._following = records(Following, len(seeds))
        self._states = self.shown.new_states(self.game, len(seeds))
        self._lines = records(Line, len(seeds) * MOST_LINES).reshape(-1, MOST_LINES)

    def _choose(self, observations: Array, masks: Array, games: Array) -> Array:
        follows = np.empty(len(games), bool)  # whether a game is still on its line
        _recall_all(observations, games, self._states, self._lines, self._following, follows)
        deciding = games[~follows]
        self._rank(deciding)
        if self.options.prune:
            self._fit_to_pruning(deciding)
        actions = np.empty(len(games), np.int64)
        _take_steps(games, self._states, self._lines, self._following, follows, actions)
        self._last = games, follows, actions
        return actions

    def _rank(self, games: Array) -> None:
        """Fill these games' `_lines`, best first. Those that are left over get the value -inf."""
        rank(self.spaces, games, self._states, self._lines)

    def _fit_to_pruning(self, games: Array) -> None:
        """Put the best line that the env's mask allows first, in an order that it allows.

        If it allows none, that is as much as it allows of the last line.
        """
        lines = self._lines[games]
        is_whole = replay(self._states[games], lines).is_whole
        last = (lines["value"] > -np.inf).sum(axis=1) - 1
        chosen = np.where(is_whole.any(axis=1), is_whole.argmax(axis=1), last)
        self._lines[games, 0] = lines[np.arange(len(games)), chosen]

    def notes(self) -> Notes:
        if not self._batch_length:
            return []
        games, follows, actions = self._last
        lines = self._lines[games]
        rows = np.arange(len(games))
        values = in_measure(self.game, self.options, lines["value"])
        scores = np.full((len(games), self.game.actions), -np.inf)
        # A move scores as the best line that it begins. Along a line, only the next move is scored.
        is_scored = (lines["length"] > 0) & ~follows[:, None]
        first_moves = lines["actions"][..., 0]
        np.maximum.at(scores, (rows[:, None], first_moves), np.where(is_scored, values, -np.inf))
        moving = rows[actions != GIVE_UP]
        scores[moving, actions[moving]] = values[moving, 0]
        kind = "money" if self.options.reward in self.game.stakes else "chance of winning"
        pairs = zip(MoveScores(scores, values[:, 0]).notes(kind), follows.tolist(), strict=True)
        return [replace(note, follows_plan=is_following) for note, is_following in pairs]


@compiled
def _key_of(state: State) -> int:
    return mix(mix(hash_of(state), state.waste_size), state.passes_left)


@kernel
def _recall_all(
    observations: Array, games: Array, states: Array, lines: Array, following: Array, follows: Array
) -> None:
    """Rebuild each game's state from its observation, which the adapter has checked."""
    for index, game in enumerate(games):
        recall(states[game], observations[index], seeded(SAMPLING, 0, 0))
        is_expected = following[game].expected == _key_of(states[game])
        follows[index] = is_expected and following[game].step < lines[game, 0].length


@kernel
def _take_steps(
    games: Array, states: Array, lines: Array, following: Array, follows: Array, actions: Array
) -> None:
    for index, game in enumerate(games):
        if not follows[index]:
            following[game].step = 0
        actions[index] = GIVE_UP
        if lines[game, 0].length:
            actions[index] = lines[game, 0].actions[following[game].step]
            play(states[game], actions[index])
            following[game].step += 1
            following[game].expected = _key_of(states[game])
