"""Klondike's own features of an afterstate. Twins are the two cards of one rank and colour."""

from typing import Annotated

import numpy as np

from kabale_agents.afterstates import features as shared
from kabale_agents.afterstates.features import (
    DEPTHS,
    FITS,
    HOME,
    IN_REACH,
    LOOSE,
    PASS_STAGES,
    RELATIONS,
    STATUS_PAIRS,
    STATUSES,
    Description,
    add,
    grade,
    pair,
    pass_stage,
    relation,
)
from kabale_agents.afterstates.games import ValueTools
from kabale_agents.afterstates.prospects import Prospects
from kabale_agents.games.klondike.puzzle import KlondikeNode, KlondikePuzzle, uncovered
from kabale_agents.puzzle.stock import cards_at
from kabale_env.engine.cards import (
    ALL_CARDS,
    CLUBS,
    DIAMONDS,
    HEARTS,
    KING,
    KINGS,
    RANKS,
    SPADES,
    SUITS,
    CardSet,
    card_of,
    holds,
    only,
    rank_of,
    ranks_in,
    without_lowest,
)
from kabale_env.games.klondike.rules import (
    COLUMNS,
    HAND,
    TO_FIRST_PARENT,
    TO_SECOND_PARENT,
    next_for,
    parent_of,
    parents_of,
)
from kabale_env.jit import Array, compiled, implements
from kabale_env.jit.instructions import count_of, lowest_of

_RANK_BANDS = np.array([0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5])  # from the ace to the queen
_FARTHEST = 6  # ranks above what its foundation takes next
_RELATION_PAIRS = RELATIONS * (RELATIONS + 1) // 2  # which also stands for a king's lack of parents
NEARLY_DUE, ONE_PARENT_UNSEEN, PARENTS_UNSEEN, PARENTS_KNOWN = range(FITS + 1, FITS + 5)


class KlondikeValueFeatures(shared.ValueFeatures):
    twins_and_parents: Annotated[Array, ("i4", (6, STATUS_PAIRS, STATUS_PAIRS))]
    twins: Annotated[Array, ("i4", (PASS_STAGES, RANKS, STATUS_PAIRS))]
    card_lower_and_twin: Annotated[Array, ("i4", (_FARTHEST + 1, STATUSES, STATUSES, STATUSES))]
    unseen: Annotated[Array, ("i4", (RANKS, 4, 2))]
    loose: Annotated[Array, ("i4", (RANKS, 2, 2))]
    head: Annotated[Array, ("i4", (RANKS, DEPTHS, 2, 3, 2))]
    stock_card: Annotated[Array, ("i4", (RANKS, HAND, 3, 3))]
    stock_order: Annotated[Array, ("i4", (3, 3, _RELATION_PAIRS + 1, RELATIONS))]
    kings: Annotated[Array, ("i4", (COLUMNS + 1, SUITS + 1, SUITS + 1))]
    foundations_of_colour: Annotated[Array, ("i4", (RANKS + 1) * (RANKS + 2) // 2)]


@compiled
def _fits(prospects: Prospects, card: int) -> int:
    """2 at once, 1 later, 0 not within the lookahead."""
    return grade(card, prospects.fitting, prospects.fitting_now)


@compiled
def _describe_twins(
    features: KlondikeValueFeatures, found: Description, prospects: Prospects, stage: int
) -> None:
    status = prospects.status
    black_above = 0
    red_above = 0
    for rank in range(KING, -1, -1):
        black = pair(status[card_of(rank, CLUBS)], status[card_of(rank, SPADES)])
        red = pair(status[card_of(rank, DIAMONDS)], status[card_of(rank, HEARTS)])
        for twins, parents in ((black, red_above), (red, black_above)):
            if twins != pair(HOME, HOME):
                add(found, features.twins[stage, rank, twins])
                if rank < KING:
                    add(found, features.twins_and_parents[_RANK_BANDS[rank], twins, parents])
        black_above = black
        red_above = red


@compiled
def _describe_stock_card(
    features: KlondikeValueFeatures,
    found: Description,
    prospects: Prospects,
    card: int,
    distance: int,
    unseen: CardSet,
) -> None:
    rank = rank_of(card)
    place = prospects.place[card]
    reach = prospects.status[card] - IN_REACH
    add(found, features.stock_card[rank, place, reach, _fits(prospects, card)])
    parents = _RELATION_PAIRS
    if rank < KING:
        parents = pair(
            relation(prospects, parent_of(card, TO_FIRST_PARENT), card),
            relation(prospects, parent_of(card, TO_SECOND_PARENT), card),
        )
    lower = relation(prospects, card - 1, card) if rank else HOME
    add(found, features.stock_order[reach, place % 3, parents, lower])
    if not holds(prospects.fitting, card):
        prospects.need[card] = _need_of(card, distance, unseen)


@compiled
def _need_of(card: int, distance: int, unseen: CardSet) -> int:
    """What a stock card that fits nowhere waits for."""
    if distance <= 1:
        return NEARLY_DUE
    unseen_parents = count_of(parents_of(only(card)) & unseen)
    if unseen_parents == 0:
        return PARENTS_KNOWN
    return ONE_PARENT_UNSEEN if unseen_parents == 1 else PARENTS_UNSEEN


@compiled
def _describe_heads(
    features: KlondikeValueFeatures,
    found: Description,
    puzzle: KlondikePuzzle,
    node: KlondikeNode,
    prospects: Prospects,
) -> None:
    tops = uncovered(node)
    heads = node.heads
    while heads:
        card = lowest_of(heads)
        heads = without_lowest(heads)
        depth = puzzle.hidden_under[card]
        is_top = int(holds(tops, card))
        freed = grade(card, prospects.freed, prospects.free_now)
        can_leave = freed if depth else _fits(prospects, card)
        has_left = int(holds(prospects.greedy_moved, card))
        add(found, features.head[rank_of(card), depth, is_top, can_leave, has_left])


@implements(shared.describe_cards, KlondikeValueFeatures, inline=False)
def describe_cards(
    features: KlondikeValueFeatures,
    found: Description,
    puzzle: KlondikePuzzle,
    node: KlondikeNode,
    prospects: Prospects,
) -> None:
    _describe_twins(features, found, prospects, pass_stage(puzzle, node, prospects))
    status = prospects.status
    unseen = ALL_CARDS & ~puzzle.known
    tops = uncovered(node)
    due = next_for(node.foundation)
    stock = cards_at(puzzle, node.stock)
    for suit in range(SUITS):
        height = count_of(ranks_in(node.foundation, suit))
        twin_suit = SPADES - suit
        for rank in range(height, RANKS):
            card = card_of(rank, suit)
            distance = min(rank - height, _FARTHEST)
            if distance < _FARTHEST or status[card] > LOOSE:
                lower = status[card - 1] if rank else HOME
                twin = status[card_of(rank, twin_suit)]
                add(found, features.card_lower_and_twin[distance, status[card], lower, twin])
            if holds(stock, card):
                _describe_stock_card(features, found, prospects, card, distance, unseen)
            elif holds(unseen, card):
                fits = _fits(prospects, card) + int(holds(due, card))
                add(found, features.unseen[rank, fits, int(holds(prospects.greedy_fitting, card))])
            elif holds(node.loose, card):
                add(found, features.loose[rank, int(holds(tops, card)), int(holds(due, card))])
        if suit < twin_suit:
            heights = pair(height, count_of(ranks_in(node.foundation, twin_suit)))
            add(found, features.foundations_of_colour[heights])

    _describe_heads(features, found, puzzle, node, prospects)
    waiting = count_of(KINGS & (stock | (node.heads & puzzle.covering)))
    add(found, features.kings[node.empty_columns, waiting, count_of(KINGS & unseen)])


VALUE_TOOLS = ValueTools(
    features=KlondikeValueFeatures,
    positions_to_list=200,
)
