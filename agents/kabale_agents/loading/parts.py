"""The compiled code in parts, each of which can be compiled by a process of its own."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from kabale_agents.core.as_trained import view_under
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.random_agent import RandomAgent
from kabale_agents.core.traits import Code
from kabale_agents.scorer.agents import heuristic_network
from kabale_agents.scorer.describing import FeatureMaker
from kabale_agents.scorer.network import run_network
from kabale_agents.search import SearchAgent
from kabale_agents.solver import solve
from kabale_env.batch import Batch
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.shuffle import PLAY
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.options import Options
from kabale_env.position import Position


def _deals() -> Array:
    return seeded_deals(PLAY, 0, 0, 1)


def _opening(game: Game) -> tuple[Array, Array]:
    """Observations and masks, for a batch of one direct game."""
    return Batch(game, Options(stock="direct"), 1).begin(np.arange(1), _deals())[:2]


def _search(game: Game) -> None:
    SearchAgent(game.name, {"stock": "direct"}, budget=1).act_batch(*_opening(game))


def _features(game: Game) -> None:
    """On no games at all, so that it need not wait for the engine."""
    nobody = game.as_records(np.empty((0, game.observation_size), np.int8))
    moves = FeatureMaker(game).describe(nobody, np.empty((0, game.actions), np.int8))
    run_network(heuristic_network(game, {}), moves.features)


def _batches(game: Game) -> None:
    batch = Batch(game, Options(), 1)
    batch.begin(np.arange(1), _deals())
    batch.step([game.turn])


def _one_game(game: Game) -> None:
    position = Position(game.name, deal_line(_deals()[0]))
    Position.sample(game.name, position.step(game.turn)[0])


def _adapter(game: Game) -> None:
    DirectMoves(RandomAgent(game.name), {}).act_batch(*_opening(game))


def _solver(game: Game) -> None:
    solve(game.name, deal_line(_deals()[0]), seconds=0.01)


def _the_rest(game: Game) -> None:
    batch = Batch(game, Options(), 2, threads=2)
    outcome = batch.begin(np.arange(2))
    batch.step(batch.masks().argmax(axis=1))
    batch.position(0).change_options(prune=True)
    view_under(game, Options(), game.as_records(outcome.observations))


_FIRST_CALLS = {
    Code.SEARCH: _search,
    Code.FEATURES: _features,
    Code.BATCHES: _batches,
    Code.ONE_GAME: _one_game,
    Code.ADAPTER: _adapter,
    Code.SOLVER: _solver,
    Code.VECTOR_ENVS: _the_rest,
}


def code_parts(wanted: Collection[Code], games: Iterable[str]) -> list["CodePart"]:
    return [
        CodePart(rank, code.value, game)
        for game in games
        for rank, code in enumerate(Code)
        if code in wanted
    ]


class CodePart(NamedTuple):
    rank: int  # sorts the slowest first, so that no core is left with a long one at the end
    name: str
    game: str

    def run(self) -> None:
        _FIRST_CALLS[Code(self.name)](find_game(self.game))
