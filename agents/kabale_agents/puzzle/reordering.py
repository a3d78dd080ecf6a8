"""Playing a line of the unpruned game under a position's own rules.

Pruning masks a move that only makes room until the card that needs the room is at hand. Such a
move is put off until a later move of the line needs it.
"""

import numpy as np

from kabale_env.engine.cards import CARDS
from kabale_env.engine.flow import advance, is_legal
from kabale_env.engine.state import PLAYING, State
from kabale_env.jit import Array, compiled


def room_to_postpone() -> Array:
    """For `play_reordered`, which keeps at most one move of each card, and the turn."""
    return np.empty(CARDS + 1, np.int64)


@compiled
def _can_play(state: State, action: int) -> bool:
    return state.end == PLAYING and is_legal(state, action)


@compiled
def _drop_moves_of(state: State, postponed: Array, count: int, action: int) -> int:
    """Drop the postponed move of the card that `action` moves. Returns how many are left."""
    targets = len(state.moves)
    kept = 0
    for index in range(count):
        if postponed[index] // targets != action // targets:
            postponed[kept] = postponed[index]
            kept += 1
    return kept


@compiled
def _next_to_play(state: State, postponed: Array, count: int, action: int) -> int:
    """`action` if it is legal, else the oldest postponed move that is, else `action` anyway."""
    if not _can_play(state, action):
        for index in range(count):
            if _can_play(state, postponed[index]):
                return int(postponed[index])
    return action


@compiled
def play_reordered(state: State, actions: Array, postponed: Array) -> int:
    """Play as many of `actions` as the rules allow, and return their number.

    Those that were played overwrite the start of `actions`, in the order of play.
    """
    played = 0
    waiting = 0
    for index in range(len(actions)):
        action = int(np.int64(actions[index]))
        waiting = _drop_moves_of(state, postponed, waiting, action)
        while True:
            move = _next_to_play(state, postponed, waiting, action)
            if not _can_play(state, move):
                postponed[waiting] = action
                waiting += 1
                break
            advance(state, move)
            actions[played] = move
            played += 1
            if move == action:
                break
            waiting = _drop_moves_of(state, postponed, waiting, move)
    return played
