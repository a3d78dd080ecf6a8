"""The look through the hand. With unlimited passes the network values only what comes after it."""

import numpy as np

from kabale_env.engine.state import PLAYING, UNLIMITED
from kabale_env.jit import Array
from kabale_env.positions import Positions


def needs_look(states: Array) -> Array:
    has_unseen = (states["stock_cards"] & ~states["seen"]) != 0
    may_look = (states["passes_left"] == UNLIMITED) & (states["end"] == PLAYING)
    return np.asarray(has_unseen & may_look)


def look_through_hand(games: Positions) -> None:
    """Turn the hand in each game that needs a look, until all its cards have been seen."""
    while (is_looking := needs_look(games.states)).any():
        games.step(np.where(is_looking, games.game.turn, -1))
