"""Each game's features of an afterstate: a module of the game's name, with its `VALUE_TOOLS`."""

import importlib
from dataclasses import dataclass

from kabale_env.games.game import Game
from kabale_env.jit import dtype_of


@dataclass(frozen=True)
class ValueTools:
    features: type
    positions_to_list: int  # from which `td` lists the afterstates of one decision

    @property
    def feature_count(self) -> int:
        return dtype_of(self.features).itemsize // 4


def value_tools_of(game: Game) -> ValueTools:
    tools: ValueTools = importlib.import_module(f"{__name__}.{game.name}").VALUE_TOOLS
    return tools
