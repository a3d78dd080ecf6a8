"""Judging lines for money by greedy rollouts, while the last pass has unseen cards to come.

There a card that is passed over may never come back, which shows only many cards later. Expectimax
does not reach that far, and the network's errors are larger than the gaps between close lines.
"""

import numpy as np

from kabale_agents.afterstates.expectimax import rotate_unseen
from kabale_agents.afterstates.lines import Workspace, actions_of
from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    Node,
    Puzzle,
    best_untried,
    list_moves,
    make_move,
    normalise,
    set_up,
)
from kabale_env.engine.cards import ALL_CARDS, CARDS, only
from kabale_env.engine.shuffle import SAMPLING, seeded, shuffle
from kabale_env.engine.state import play
from kabale_env.jit import Array, compiled, kernel
from kabale_env.jit.instructions import count_of

_CLOSE = 0.04  # how far below the best a line's value may be, as a share of the deck
_MOST_LINES = 6
POSITIONS_PER_ROLLOUT = 64
_MOST_IDLE_MOVES = 4  # enough for a few take-backs, and ends any going to and fro
# Rounded from a least-squares fit to what `td` earns after each line, on training deals.
_VALUE_WEIGHT = 0.1
_ROLLOUT_WEIGHT = 0.75


def ranked_by_rollouts(space: Workspace, state: Array, lines: Array, budget: int) -> Array:
    """Rank anew the `lines` that are close to the best by the network's value, and drop the rest.

    Rollouts play worse than `td`, so they only spread the values, whose mean stays the network's.
    """
    values = lines["value"]
    count = min(int((values >= values[0] - _CLOSE).sum()), _MOST_LINES)
    samples = budget // (count * POSITIONS_PER_ROLLOUT)
    if count < 2 or samples < CARDS:
        return lines
    merits = np.array(
        [merit(space, state, actions_of(line), line["value"], samples) for line in lines[:count]]
    )
    values[:count] = values[:count].mean() + merits - merits.mean()
    values[count:] = -np.inf
    return lines[np.argsort(-values, kind="stable")]


def merit(space: Workspace, state: Array, actions: Array, value: float, samples: int) -> float:
    """Of a line with this `value`. The gap between two merits is a share of the deck."""
    share = mean_share(space, state.repeat(2), actions, samples)
    return _VALUE_WEIGHT * value + _ROLLOUT_WEIGHT * share


@compiled
def _play_greedily(puzzle: Puzzle, node: Node, work: Array) -> None:
    idle = 0
    while idle < _MOST_IDLE_MOVES:
        list_moves(puzzle, node)
        work[0] += 1
        move = best_untried(puzzle, node)
        if move == NO_MOVE:
            return
        unplayed = node.face_down + count_of(node.stock)
        make_move(puzzle, node, move)
        is_progress = node.face_down + count_of(node.stock) < unplayed
        idle = 0 if is_progress else idle + 1


@kernel
def mean_share(space: Workspace, states: Array, actions: Array, samples: int) -> float:
    """The mean share of the deck that is on the foundations after `actions` and a rollout.

    The rollout makes the moves that the solver would try first, and turns when there is none.
    All lines meet the same deals. `states` holds the position, and room for a copy.
    """
    puzzle = space.puzzles[0]
    node = space.nodes[0]
    sampled = states[0]
    state = states[1]
    unseen = max(count_of(ALL_CARDS & ~sampled.seen), 1)
    cards = 0
    for sample in range(samples):
        if sample % unseen == 0:  # until the next shuffle, each card comes to each place once
            shuffle(sampled.deal, seeded(SAMPLING, 0, sample))
        rotate_unseen(sampled)
        states[1] = sampled
        for action in actions:
            play(state, int(np.int64(action)))
        set_up(puzzle, node, state, ALL_CARDS)
        for place in range(state.waste_size, state.stock_size):
            puzzle.stock_card[place] = 0  # not to be played before it is turned
        _play_greedily(puzzle, node, space.work)
        for packet in range(state.waste_size, state.stock_size, state.draw):
            node.turned = min(packet + state.draw, state.stock_size)
            for place in range(packet, node.turned):
                puzzle.stock_card[place] = only(state.stock[place])
            _play_greedily(puzzle, node, space.work)
        normalise(puzzle, node)
        cards += count_of(node.foundation)
    return cards / CARDS / max(samples, 1)
