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
    grade,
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
_DETOUR_LIMITS = (0, 5, 20)
_CARDS_LEFT_LIMITS = (6, 12)
_UNDECIDED = len(_DETOUR_LIMITS) + 1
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
    opened = open_rows(puzzle, node)
    base_rank = lowest_of(puzzle.openers)
    for rank in range(RANKS):
        digits = 0  # four bits for each card's status, the top row's first
        closed = ACES << rank
        for row in range(opened):
            digits = (digits << 4) | prospects.status[card_of(rank, node.row_suit[row])]
            closed &= ~in_suit(ALL_RANKS, node.row_suit[row])
        while closed:
            least = lowest_of(closed)
            others = without_lowest(closed)
            while others:
                if prospects.status[lowest_of(others)] < prospects.status[least]:
                    least = lowest_of(others)
                others = without_lowest(others)
            digits = (digits << 4) | prospects.status[least]
            closed &= ~only(least)
        first = digits >> 12
        second = (digits >> 8) & 15
        third = (digits >> 4) & 15
        fourth = digits & 15
        if rank == base_rank:
            add(found, features.openers[second, third, fourth])
        elif digits != HOME:
            add(found, features.one_rank[opened - 1, first, second, third, fourth])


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
    stock = cards_at(puzzle, node.stock)
    unseen = ALL_CARDS & ~puzzle.known
    cards = in_suit(ALL_RANKS, suit) & ~node.foundation
    opener = cards & puzzle.openers
    hidden = 0
    at_risk = 0
    while cards:
        card = lowest_of(cards)
        cards = without_lowest(cards)
        in_rank = (ACES << rank_of(card)) & above & ~node.foundation
        awaited = (in_rank | opener) & ~only(card)
        unseen_count = min(count_of(awaited & unseen), 2)
        head_count = min(count_of(awaited & node.heads), 2)
        stock_count = min(count_of(awaited & stock), 2)
        counts = unseen_count, head_count, stock_count
        if holds(unseen, card):
            fits = grade(card, prospects.fitting, prospects.greedy_fitting)
            add(found, features.unseen[(row, *counts, fits)])
        elif holds(node.heads, card):
            moved = grade(card, prospects.fitting, prospects.greedy_moved)
            add(found, features.head[(row, puzzle.hidden_under[card], *counts, moved)])
            hidden += puzzle.hidden_under[card]
            if unseen_count:
                at_risk += 1
        else:
            if not holds(prospects.fitting, card):
                prospects.need[card] = _need_of(unseen_count, head_count, stock_count)
            _describe_stock_card(features, found, prospects, card, row, awaited)
    return hidden, at_risk


@compiled
def _need_of(unseen_count: int, head_count: int, stock_count: int) -> int:
    """The worst of what a stock card waits for."""
    if unseen_count:
        return AN_UNSEEN
    if head_count:
        return A_HEAD
    return MORE_IN_STOCK if stock_count > 1 else ONE_IN_STOCK


@compiled
def _describe_stock_card(
    features: KabaleValueFeatures,
    found: Description,
    prospects: Prospects,
    card: int,
    row: int,
    awaited: CardSet,
) -> None:
    place = prospects.place[card]
    reach = prospects.status[card] - IN_REACH
    add(found, features.stock_card[place, reach, prospects.need[card]])
    while awaited:
        other = lowest_of(awaited)
        awaited = without_lowest(awaited)
        its_place = prospects.place[other] % 3 if prospects.status[other] >= IN_REACH else 0
        lies = relation(prospects, other, card)
        early = min(place // 6, 2)
        add(found, features.stock_order[reach, early, place % 3, lies, its_place, row])


@compiled
def _limits_passed(value: int, limits: tuple[int, ...]) -> int:
    count = 0
    for limit in limits:
        if value > limit:
            count += 1
    return count


@compiled
def _outcome_of_stock(puzzle: KabalePuzzle, node: KabaleNode, order: Array) -> int:
    """An index of _PROMISE."""
    left, tries = clear_stock(puzzle, node, order)
    if left == 0:
        detours = tries - count_of(node.stock)
        return _limits_passed(detours, _DETOUR_LIMITS)
    if tries == MOST_TRIES:
        return _UNDECIDED + _limits_passed(left, _CARDS_LEFT_LIMITS)
    return _LOST


@compiled
def _describe_orders(
    features: KabaleValueFeatures,
    found: Description,
    puzzle: KabalePuzzle,
    node: KabaleNode,
    blank_depth: int,
) -> None:
    """The most promising order of the rows, and whether there is another."""
    best = 0.0
    second = 0.0
    best_chance = 0.0
    best_outcome = _LOST
    orders = node.orders
    while orders:
        order = ROW_ORDERS[lowest_of(orders)]
        orders = without_lowest(orders)
        chance = chance_of_order(puzzle, node, blank_depth, order)
        if chance > second:
            outcome = _outcome_of_stock(puzzle, node, order)
            promise = chance * _PROMISE[outcome]
            second = max(second, min(best, promise))
            if promise > best:
                best = promise
                best_chance = chance
                best_outcome = outcome
    opened = open_rows(puzzle, node)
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
    opened = open_rows(puzzle, node)
    above = 0
    for row in range(opened):
        suit = node.row_suit[row]
        _describe_suit(features, found, puzzle, node, prospects, suit, row, above)
        unseen = ranks_in(~puzzle.known, suit)
        home = ranks_in(node.foundation, suit)
        add(found, features.open_row[row, count_of(unseen), count_of(home)])
        above |= in_suit(ALL_RANKS, suit)
    for suit in range(SUITS):
        if ranks_in(above, suit):
            continue
        hidden, at_risk = _describe_suit(
            features, found, puzzle, node, prospects, suit, _CLOSED, above
        )
        opener = prospects.status[card_of(lowest_of(puzzle.openers), suit)]
        unseen_count = min(count_of(ranks_in(~puzzle.known, suit)), 7)
        heads = count_of(ranks_in(node.heads, suit))
        add(found, features.closed_row[opened - 1, opener, unseen_count, min(hidden, 6)])
        add(found, features.closed_row_heads[opened - 1, opener, heads, min(at_risk, 3)])


VALUE_TOOLS = ValueTools(
    features=KabaleValueFeatures,
    # The way to the right card often leads through much of the stock.
    positions_to_list=1000,
)
