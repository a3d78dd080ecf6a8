"""Klondike as a puzzle.

A run moves freely between the two cards of one rank and colour, so it does not matter which
twin it lies on. A node keeps only the set of `loose` cards: the face-up ones that lie on a
parent, and kings at the bottom of a column. A card can be uncovered exactly when more of its
twin pair are face up than loose cards need as parents. So no run is ever split but to send the
uncovered card to its foundation.

A loose card that goes to its foundation can come straight back, so after each move that cannot
be undone all such cards go up, and the positions that differ only in that become one.
"""

from typing import Annotated

from kabale_agents.puzzle import nodes as shared
from kabale_agents.puzzle.nodes import NO_MOVE, ONTO_COLUMN, Index, Small, leave_pile, set_up_shared
from kabale_agents.puzzle.ordering import deepest, last_in_stock
from kabale_agents.puzzle.stock import cards_at, leave_stock, places_in_reach, waste_key
from kabale_env.engine.cards import (
    ACES,
    CARDS,
    KINGS,
    SUITS,
    TWOS,
    CardSet,
    holds,
    in_suit,
    one_rank_up,
    only,
    rank_of,
    ranks_in,
    suit_of,
    without_lowest,
)
from kabale_env.games.klondike.rules import (
    COLUMNS,
    Klondike,
    children_of,
    in_other_colour,
    next_for,
    parents_of,
    tops_of,
    twins_of,
)
from kabale_env.jit import Array, compiled, implements, inlined
from kabale_env.jit.instructions import count_of, lowest_of

THREES = one_rank_up(TWOS)


class KlondikePuzzle(shared.Puzzle):
    column_weight: Annotated[Array, ("i4", CARDS)]  # what a dealt card adds to `columns_key`


class KlondikeNode(shared.Node):
    loose: CardSet
    columns_key: Index  # how many dealt cards each column has lost, in mixed radix
    empty_columns: Small


@inlined
def uncovered(node: KlondikeNode) -> CardSet:
    """The twin pairs of which a face-up card is, or can be made, the top of its column."""
    face_up = node.loose | node.heads
    twins = twins_of(face_up)
    one_for_none = (face_up | twins) & ~parents_of(node.loose)
    two_for_one = face_up & twins & ~parents_of(node.loose & twins_of(node.loose))
    return one_for_none | two_for_one


@compiled
def safe_cards(foundation: CardSet) -> CardSet:
    """Cards that no column can need, even with take-backs (Blake and Gent).

    Their rank is at most two above both foundations of the other colour, and at most three
    above the other foundation of their own.
    """
    twins = twins_of(foundation)
    by_other_colour = (in_other_colour(foundation & twins) << 2) | ACES | TWOS
    return by_other_colour & ((twins << 3) | ACES | TWOS | THREES)


@compiled
def placeable(node: KlondikeNode, tops: CardSet) -> CardSet:
    return children_of(tops) | (KINGS if node.empty_columns else 0)


@inlined
def _enablers(puzzle: KlondikePuzzle, node: KlondikeNode, tops: CardSet) -> CardSet:
    """The cards whose move to a column is a step towards a move that cannot be made yet.

    A take-back, a whole column's move and a card from a free hand only make room for another
    card. Each stays possible until that room is used, so it can wait until then.
    """
    spare = node.foundation | (node.reach if puzzle.hand_is_free else 0)
    whole_columns = node.heads & ~puzzle.covering
    blocked = ~placeable(node, tops)
    waiting = (node.heads & puzzle.covering) | (node.reach & ~spare)
    covered_and_due = (node.loose | node.heads) & next_for(node.foundation) & ~tops
    enablers = 0
    more = waiting | (twins_of(covered_and_due) & spare)
    while more:
        enablers |= more
        on_top = one_rank_up(more & node.foundation) & node.foundation
        wanted = (parents_of(more & blocked) & spare) | on_top
        if more & blocked & KINGS:
            wanted |= whole_columns
        more = wanted & ~enablers
    return enablers


@compiled
def _seat_bottom_kings(puzzle: KlondikePuzzle, node: KlondikeNode) -> None:
    """A king with nothing under it is like any king that was moved to an empty column."""
    kings = node.heads & KINGS & ~puzzle.covering
    while kings:
        king = lowest_of(kings)
        node.columns_key += puzzle.column_weight[king]
        node.heads &= ~only(king)
        node.loose |= only(king)
        kings = without_lowest(kings)


@inlined
def _loose_to_foundation(node: KlondikeNode, card: CardSet) -> None:
    node.loose &= ~card
    node.foundation |= card
    if card & KINGS:
        node.empty_columns += 1


@implements(shared.set_up, KlondikePuzzle)
def set_up(puzzle: KlondikePuzzle, node: KlondikeNode, state: Klondike, known: CardSet) -> None:
    set_up_shared(puzzle, node, state, known)
    node.loose = state.face_up & ~node.heads
    node.empty_columns = COLUMNS - count_of(node.heads)
    node.columns_key = 0
    weight = 1
    for column in range(COLUMNS):
        for height in range(min(state.pile_face_down[column] + 1, state.pile_size[column])):
            puzzle.column_weight[state.piles[column, height]] = weight
        weight *= column + 2
    _seat_bottom_kings(puzzle, node)


@implements(shared.list_moves, KlondikePuzzle, inline=False)
def list_moves(puzzle: KlondikePuzzle, node: KlondikeNode) -> None:
    if puzzle.hand_is_free:
        node.reach = puzzle.known_stock & ~(node.foundation | node.loose)
    else:
        node.reach = cards_at(puzzle, places_in_reach(puzzle, node))
    tops = uncovered(node)
    due = next_for(node.foundation)
    safe = safe_cards(node.foundation)
    node.fitting = due | placeable(node, tops)
    node.to_foundation = due & (((node.loose | node.heads) & tops) | node.reach)

    # Taking a card from the hand shifts the packets behind it, so only a free hand is forced.
    forced = node.to_foundation & safe & (node.heads | (node.reach if puzzle.hand_is_free else 0))
    if forced:
        node.to_foundation = only(lowest_of(forced))
        node.to_column = 0
        return
    # A card that can go up gets to the same column by a take-back.
    movable = (node.heads | node.reach) & ~node.to_foundation
    movable |= tops_of(node.foundation) & ~safe
    node.to_column = movable & placeable(node, tops) & _enablers(puzzle, node, tops)


@implements(shared.best_untried, KlondikePuzzle)
def best_untried(puzzle: KlondikePuzzle, node: KlondikeNode) -> int:
    up = node.to_foundation
    across = node.to_column
    if (up | across) == 0:
        return NO_MOVE
    covering = node.heads & puzzle.covering
    if up & node.heads:
        return deepest(puzzle, up & node.heads)
    if across & covering:
        return ONTO_COLUMN + deepest(puzzle, across & covering)
    if across & node.reach & parents_of(covering):
        return ONTO_COLUMN + last_in_stock(puzzle, across & node.reach & parents_of(covering))
    if up & node.reach:
        return last_in_stock(puzzle, up & node.reach)
    if across & node.heads:
        return ONTO_COLUMN + lowest_of(across & node.heads)
    if across & node.reach:
        return ONTO_COLUMN + last_in_stock(puzzle, across & node.reach)
    return ONTO_COLUMN + lowest_of(across) if across else lowest_of(up)


@compiled
def move_card(puzzle: KlondikePuzzle, node: KlondikeNode, move: int) -> None:
    """Make just the one move."""
    card = move % ONTO_COLUMN
    if holds(node.loose, card):
        if move < ONTO_COLUMN:
            _loose_to_foundation(node, only(card))
        return
    if holds(node.heads, card):
        leave_pile(puzzle, node, card)
        node.columns_key += puzzle.column_weight[card]
        if not holds(puzzle.covering, card):
            node.empty_columns += 1
        _seat_bottom_kings(puzzle, node)
    elif holds(node.foundation, card):
        node.foundation &= ~only(card)
    else:
        leave_stock(puzzle, node, card)
    if move < ONTO_COLUMN:
        node.foundation |= only(card)
    else:
        node.loose |= only(card)
        if holds(KINGS, card):
            node.empty_columns -= 1


@implements(shared.normalise, KlondikePuzzle)
def normalise(puzzle: KlondikePuzzle, node: KlondikeNode) -> None:
    while node.loose & next_for(node.foundation):
        ready = node.loose & next_for(node.foundation) & uncovered(node)
        if ready == 0:
            break
        _loose_to_foundation(node, only(lowest_of(ready)))


@implements(shared.make_move, KlondikePuzzle, inline=False)
def make_move(puzzle: KlondikePuzzle, node: KlondikeNode, move: int) -> None:
    can_be_undone = holds(node.loose | node.foundation, move % ONTO_COLUMN)
    move_card(puzzle, node, move)
    if not can_be_undone:
        shared.normalise(puzzle, node)


@implements(shared.is_solved, KlondikePuzzle)
def is_solved(puzzle: KlondikePuzzle, node: KlondikeNode) -> bool:
    return node.face_down == 0 and (node.stock == 0 or puzzle.hand_is_free)


@compiled
def _is_stuck_for_good(puzzle: KlondikePuzzle, card: int) -> bool:
    """Whether a dealt card covers both its parents, and a card that its foundation needs first."""
    covered = 0
    under = puzzle.under[card]
    while under >= 0:
        covered |= only(under)
        under = puzzle.under[under]
    parents = parents_of(only(card))  # a king has none, and needs only an empty column
    lower_in_suit = in_suit(only(rank_of(card)) - 1, suit_of(card))
    return parents != 0 and (parents & ~covered) == 0 and (lower_in_suit & covered) != 0


@implements(shared.is_deadlocked, KlondikePuzzle, inline=False)
def is_deadlocked(puzzle: KlondikePuzzle, node: KlondikeNode) -> bool:
    heads = node.heads
    while heads:
        card = lowest_of(heads)
        heads = without_lowest(heads)
        while card >= 0:
            if _is_stuck_for_good(puzzle, card):
                return True
            card = puzzle.under[card]
    return False


@implements(shared.key_of, KlondikePuzzle)
def key_of(puzzle: KlondikePuzzle, node: KlondikeNode) -> int:
    """From the top: a 1, 16 bits of foundations, 16 of columns, 24 of stock and 5 of waste."""
    key = 1
    for suit in range(SUITS):
        key = (key << 4) | count_of(ranks_in(node.foundation, suit))
    key = (key << 16) | node.columns_key
    key = (key << 24) | node.stock
    return (key << 5) | waste_key(puzzle, node)
