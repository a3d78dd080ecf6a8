"""Playing a sampled deal as a player has to, who cannot take back a card that is turned up.

The solver never pays for a wrong guess, since it backtracks. A play-out does.
"""

from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    Puzzle,
    is_solved,
    key_of,
    list_moves,
    make_move,
    take_untried,
)
from kabale_agents.puzzle.visited import forget_all, remember
from kabale_env.jit import Array, compiled

WINS = -1
_MOST_MOVES = 400


@compiled
def play_out(puzzle: Puzzle, nodes: Array, keys: Array, passes: Array) -> tuple[int, int]:
    """Search depth first for a card to turn up, then from there for the next, and so on.

    Starts from `nodes[0]`, which it leaves as it is. Returns how many cards stay face down, or
    WINS, and the number of moves.
    """
    nodes[1] = nodes[0]
    current = last_turn_up = 1
    if is_solved(puzzle, nodes[current]):
        return WINS, 0
    forget_all(keys)
    list_moves(puzzle, nodes[current])
    moves = 0
    while moves < _MOST_MOVES and current >= last_turn_up:
        move = take_untried(puzzle, nodes[current])
        if move == NO_MOVE:
            current -= 1
            continue
        nodes[current + 1] = nodes[current]
        child = nodes[current + 1]
        make_move(puzzle, child, move)
        moves += 1
        if is_solved(puzzle, child):
            return WINS, moves
        if remember(keys, passes, key_of(puzzle, child), child.passes_left):
            list_moves(puzzle, child)
            current += 1
            if child.face_down < nodes[last_turn_up].face_down:
                last_turn_up = current
    return int(nodes[last_turn_up].face_down), moves
