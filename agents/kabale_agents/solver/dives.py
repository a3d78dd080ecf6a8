"""The solver's exhaustive walk through a puzzle, which can be paused.

A depth-first walk that takes a wrong turn early can spend hours below it. So this one runs in
short dives. A dive that runs out of moves to spend leaves its path in `nodes`, and the next one
starts from an unfinished node with another number of face-down cards. All dives share one table
of positions, so nothing is visited twice, and nothing is left out.
"""

from typing import Annotated

from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    NO_NODE,
    Node,
    Puzzle,
    is_deadlocked,
    is_solved,
    key_of,
    list_moves,
    make_move,
    set_up,
    take_untried,
)
from kabale_agents.puzzle.visited import Table, remember
from kabale_env.engine.cards import ALL_CARDS
from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import Array, Int, compiled, kernel

UNDECIDED, SOLVED, EXHAUSTED, OUT_OF_NODES = range(4)
_LEVELS = 22  # counts of face-down cards
_FIRST_DIVE = 256


class Progress:
    size: Int  # nodes in use; when solved, the last one is the win
    moves: Int  # made so far
    positions: Int  # in the table
    level: Int
    first_open: Annotated[Array, ("i4", _LEVELS)]  # a queue of unfinished nodes per level
    last_open: Annotated[Array, ("i4", _LEVELS)]


@compiled
def begin(puzzle: Puzzle, nodes: Array, progress: Progress, table: Table) -> int:
    """Prepare a walk from `nodes[0]`, with an empty table."""
    root: Node = nodes[0]
    progress.size = 1
    progress.moves = 0
    progress.positions = 1
    progress.level = root.face_down
    for level in range(_LEVELS):
        progress.first_open[level] = NO_NODE
    if is_solved(puzzle, root):
        return SOLVED
    if is_deadlocked(puzzle, root):
        return EXHAUSTED
    remember(table, key_of(puzzle, root), root.passes_left)
    list_moves(puzzle, root)
    _keep_open(nodes, progress, 0)
    return UNDECIDED


@compiled
def _keep_open(nodes: Array, progress: Progress, index: int) -> None:
    node: Node = nodes[index]
    if node.to_foundation | node.to_column:
        node.next_open = NO_NODE
        if progress.first_open[node.face_down] == NO_NODE:
            progress.first_open[node.face_down] = index
        else:
            nodes[progress.last_open[node.face_down]].next_open = index
        progress.last_open[node.face_down] = index


@compiled
def _next_open(nodes: Array, progress: Progress) -> int:
    for _ in range(_LEVELS):
        progress.level = (progress.level - 1) % _LEVELS
        index: int = progress.first_open[progress.level]
        if index != NO_NODE:
            progress.first_open[progress.level] = nodes[index].next_open
            return index
    return NO_NODE


@compiled
def _dive(
    puzzle: Puzzle,
    nodes: Array,
    progress: Progress,
    table: Table,
    start: int,
    until: int,
) -> int:
    current = start
    bottom = progress.size
    while progress.moves < until:
        move = take_untried(puzzle, nodes[current])
        if move == NO_MOVE:
            if current == start:
                return UNDECIDED
            current = nodes[current].parent
            progress.size -= 1
            continue
        if progress.size == len(nodes):
            return OUT_OF_NODES
        nodes[progress.size] = nodes[current]
        child: Node = nodes[progress.size]
        child.parent = current
        child.move = move
        make_move(puzzle, child, move)
        progress.moves += 1
        if is_solved(puzzle, child):
            progress.size += 1
            return SOLVED
        if remember(table, key_of(puzzle, child), child.passes_left):
            list_moves(puzzle, child)
            current = progress.size
            progress.size += 1
            progress.positions += 1
    _keep_open(nodes, progress, start)
    for index in range(bottom, progress.size):
        _keep_open(nodes, progress, index)
    return UNDECIDED


@compiled
def explore(puzzle: Puzzle, nodes: Array, progress: Progress, table: Table, moves: int) -> int:
    """Go on for up to `moves` moves. The table must have room for that many more positions."""
    until = progress.moves + moves
    status = UNDECIDED
    while status == UNDECIDED and progress.moves < until:
        start = _next_open(nodes, progress)
        if start == NO_NODE:
            return EXHAUSTED
        # Dives grow with the walk, so that the paths they leave take little memory.
        length = _FIRST_DIVE + progress.moves // 2048
        status = _dive(puzzle, nodes, progress, table, start, min(until, progress.moves + length))
    return status


@kernel
def begin_walk(states: Array, puzzles: Array, nodes: Array, progress: Array, table: Table) -> int:
    set_up(puzzles[0], nodes[0], states[0], ALL_CARDS)
    return begin(puzzles[0], nodes, progress[0], table)


@kernel
def continue_walk(puzzles: Array, nodes: Array, progress: Array, table: Table, moves: int) -> int:
    return explore(puzzles[0], nodes, progress[0], table, moves)


@kernel
def copy_table(old_keys: Array, old_passes: Array, table: Table, limited: bool) -> None:
    for slot in range(len(old_keys)):
        if old_keys[slot]:
            remember(table, old_keys[slot], old_passes[slot] if limited else UNLIMITED)
