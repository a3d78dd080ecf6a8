"""What the known cards allow after an afterstate, whichever card turns up."""

from kabale_agents.puzzle.nodes import (
    NO_MOVE,
    ONTO_COLUMN,
    Node,
    Puzzle,
    best_untried,
    key_of,
    list_moves,
    make_move,
)
from kabale_agents.puzzle.stock import cards_at
from kabale_agents.puzzle.visited import Table, forget_all, remember
from kabale_env.engine.cards import CardSet, holds, without_lowest
from kabale_env.engine.state import ByCard
from kabale_env.jit import Array, Int, compiled, inlined
from kabale_env.jit.instructions import count_of, lowest_of

_LONGEST_GREEDY_LINE = 24
_MOST_IDLE_MOVES = 3  # in a row, that move neither a head nor a stock card


class Prospects:
    blank_depth: Int  # face-down cards from the one that turns up downwards; 0 after a turn
    passes_left: Int

    # At once.
    reach_now: CardSet
    fitting_now: CardSet
    free_now: CardSet  # the heads that can leave a face-down card

    # In any of the positions that were examined.
    reach: CardSet
    fitting: CardSet
    freed: CardSet
    played: CardSet  # from the stock
    most_played: Int
    positions: Int

    # Along one greedy line, which goes on past the cards that it would turn up.
    greedy_moved: CardSet  # heads and stock cards
    greedy_fitting: CardSet  # at its end
    greedy_gain: Int  # of the foundations

    # Filled in by the features.
    status: ByCard
    need: ByCard
    place: ByCard  # in the stock as it now lies, from 0
    stock: ByCard  # the cards by that place, or NO_CARD for an unseen one


@inlined
def _note(prospects: Prospects, puzzle: Puzzle, node: Node) -> None:
    list_moves(puzzle, node)
    prospects.reach |= node.reach
    prospects.fitting |= node.fitting
    prospects.freed |= (node.to_foundation | node.to_column) & node.heads & puzzle.covering


@compiled
def _follow_greedy_line(prospects: Prospects, puzzle: Puzzle, start: Node, node: Node) -> None:
    idle = 0
    for _ in range(_LONGEST_GREEDY_LINE):
        move = best_untried(puzzle, node)
        if move == NO_MOVE or idle == _MOST_IDLE_MOVES:
            break
        idle = 0 if holds(node.heads | node.reach, move % ONTO_COLUMN) else idle + 1
        make_move(puzzle, node, move)
        _note(prospects, puzzle, node)
    prospects.played = cards_at(puzzle, start.stock & ~node.stock)
    prospects.greedy_moved = prospects.played | (start.heads & ~node.heads)
    prospects.greedy_fitting = node.fitting
    prospects.greedy_gain = max(count_of(node.foundation) - count_of(start.foundation), 0)


@compiled
def look(prospects: Prospects, puzzle: Puzzle, nodes: Array, seen: Table, dominated: Table) -> None:
    """Search breadth first from the afterstate in `nodes[0]`, turning no further card up.

    It examines up to half as many positions as there are `nodes`. All that it meets are entered in
    `dominated`: it is never worse to see the card first, and to go there afterwards.
    """
    start: Node = nodes[0]
    prospects.reach = 0
    prospects.fitting = 0
    prospects.freed = 0
    prospects.most_played = 0
    _note(prospects, puzzle, start)
    prospects.reach_now = prospects.reach
    prospects.fitting_now = prospects.fitting
    prospects.free_now = prospects.freed
    nodes[1] = start
    _follow_greedy_line(prospects, puzzle, start, nodes[1])

    forget_all(seen)
    remember(seen, key_of(puzzle, start), start.passes_left)
    current = 0
    size = 1
    played_places = 0
    while current < min(size, len(nodes) // 2):
        node: Node = nodes[current]
        if current:
            _note(prospects, puzzle, node)
        for onto in (0, ONTO_COLUMN):
            cards = (node.to_column if onto else node.to_foundation) & ~prospects.freed
            while cards and size < len(nodes):
                nodes[size] = node
                child: Node = nodes[size]
                make_move(puzzle, child, onto + lowest_of(cards))
                cards = without_lowest(cards)
                key = key_of(puzzle, child)
                if remember(seen, key, child.passes_left):
                    remember(dominated, key, child.passes_left)
                    emptied = start.stock & ~child.stock
                    played_places |= emptied
                    prospects.most_played = max(prospects.most_played, count_of(emptied))
                    size += 1
        current += 1
    prospects.played |= cards_at(puzzle, played_places)
    prospects.positions = current
