"""What the agents need for each game."""

from collections.abc import Mapping
from dataclasses import dataclass

from kabale_agents.kabale import features as kabale_features
from kabale_agents.kabale import heuristic as kabale_heuristic
from kabale_agents.kabale import model as kabale_model
from kabale_agents.klondike import features as klondike_features
from kabale_agents.klondike import heuristic as klondike_heuristic
from kabale_agents.klondike import model as klondike_model
from kabale_env.game import Game
from kabale_env.jit import dtype_of


@dataclass(frozen=True)
class Toolkit:
    puzzle: type
    node: type
    row: type
    heuristic: Mapping[str, float]
    undecided_credit: float  # for the search; in Kabale a hard sample is often a winnable one

    @property
    def feature_count(self) -> int:
        return dtype_of(self.row).itemsize // 4


_TOOLKITS = {
    "kabale": Toolkit(
        kabale_model.KabalePuzzle,
        kabale_model.KabaleNode,
        kabale_features.KabaleRow,
        kabale_heuristic.WEIGHTS,
        undecided_credit=0.45,
    ),
    "klondike": Toolkit(
        klondike_model.KlondikePuzzle,
        klondike_model.KlondikeNode,
        klondike_features.KlondikeRow,
        klondike_heuristic.WEIGHTS,
        undecided_credit=0.04,
    ),
}


def toolkit_of(game: Game) -> Toolkit:
    return _TOOLKITS[game.name]
