"""From the solver's path of nodes to actions of the environment."""

import numpy as np

from kabale_agents.puzzle.lines import play_line
from kabale_agents.puzzle.reordering import play_reordered, room_to_postpone
from kabale_env.engine.cards import ALL_CARDS, CARDS
from kabale_env.engine.state import WON
from kabale_env.jit import Array, kernel


@kernel
def play_path(states: Array, nodes: Array, last: int, actions: Array, postponed: Array) -> int:
    """`states` holds the position twice: to find the actions, and to play them by the rules."""
    states[0].prune = False
    length = play_line(states[0], nodes, last, ALL_CARDS, actions)
    return play_reordered(states[1], actions[:length], postponed)


def winning_actions(state: Array, nodes: Array, last: int) -> tuple[int, ...] | None:
    """The actions that lead to `nodes[last]` and on to a win, or None if the options bar them."""
    states = state.repeat(2)
    actions = np.empty(CARDS * (last + CARDS), np.uint8)
    length = play_path(states, nodes, last, actions, room_to_postpone())
    return tuple(actions[:length].tolist()) if states["end"][1] == WON else None
