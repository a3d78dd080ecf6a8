"""Gymnasium environments for Kabale (Osmosis) and Klondike. Importing registers them."""

import gymnasium as gym

from kabale_env.deals.reading import read_deals
from kabale_env.deals.writing import write_deals
from kabale_env.episodes import Episode, read_episodes, write_episodes
from kabale_env.games import GAMES, action_name, parse_action, planes
from kabale_env.games.game import Game
from kabale_env.games.table import Table
from kabale_env.moves import Move, legal_moves, table_of
from kabale_env.position import Position
from kabale_env.positions import Positions
from kabale_env.support.moved import keep_importing
from kabale_env.tasks import TASKS
from kabale_env.text import from_text, to_text

__version__ = "0.5.0"
__all__ = [
    "Episode",
    "Move",
    "Position",
    "Positions",
    "Table",
    "action_name",
    "from_text",
    "legal_moves",
    "parse_action",
    "planes",
    "read_deals",
    "read_episodes",
    "table_of",
    "to_text",
    "write_deals",
    "write_episodes",
]

_ENV_IDS = {game.name: game.env_id for game in GAMES.values()} | {t.name: t.env_id for t in TASKS}
for _name, _env_id in _ENV_IDS.items():
    gym.register(
        _env_id,
        entry_point="kabale_env.env:PatienceEnv",
        vector_entry_point="kabale_env.vector:PatienceVectorEnv",
        kwargs={"game": _name},
        # These two wrappers would slow every step. The env itself insists on a reset.
        order_enforce=False,
        disable_env_checker=True,
    )

# An env that version 0.1 pickled holds its whole `Game`, of which only the name is read now.
keep_importing("kabale_env.game", Game=Game)
for _name in ("Kabale", "Klondike"):
    _parts = (_name, f"{_name}Observation", "action_name", "describe", "foundations")
    for _module in ("", ".rules", ".view"):
        keep_importing(
            f"kabale_env.{_name.lower()}{_module}", **dict.fromkeys((*_parts, "arrange", "write"))
        )
