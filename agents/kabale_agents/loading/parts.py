"""The compiled code in parts, each of which can be compiled by a process of its own."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from kabale_agents.afterstates.expectimax import play_on_each_card
from kabale_agents.afterstates.rollouts import mean_share
from kabale_agents.afterstates.td import TdAgent
from kabale_agents.core.dense import run_network
from kabale_agents.core.direct import DirectMoves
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
from kabale_env.jit import records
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
        nobody, no_masks = (
            np.empty((0, n), np.int8) for n in (game.observation_size, game.actions)
        )
        match Code(self.name):
            case Code.AFTERSTATES:  # on no games at all, so that it need not wait for the engine
                blank = arrays_of("value", [(np.zeros((1, 2)), np.zeros(2))])
                agent = TdAgent(game.name, {}, Weights(game.env_id, "td", 1, blank, {}))
                agent.act_batch(nobody, no_masks)
                states, no_actions = records(game.state, CARDS), np.empty(0, np.uint8)
                play_on_each_card(states[:1], no_actions, states)
                if game.stakes:
                    mean_share(agent.spaces[0], states, no_actions, 0)
            case Code.FEATURES:  # likewise
                moves = FeatureMaker(game).describe(game.as_records(nobody), no_masks)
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
                batch.in_dtype(batch.begin(np.arange(2)).observations)
                batch.step(batch.masks().argmax(axis=1))
                batch.position(0).change_options(prune=True)


def code_parts(wanted: Collection[Code], games: Iterable[str]) -> list[CodePart]:
    ranked = [(rank, code.value) for rank, code in enumerate(Code) if code in wanted]
    return [CodePart(rank, name, game) for game in games for rank, name in ranked]
