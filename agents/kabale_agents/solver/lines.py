"""From the solver's path of nodes to actions of the environment."""

from collections.abc import Iterable

import numpy as np

from kabale_agents.puzzle.lines import play_line
from kabale_env.engine.cards import ALL_CARDS, CARDS
from kabale_env.jit import Array, kernel
from kabale_env.position import Position


@kernel
def play_path(states: Array, nodes: Array, last: int, actions: Array) -> int:
    return play_line(states[0], nodes, last, ALL_CARDS, actions)


def winning_actions(position: Position, nodes: Array, last: int) -> tuple[int, ...] | None:
    """The actions that lead to `nodes[last]` and on to a win, or None if the options bar them."""
    states, actions = position.states.copy(), np.empty(CARDS * (last + CARDS), np.uint8)
    states["prune"] = False
    length, end = play_path(states, nodes, last, actions), position.copy()
    played = play_reordered(end, actions[:length].tolist())
    return tuple(played) if end.won else None


def play_reordered(position: Position, actions: Iterable[int]) -> list[int]:
    """Play a line of the unpruned game as far as `position` allows, and return what was played.

    Pruning masks a move that only makes room until the card that needs the room is at hand.
    """
    targets, played, postponed = position.game.targets, [], list[int]()

    def is_legal(action: int) -> bool:
        return not position.end and bool(position.mask[action])

    for action in actions:
        postponed = [other for other in postponed if other // targets != action // targets]
        while not is_legal(action) and (ready := list(filter(is_legal, postponed))):
            postponed.remove(ready[0])
            played.append(ready[0])
            position.step(ready[0])
        if is_legal(action):
            played.append(action)
            position.step(action)
        else:
            postponed.append(action)
    return played
