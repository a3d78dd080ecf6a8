"""The compiled code in parts, each of which can be compiled by a process of its own."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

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
from kabale_env.options import Options
from kabale_env.position import Position


class CodePart(NamedTuple):
    rank: int  # sorts the slowest first, so that no core is left with a long one at the end
    name: str
    game: str

    def run(self) -> None:
        """Call each of the part's kernels once."""
        game, deals = find_game(self.game), seeded_deals(PLAY, 0, 0, 1)
        batch, first = Batch(game, Options(stock="direct"), 1), np.arange(1)
        match Code(self.name):
            case Code.SEARCH:
                searcher = SearchAgent(game.name, {"stock": "direct"}, budget=1)
                searcher.act_batch(*batch.begin(first, deals)[:2])
            case Code.FEATURES:  # on no games at all, so that it need not wait for the engine
                nobody = game.as_records(np.empty((0, game.observation_size), np.int8))
                moves = FeatureMaker(game).describe(nobody, np.empty((0, game.actions), np.int8))
                run_network(heuristic_network(game, {}), moves.features)
            case Code.BATCHES:
                batch.step(batch.begin(first, deals).masks.argmax(axis=1))
            case Code.ONE_GAME:
                position = Position(game.name, deal_line(deals[0]))
                Position.sample(game.name, position.step(game.turn)[0])
            case Code.ADAPTER:
                DirectMoves(RandomAgent(game.name), {}).act_batch(*batch.begin(first, deals)[:2])
            case Code.SOLVER:
                solve(game.name, deal_line(deals[0]), seconds=0.01)
            case Code.VECTOR_ENVS:
                batch = Batch(game, Options(), 2, threads=2)
                batch.begin(np.arange(2))
                batch.step(batch.masks().argmax(axis=1))
                batch.position(0).change_options(prune=True)


def code_parts(wanted: Collection[Code], games: Iterable[str]) -> list[CodePart]:
    ranked = [(rank, code.value) for rank, code in enumerate(Code) if code in wanted]
    return [CodePart(rank, name, game) for game in games for rank, name in ranked]
