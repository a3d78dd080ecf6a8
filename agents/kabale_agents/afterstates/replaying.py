"""Fitting lines to the rules of an env, whose pruning and stall limit the puzzle does not know."""

from typing import NamedTuple

import numpy as np

from kabale_agents.puzzle.reordering import play_reordered, room_to_postpone
from kabale_env.engine.state import PLAYING
from kabale_env.jit import Array, kernel


class Replays(NamedTuple):
    """Both have the shape of the lines."""

    ends: Array  # the state after each line
    is_whole: Array  # the rules allowed all of its actions, or the game ended on the way


def replay(states: Array, lines: Array) -> Replays:
    """Play `lines[i]` from `states[i]`. Each is left with its legal actions, in a legal order."""
    replays = Replays(np.empty(lines.shape, states.dtype), np.empty(lines.shape, bool))
    _replay_all(states, lines, replays.ends, replays.is_whole, room_to_postpone())
    return replays


@kernel
def _replay_all(
    states: Array, lines: Array, ends: Array, is_whole: Array, postponed: Array
) -> None:
    for game in range(lines.shape[0]):
        for number in range(lines.shape[1]):
            ends[game, number] = states[game]
            end = ends[game, number]
            line = lines[game, number]
            wanted = line.length
            line.length = play_reordered(end, line.actions[:wanted], postponed)
            is_played = line.length == wanted or end.end != PLAYING
            is_whole[game, number] = is_played and line.value > -np.inf
