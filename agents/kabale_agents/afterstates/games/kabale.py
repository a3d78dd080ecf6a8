"""Kabale's own features of an afterstate."""

from typing import Annotated

import numpy as np

from kabale_agents.afterstates import features as shared
from kabale_agents.afterstates.features import (
    FITS,
    HOME,
    IN_REACH,
    RELATIONS,
    STATUSES,
    Description,
    add,
    relation,
)
from kabale_agents.afterstates.games import ValueTools
from kabale_agents.afterstates.prospects import Prospects
from kabale_agents.games.kabale.orders import MOST_TRIES, chance_of_order, clear_stock
from kabale_agents.games.kabale.puzzle import ROW_ORDERS, KabaleNode, KabalePuzzle, open_rows
from kabale_agents.puzzle.stock import cards_at
from kabale_env.engine.cards import (
    ACES,
    ALL_CARDS,
    ALL_RANKS,
    RANKS,
    SUITS,
    CardSet,
    card_of,
    holds,
    in_suit,
    only,
    rank_of,
    ranks_in,
    without_lowest,
)
from kabale_env.games.kabale.rules import FACE_DOWN, HAND, STACK_SIZE
from kabale_env.jit import Array, compiled, implements
from kabale_env.jit.instructions import count_of, lowest_of

_STEPS = 32  # in which a chance is told
# Roughly, the chance that the stock can be played, by what `clear_stock` found: a way, with ever
# more detours; none within its tries, with ever more cards left; or a proof that there is none.
_PROMISE = np.array([0.85, 0.8, 0.7, 0.6, 0.35, 0.15, 0.05, 0.0])
_LOST = len(_PROMISE) - 1
_LOWER_ROWS = SUITS - 1
_CLOSED = SUITS  # in place of the row, for a suit whose row is not open
ONE_IN_STOCK, MORE_IN_STOCK, A_HEAD, AN_UNSEEN = range(FITS + 1, FITS + 5)  # what a card waits for


class KabaleValueFeatures(shared.ValueFeatures):
    one_rank: Annotated[Array, ("i4", (SUITS, STATUSES, STATUSES, STATUSES, STATUSES))]
    openers: Annotated[Array, ("i4", (STATUSES, STATUSES, STATUSES))]
    best_order: Annotated[Array, ("i4", (SUITS, _STEPS + 1))]
    second_order: Annotated[Array, ("i4", (SUITS, _STEPS + 1))]
    order_and_stock: Annotated[Array, ("i4", (_STEPS // 4 + 1, len(_PROMISE)))]
    face_down_and_stock: Annotated[Array, ("i4", (SUITS, FACE_DOWN + 1, len(_PROMISE)))]
    open_row: Annotated[Array, ("i4", (SUITS, RANKS + 1, RANKS + 1))]
    closed_row: Annotated[Array, ("i4", (_LOWER_ROWS, STATUSES, 8, 7))]
    closed_row_heads: Annotated[Array, ("i4", (_LOWER_ROWS, STATUSES, SUITS + 1, 4))]
    head: Annotated[Array, ("i4", (SUITS + 1, STACK_SIZE, 3, 3, 3, 3))]
    unseen: Annotated[Array, ("i4", (SUITS + 1, 3, 3, 3, 3))]
    stock_card: Annotated[Array, ("i4", (HAND, 3, shared.NEEDS))]
    stock_order: Annotated[Array, ("i4", (3, 3, 3, RELATIONS, 3, SUITS + 1))]


@compiled
def _describe_ranks(
    features: KabaleValueFeatures,
    found: Description,
    puzzle: KabalePuzzle,
    node: KabaleNode,
    prospects: Prospects,
) -> None:
    """The four cards of each rank, by their rows. Those of closed rows are sorted by status."""
    opened, base_rank = open_rows(puzzle, node), lowest_of(puzzle.openers)
    for rank in range(RANKS):
        digits, closed = 0, ACES << rank  # four bits a card, the top row's first
        for row in range(opened):
            digits = (digits << 4) | prospects.status[card_of(rank, node.row_suit[row])]
            closed &= ~in_suit(ALL_RANKS, node.row_suit[row])
        while closed:
            least, others = lowest_of(closed), without_lowest(closed)
            while others:
                if prospects.status[lowest_of(others)] < prospects.status[least]:
                    least = lowest_of(others)
                others = without_lowest(others)
            digits, closed = (digits << 4) | prospects.status[least], closed & ~only(least)
        second, third, fourth = (digits >> 8) & 15, (digits >> 4) & 15, digits & 15
        if rank == base_rank:
            add(found, features.openers[second, third, fourth])
        elif digits != HOME:
            add(found, features.one_rank[opened - 1, digits >> 12, second, third, fourth])


@compiled
def _describe_suit(
    features: KabaleValueFeatures,
    found: Description,
    puzzle: KabalePuzzle,
    node: KabaleNode,
    prospects: Prospects,
    suit: int,
    row: int,
    above: CardSet,
) -> tuple[int, int]:
    """Each card, by what it waits for among the suits `above`.

    Returns the face-down cards under the suit's heads, and how many heads wait for an unseen card.
    """
    stock, unseen = cards_at(puzzle, node.stock), ALL_CARDS & ~puzzle.known
    cards, hidden, at_risk = in_suit(ALL_RANKS, suit) & ~node.foundation, 0, 0
    opener = cards & puzzle.openers
    while cards:
        card, cards = lowest_of(cards), without_lowest(cards)
        in_rank = (ACES << rank_of(card)) & above & ~node.foundation
        awaited = (in_rank | opener) & ~only(card)
        unseen_count, heads = min(count_of(awaited & unseen), 2), count_of(awaited & node.heads)
        counts = unseen_count, min(heads, 2), min(count_of(awaited & stock), 2)
        fits = holds(prospects.fitting, card) + holds(prospects.greedy_fitting, card)
        if holds(unseen, card):
            add(found, features.unseen[(row, *counts, fits)])
        elif holds(node.heads, card):
            moved = holds(prospects.fitting, card) + holds(prospects.greedy_moved, card)
            add(found, features.head[(row, puzzle.hidden_under[card], *counts, moved)])
            hidden, at_risk = hidden + puzzle.hidden_under[card], at_risk + (unseen_count > 0)
        else:
            if not holds(prospects.fitting, card):
                by_stock = ONE_IN_STOCK + (counts[2] > 1)
                prospects.need[card] = AN_UNSEEN if unseen_count else A_HEAD if heads else by_stock
            _describe_stock_card(features, found, prospects, card, row, awaited)
    return hidden, at_risk


@compiled
def _describe_stock_card(
    features: KabaleValueFeatures,
    found: Description,
    prospects: Prospects,
    card: int,
    row: int,
    awaited: CardSet,
) -> None:
    place, reach = prospects.place[card], prospects.status[card] - IN_REACH
    add(found, features.stock_card[place, reach, prospects.need[card]])
    while awaited:
        other, awaited = lowest_of(awaited), without_lowest(awaited)
        its_place = prospects.place[other] % 3 if prospects.status[other] >= IN_REACH else 0
        lies, early = relation(prospects, other, card), min(place // 6, 2)
        add(found, features.stock_order[reach, early, place % 3, lies, its_place, row])


@compiled
def _outcome_of_stock(puzzle: KabalePuzzle, node: KabaleNode, order: Array) -> int:
    """An index of _PROMISE."""
    left, tries = clear_stock(puzzle, node, order)
    if left == 0:
        wasted = tries - count_of(node.stock)
        return (wasted > 0) + (wasted > 5) + (wasted > 20)
    return 4 + (left > 6) + (left > 12) if tries == MOST_TRIES else _LOST


@compiled
def _describe_orders(
    features: KabaleValueFeatures,
    found: Description,
    puzzle: KabalePuzzle,
    node: KabaleNode,
    blank_depth: int,
) -> None:
    """The most promising order of the rows, and whether there is another."""
    best = second = best_chance = 0.0
    orders, opened, best_outcome = node.orders, open_rows(puzzle, node), _LOST
    while orders:
        order, orders = ROW_ORDERS[lowest_of(orders)], without_lowest(orders)
        chance = chance_of_order(puzzle, node, blank_depth, order)
        if chance > second:
            outcome = _outcome_of_stock(puzzle, node, order)
            promise = chance * _PROMISE[outcome]
            second = max(second, min(best, promise))
            if promise > best:
                best, best_chance, best_outcome = promise, chance, outcome
    add(found, features.best_order[opened - 1, round(_STEPS * best)])
    add(found, features.second_order[opened - 1, round(_STEPS * second)])
    add(found, features.order_and_stock[round(_STEPS // 4 * best_chance), best_outcome])
    add(found, features.face_down_and_stock[opened - 1, node.face_down, best_outcome])


@implements(shared.describe_cards, KabaleValueFeatures, inline=False)
def describe_cards(
    features: KabaleValueFeatures,
    found: Description,
    puzzle: KabalePuzzle,
    node: KabaleNode,
    prospects: Prospects,
) -> None:
    _describe_ranks(features, found, puzzle, node, prospects)
    _describe_orders(features, found, puzzle, node, prospects.blank_depth)
    opened, above = open_rows(puzzle, node), 0
    for row in range(opened):
        suit = node.row_suit[row]
        _describe_suit(features, found, puzzle, node, prospects, suit, row, above)
        unseen, home = ranks_in(~puzzle.known, suit), ranks_in(node.foundation, suit)
        add(found, features.open_row[row, count_of(unseen), count_of(home)])
        above |= in_suit(ALL_RANKS, suit)
    for suit in range(SUITS):
        if ranks_in(above, suit):
            continue
        hidden, at_risk = _describe_suit(
            features, found, puzzle, node, prospects, suit, _CLOSED, above
        )
        opener = prospects.status[card_of(lowest_of(puzzle.openers), suit)]
        unseen, heads = ranks_in(~puzzle.known, suit), ranks_in(node.heads, suit)
        add(
            found, features.closed_row[opened - 1, opener, min(count_of(unseen), 7), min(hidden, 6)]
        )
        add(found, features.closed_row_heads[opened - 1, opener, count_of(heads), min(at_risk, 3)])


VALUE_TOOLS = ValueTools(
    features=KabaleValueFeatures,
    # The way to the right card often leads through much of the stock.
    positions_to_list=1000,
)
