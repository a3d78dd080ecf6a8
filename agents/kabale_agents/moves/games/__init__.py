"""Each game's move features: a module of the game's name, with its `MOVE_TOOLS`."""

import importlib
import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass

from kabale_env.games.game import Game
from kabale_env.jit import dtype_of


@dataclass(frozen=True)
class MoveTools:
    features: type
    heuristic: Mapping[str, float]  # the weight of each feature that `heuristic` uses

    @property
    def feature_count(self) -> int:
        return dtype_of(self.features).itemsize // 4


def move_tools_of(game: Game) -> MoveTools:
    module = f"{__name__}.{game.name}"
    if importlib.util.find_spec(module) is None:
        raise ValueError(f"{game.name} has no move features, which heuristic and ppo need")
    tools: MoveTools = importlib.import_module(module).MOVE_TOOLS
    return tools
