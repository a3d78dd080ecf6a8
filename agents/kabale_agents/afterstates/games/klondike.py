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
    return holds(prospects.fitting, card) + holds(prospects.fitting_now, card)


@compiled
def _describe_twins(
    features: KlondikeValueFeatures, found: Description, prospects: Prospects, stage: int
) -> None:
    status, black_above, red_above = prospects.status, 0, 0
    for rank in range(KING, -1, -1):
        black = pair(status[card_of(rank, CLUBS)], status[card_of(rank, SPADES)])
        red = pair(status[card_of(rank, DIAMONDS)], status[card_of(rank, HEARTS)])
        for twins, parents in ((black, red_above), (red, black_above)):
            if twins != pair(HOME, HOME):
                add(found, features.twins[stage, rank, twins])
                if rank < KING:
                    add(found, features.twins_and_parents[_RANK_BANDS[rank], twins, parents])
        black_above, red_above = black, red


@compiled
def _describe_stock_card(
    features: KlondikeValueFeatures,
    found: Description,
    prospects: Prospects,
    card: int,
    distance: int,
    unseen: CardSet,
) -> None:
    rank, place, reach = rank_of(card), prospects.place[card], prospects.status[card] - IN_REACH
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
        hidden = count_of(parents_of(only(card)) & unseen)
        by_parents = ONE_PARENT_UNSEEN + hidden - 1 if hidden else PARENTS_KNOWN
        prospects.need[card] = NEARLY_DUE if distance <= 1 else by_parents


@implements(shared.describe_cards, KlondikeValueFeatures, inline=False)
def describe_cards(
    features: KlondikeValueFeatures,
    found: Description,
    puzzle: KlondikePuzzle,
    node: KlondikeNode,
    prospects: Prospects,
) -> None:
    _describe_twins(features, found, prospects, pass_stage(puzzle, node, prospects))
    status, unseen = prospects.status, ALL_CARDS & ~puzzle.known
    tops, due, stock = uncovered(node), next_for(node.foundation), cards_at(puzzle, node.stock)
    for suit in range(SUITS):
        height, twin_suit = count_of(ranks_in(node.foundation, suit)), SPADES - suit
        for rank in range(height, RANKS):
            card, distance = card_of(rank, suit), min(rank - height, _FARTHEST)
            if distance < _FARTHEST or status[card] > LOOSE:
                lower, twin = status[card - 1] if rank else HOME, status[card_of(rank, twin_suit)]
                add(found, features.card_lower_and_twin[distance, status[card], lower, twin])
            if holds(stock, card):
                _describe_stock_card(features, found, prospects, card, distance, unseen)
            elif holds(unseen, card):
                fits = _fits(prospects, card) + holds(due, card)
                add(found, features.unseen[rank, fits, int(holds(prospects.greedy_fitting, card))])
            elif holds(node.loose, card):
                add(found, features.loose[rank, int(holds(tops, card)), int(holds(due, card))])
        if suit < twin_suit:
            heights = pair(height, count_of(ranks_in(node.foundation, twin_suit)))
            add(found, features.foundations_of_colour[heights])

    heads = node.heads
    while heads:
        card, heads = lowest_of(heads), without_lowest(heads)
        depth, is_top = puzzle.hidden_under[card], int(holds(tops, card))
        freed = holds(prospects.freed, card) + holds(prospects.free_now, card)
        leaves = freed if depth else _fits(prospects, card)
        left = int(holds(prospects.greedy_moved, card))
        add(found, features.head[rank_of(card), depth, is_top, leaves, left])
    waiting = count_of(KINGS & (stock | (node.heads & puzzle.covering)))
    add(found, features.kings[node.empty_columns, waiting, count_of(KINGS & unseen)])


VALUE_TOOLS = ValueTools(
    features=KlondikeValueFeatures,
    positions_to_list=200,
)
