"""Kabale as a puzzle."""

from itertools import permutations
from typing import Annotated

import numpy as np

from kabale_agents.puzzle import nodes as shared
from kabale_agents.puzzle.nodes import NO_MOVE, leave_pile, set_up_shared
from kabale_agents.puzzle.ordering import deepest, last_in_stock
from kabale_agents.puzzle.stock import cards_at, last_place, leave_stock, places_in_reach, waste_key
from kabale_env.engine.cards import (
    ALL_CARDS,
    ALL_RANKS,
    CARDS,
    SUITS,
    CardSet,
    holds,
    in_suit,
    only,
    ranks_in,
    suit_of,
    without_lowest,
)
from kabale_env.games.kabale.rules import HAND, Kabale, base_cards, fitting_rows
from kabale_env.jit import Array, Int, compiled, implements, inlined
from kabale_env.jit.instructions import count_of, lowest_of

ROW_ORDERS = np.array(list(permutations(range(SUITS))), np.int8)


class KabalePuzzle(shared.Puzzle):
    openers: CardSet
    # Room for `orders.clear_stock`: each step's rows, stock and untried places, and the keys met.
    path: Annotated[Array, ("i8", (HAND + 1, 3))]
    met: Annotated[Array, ("i8", 256)]


class KabaleNode(shared.Node):
    row_suit: Annotated[Array, ("i1", SUITS)]
    orders: Int  # one bit for each of ROW_ORDERS that may still win


@compiled
def open_rows(puzzle: KabalePuzzle, node: KabaleNode) -> int:
    return count_of(node.foundation & puzzle.openers)


@inlined
def fitting_in_order(puzzle: KabalePuzzle, rows: CardSet, order: Array) -> CardSet:
    """The cards that the rows take next, if they are opened in this order of the suits."""
    cards = 0
    ranks_above = ALL_RANKS
    for row in range(SUITS):
        in_row = in_suit(ranks_above, order[row])
        is_open = (rows & puzzle.openers & in_row) != 0
        cards |= in_row if is_open else (in_row & puzzle.openers)
        ranks_above = ranks_in(rows, order[row])
    return cards & ~rows


@compiled
def best_case(puzzle: KabalePuzzle, node: KabaleNode, order: Array) -> CardSet:
    """All that could ever lie in rows opened in this `order`, if the hand were kind.

    Here a played card frees the one before it and every card behind it, which is more than it
    does in the game. So a card that is missing from the result can never be played.
    """
    rows = node.foundation
    heads = node.heads
    places = places_in_reach(puzzle, node)
    free = cards_at(puzzle, places)
    while True:
        playable = fitting_in_order(puzzle, rows, order) & (heads | free)
        if playable == 0:
            return rows
        rows |= playable
        while playable:
            card = lowest_of(playable)
            playable = without_lowest(playable)
            if holds(heads, card):
                if puzzle.under[card] >= 0:
                    heads |= only(puzzle.under[card])
            elif places != node.stock:
                before = node.stock & ((1 << puzzle.place_of[card]) - 1)
                freed = ((node.stock & ~before) | last_place(before)) & ~places
                places |= freed
                free |= cards_at(puzzle, freed)


@compiled
def _drop_lost_orders(puzzle: KabalePuzzle, node: KabaleNode) -> None:
    orders = node.orders
    while orders:
        index = lowest_of(orders)
        orders = without_lowest(orders)
        possible = True
        for row in range(open_rows(puzzle, node)):
            possible &= ROW_ORDERS[index, row] == node.row_suit[row]
        if possible and puzzle.known == ALL_CARDS:
            possible = best_case(puzzle, node, ROW_ORDERS[index]) == ALL_CARDS
        if not possible:
            node.orders &= ~(1 << index)


@implements(shared.set_up, KabalePuzzle)
def set_up(puzzle: KabalePuzzle, node: KabaleNode, state: Kabale, known: CardSet) -> None:
    set_up_shared(puzzle, node, state, known)
    puzzle.openers = base_cards(state.base_rank)
    puzzle.committing = puzzle.openers if open_rows(puzzle, node) < SUITS - 1 else 0
    for row in range(SUITS):
        node.row_suit[row] = state.row_suit[row]
    node.orders = (1 << len(ROW_ORDERS)) - 1
    _drop_lost_orders(puzzle, node)


@implements(shared.list_moves, KabalePuzzle, inline=False)
def list_moves(puzzle: KabalePuzzle, node: KabaleNode) -> None:
    node.reach = cards_at(puzzle, places_in_reach(puzzle, node))
    in_open_rows = fitting_rows(node.row_suit, node.foundation)
    node.fitting = in_open_rows | (puzzle.openers & ~node.foundation)
    node.to_column = 0
    if node.orders == 0:
        node.to_foundation = 0
        return
    # A card in an open row never stands in another's way, and the last row leaves no choice of
    # suit. Only taking a card from the hand can hurt, by shifting the packets behind it.
    harmless = node.fitting if open_rows(puzzle, node) == SUITS - 1 else in_open_rows
    forced = harmless & (node.heads | (node.reach if puzzle.hand_is_free else 0))
    if forced:
        node.to_foundation = only(lowest_of(forced))
    else:
        node.to_foundation = node.fitting & (node.heads | node.reach)


@implements(shared.best_untried, KabalePuzzle)
def best_untried(puzzle: KabalePuzzle, node: KabaleNode) -> int:
    if node.to_foundation & node.heads:
        return deepest(puzzle, node.to_foundation & node.heads)
    return last_in_stock(puzzle, node.to_foundation) if node.to_foundation else NO_MOVE


@implements(shared.make_move, KabalePuzzle, inline=False)
def make_move(puzzle: KabalePuzzle, node: KabaleNode, move: int) -> None:
    if holds(node.heads, move):
        leave_pile(puzzle, node, move)
    else:
        leave_stock(puzzle, node, move)
    node.foundation |= only(move)
    if holds(puzzle.openers, move):
        node.row_suit[open_rows(puzzle, node) - 1] = suit_of(move)
        _drop_lost_orders(puzzle, node)


@implements(shared.is_solved, KabalePuzzle)
def is_solved(puzzle: KabalePuzzle, node: KabaleNode) -> bool:
    return node.foundation == ALL_CARDS


@implements(shared.is_deadlocked, KabalePuzzle)
def is_deadlocked(puzzle: KabalePuzzle, node: KabaleNode) -> bool:
    return node.orders == 0


@implements(shared.key_of, KabalePuzzle)
def key_of(puzzle: KabalePuzzle, node: KabaleNode) -> int:
    """From the top: the second and third rows' suits, the waste, and the cards in the rows."""
    order = ((node.row_suit[1] & 3) << 2) | (node.row_suit[2] & 3)
    return int((((order << 6) | waste_key(puzzle, node)) << CARDS) | node.foundation)


@implements(shared.normalise, KabalePuzzle)
def normalise(puzzle: KabalePuzzle, node: KabaleNode) -> None:
    """No move of Kabale can be undone."""
