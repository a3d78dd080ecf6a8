"""A short look ahead over the known cards. A card that is turned up on the way stays blank."""

from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    Node,
    Puzzle,
    key_of,
    list_moves,
    make_move,
    take_untried,
)
from kabale_agents.puzzle.visited import Table, forget_all, remember
from kabale_env.engine.cards import CardSet
from kabale_env.jit import Array, Flag, Float, Int, compiled, inlined
from kabale_env.jit.instructions import count_of

DEFAULT_LOOKAHEAD = 32  # positions for each move
_DISCOUNT = 0.7


class Outlook:
    """What the nearest positions offer. A `soon` count weighs each card by its distance."""

    moved: CardSet  # heads that leave a face-down card in some line
    reached: CardSet
    playable: CardSet  # stock cards that have a move in some line
    fitting: CardSet
    moved_soon: Float
    reached_soon: Float
    playable_soon: Float
    unseen_fitting_soon: Float
    first_turn_up: Float  # the weight of the nearest one, or 0
    fewest_face_down: Int
    fewest_in_stock: Int
    fullness: Float  # the share of the nodes that were needed
    is_complete: Flag  # there are no more positions than these


@inlined
def _note(outlook: Outlook, puzzle: Puzzle, node: Node, heads: CardSet, weight: float) -> None:
    moved = heads & ~node.heads
    playable = node.reach & node.fitting
    if moved and not outlook.moved:
        outlook.first_turn_up = weight
    outlook.moved_soon += weight * count_of(moved & ~outlook.moved)
    outlook.reached_soon += weight * count_of(node.reach & ~outlook.reached)
    outlook.playable_soon += weight * count_of(playable & ~outlook.playable)
    outlook.unseen_fitting_soon += weight * count_of(
        node.fitting & ~puzzle.known & ~outlook.fitting
    )
    outlook.moved |= moved
    outlook.reached |= node.reach
    outlook.playable |= playable
    outlook.fitting |= node.fitting
    outlook.fewest_face_down = min(outlook.fewest_face_down, node.face_down)
    outlook.fewest_in_stock = min(outlook.fewest_in_stock, count_of(node.stock))


@compiled
def look_ahead(
    outlook: Outlook, puzzle: Puzzle, nodes: Array, table: Table, heads: CardSet
) -> None:
    """Search breadth first from `nodes[0]`, whose moves are listed, watching `heads`."""
    outlook.moved = outlook.reached = outlook.playable = outlook.fitting = 0
    outlook.moved_soon = outlook.reached_soon = outlook.playable_soon = 0.0
    outlook.unseen_fitting_soon = outlook.first_turn_up = 0.0
    outlook.fewest_face_down = nodes[0].face_down
    outlook.fewest_in_stock = count_of(nodes[0].stock)
    forget_all(table)
    remember(table, key_of(puzzle, nodes[0]), nodes[0].passes_left)
    _note(outlook, puzzle, nodes[0], heads, 1.0)

    current = 0  # the node whose moves are being tried
    size = 1
    depth_ends = 1  # the first node of the next depth
    weight = _DISCOUNT
    while current < size < len(nodes):
        move = take_untried(puzzle, nodes[current])
        if move == NO_MOVE:
            current += 1
            if current == depth_ends:
                depth_ends = size
                weight *= _DISCOUNT
            continue
        nodes[size] = nodes[current]
        make_move(puzzle, nodes[size], move)
        if remember(table, key_of(puzzle, nodes[size]), nodes[size].passes_left):
            list_moves(puzzle, nodes[size])
            _note(outlook, puzzle, nodes[size], heads, weight)
            size += 1
    outlook.fullness = size / len(nodes)
    outlook.is_complete = current == size
