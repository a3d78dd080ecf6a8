"""Gymnasium environments for Kabale (Osmosis) and Klondike. Importing registers them."""

import gymnasium as gym

from kabale_env.deals.files import read_deals, write_deals
from kabale_env.episodes import Episode, read_episodes, write_episodes
from kabale_env.position import Position
from kabale_env.registry import GAMES, action_name, planes

__all__ = [
    "Episode",
    "Position",
    "action_name",
    "planes",
    "read_deals",
    "read_episodes",
    "write_deals",
    "write_episodes",
]

for _game in GAMES.values():
    gym.register(
        _game.env_id,
        entry_point="kabale_env.env:PatienceEnv",
        vector_entry_point="kabale_env.vector:PatienceVectorEnv",
        kwargs={"game": _game.name},
    )
