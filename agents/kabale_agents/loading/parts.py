"""The compiled code in parts, each of which can be compiled by a process of its own."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from kabale_agents.afterstates.expectimax import play_on_each_card
from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.afterstates.lines import Line
from kabale_agents.afterstates.replaying import replay
from kabale_agents.afterstates.rollouts import mean_share
from kabale_agents.afterstates.td import OUTPUTS, TdAgent
from kabale_agents.core.dense import run_network
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.playing import play_game
from kabale_agents.core.random_agent import RandomAgent
from kabale_agents.core.traits import Code
from kabale_agents.moves.agents import heuristic_network
from kabale_agents.moves.describing import FeatureMaker
from kabale_agents.solver import solve
from kabale_agents.weights import Weights, arrays_of
from kabale_env.batch import Batch
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.cards import CARDS
from kabale_env.engine.shuffle import PLAY
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array, records
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.simulation import uncounted


class CodePart(NamedTuple):
    rank: int  # sorts the slowest first, so that no core is left with a long one at the end
    name: str
    game: str

    def run(self) -> None:
        """Call each of the part's kernels once."""
        with uncounted():
            _CALLS[Code(self.name)](find_game(self.game))


def _one_deal() -> Array:
    return seeded_deals(PLAY, 0, 0, 1)


def _begun_batch(game: Game) -> tuple[Batch, Array, Array]:
    """A batch of one game, with its observations and masks."""
    batch = Batch(game, Options(stock="direct"), 1)
    begun = batch.begin(np.arange(1), _one_deal())
    return batch, begun.observations, begun.masks


def _no_games(game: Game) -> tuple[Array, Array]:
    """Observations and masks. A part that runs on them need not wait for the engine to compile."""
    return np.empty((0, game.observation_size), np.int8), np.empty((0, game.actions), np.int8)


def _call_afterstates(game: Game) -> None:
    features = value_tools_of(game).feature_count
    blank = arrays_of("value", [(np.zeros((features, OUTPUTS)), np.zeros(OUTPUTS))])
    agent = TdAgent(game.name, {}, Weights(game.env_id, "td", 1, blank))
    agent.act_batch(*_no_games(game))
    states = records(game.state, CARDS)
    no_actions = np.empty(0, np.uint8)
    play_on_each_card(states[:1], no_actions, states)
    replay(states[:0], records(Line, 0).reshape(0, 1))
    if game.stakes:
        mean_share(agent.spaces[0], states, no_actions, 0)


def _call_features(game: Game) -> None:
    observations, masks = _no_games(game)
    moves = FeatureMaker(game).describe(game.as_records(observations), masks)
    run_network(heuristic_network(game, {}), moves.features)


def _call_batches(game: Game) -> None:
    batch, _, masks = _begun_batch(game)
    batch.step(masks.argmax(axis=1))


def _call_one_game(game: Game) -> None:
    position = Position(game.name, deal_line(_one_deal()[0]))
    card = int(position.chances(game.turn).argmax())
    position.step(game.turn, shows=card)
    position.replay_actions([], 0.0, must_be_legal=True)
    Position.sample(game.name, position.observation)


def _call_single_games(game: Game) -> None:
    for agent in (RandomAgent(game.name), DirectMoves(RandomAgent(game.name), {})):
        play_game(agent, Position(game.name, deal_line(_one_deal()[0])), 0)


def _call_adapter(game: Game) -> None:
    _, observations, masks = _begun_batch(game)
    DirectMoves(RandomAgent(game.name), {}).act_batch(observations, masks)


def _call_solver(game: Game) -> None:
    solve(game.name, deal_line(_one_deal()[0]), seconds=0.01)


def _call_vector_envs(game: Game) -> None:
    batch = Batch(game, Options(), 2, threads=2)
    batch.in_dtype(batch.begin(np.arange(2)).observations)
    batch.step(batch.masks().argmax(axis=1))
    batch.position(0).change_options(prune=True)


_CALLS = {
    Code.AFTERSTATES: _call_afterstates,
    Code.FEATURES: _call_features,
    Code.BATCHES: _call_batches,
    Code.ONE_GAME: _call_one_game,
    Code.SINGLE_GAMES: _call_single_games,
    Code.ADAPTER: _call_adapter,
    Code.SOLVER: _call_solver,
    Code.VECTOR_ENVS: _call_vector_envs,
}


def code_parts(wanted: Collection[Code], games: Iterable[str]) -> list[CodePart]:
    ranked = [(rank, code.value) for rank, code in enumerate(Code) if code in wanted]
    return [CodePart(rank, name, game) for game in games for rank, name in ranked]
