"""The features from which `td` learns the value of an afterstate.

Each is a small tuple of facts about related cards, and is on or off. All suits share the same
ones. A `ValueFeatures` record holds their numbers, in one table for each kind. Stored weights
depend on every field here and in the modules of `afterstates/games`.
"""

from typing import Annotated, Any

import numpy as np

from kabale_agents.afterstates.prospects import Prospects
from kabale_agents.puzzle.nodes import Node, Puzzle
from kabale_agents.puzzle.stock import cards_at, waste_key, waste_of
from kabale_env.engine.cards import CARDS, NO_CARD, CardSet, holds, only, without_lowest
from kabale_env.engine.state import UNLIMITED
from kabale_env.jit import Array, Int, compiled, dtype_of, inlined
from kabale_env.jit.instructions import count_of, lowest_of

# A card's status. A head is a face-up card that still lies where it was dealt.
STATUSES = 10
HOME, UNSEEN, LOOSE = range(3)
BOTTOM, FREED, STUCK, STUCK_DEEP = range(3, 7)  # a head on nothing, or on face-down cards
IN_REACH, SOON_IN_REACH, STRANDED = range(7, STATUSES)  # a stock card
STATUS_PAIRS = STATUSES * (STATUSES + 1) // 2
_DEEP = 3  # face-down cards under a head that is STUCK_DEEP

# How far a stock card is from being played. Each game has four degrees of its own after FITS.
NEEDS = 8
PLAYED_GREEDILY, PLAYED, FITS = range(3)
NOTHING = NEEDS - 1  # no card, or an unseen one

RELATIONS = 8  # of another card to a stock card
STOCK_SIZES = 36
FACE_DOWN_COUNTS = 22
DEPTHS = 7  # face-down cards in one pile, from 0 to 6
FEW = 13  # the size of a table whose last entry stands for all larger counts
PASS_STAGES = 4  # the passes left up to 2, or any number while the hand holds unseen cards
_MOST_FEATURES = 384  # that are on at once
_PACKETS = 12
_BIAS = 0  # the network's term that is always on


class Description:
    """The numbers of the features that are on."""

    size: Int
    numbers: Annotated[Array, ("i4", _MOST_FEATURES)]


class ValueFeatures:
    """The kinds that both games have. Each game's subclass adds its own."""

    packet: Annotated[Array, ("i4", (_PACKETS, NEEDS, NEEDS, NEEDS))]
    stock_and_waste: Annotated[Array, ("i4", (STOCK_SIZES, STOCK_SIZES))]
    stock_and_most_played: Annotated[Array, ("i4", (STOCK_SIZES, FEW))]
    stock_and_stranded: Annotated[Array, ("i4", (STOCK_SIZES, STOCK_SIZES))]
    stock_and_greedy_plays: Annotated[Array, ("i4", (STOCK_SIZES, FEW))]
    blank: Annotated[Array, ("i4", (FACE_DOWN_COUNTS, DEPTHS))]
    piles_of_depth: Annotated[Array, ("i4", (DEPTHS, 8))]
    heads_freed: Annotated[Array, ("i4", (FACE_DOWN_COUNTS, DEPTHS, 4))]
    heads_freed_greedily: Annotated[Array, ("i4", (FACE_DOWN_COUNTS, DEPTHS))]
    unseen_that_fit: Annotated[Array, ("i4", (FACE_DOWN_COUNTS, FEW, 2))]
    unseen_that_fit_greedily: Annotated[Array, ("i4", (FACE_DOWN_COUNTS, FEW))]
    foundation_and_gain: Annotated[Array, ("i4", (CARDS // 2, FEW))]
    positions: Annotated[Array, ("i4", 33)]

    # Under a pass limit.
    from_waste_top: Annotated[Array, ("i4", (PASS_STAGES, 2 * FEW, NEEDS))]
    waste_packet: Annotated[Array, ("i4", (2, 3, NEEDS, NEEDS, NEEDS))]
    hand_packet: Annotated[Array, ("i4", (2, 3, NEEDS, NEEDS, NEEDS))]
    stage_and_hand: Annotated[Array, ("i4", (PASS_STAGES, STOCK_SIZES, 2))]
    stage_and_waste: Annotated[Array, ("i4", (PASS_STAGES, STOCK_SIZES))]
    stage_and_face_down: Annotated[Array, ("i4", (PASS_STAGES, FACE_DOWN_COUNTS))]


def numbered(layout: type) -> Array:
    """One `ValueFeatures` record. The numbers start at 1, after the network's bias."""
    record = dtype_of(layout)
    return np.arange(1, record.itemsize // 4 + 1, dtype=np.int32).view(record)


def describe_cards(
    features: Any, found: Description, puzzle: Puzzle, node: Node, prospects: Prospects
) -> None:
    """Add the game's own features, and set the `need` of each stock card that does not fit."""
    raise NotImplementedError


@inlined
def add(found: Description, number: int) -> None:
    found.numbers[found.size] = number
    found.size += 1


@inlined
def pair(one: int, other: int) -> int:
    """The number of an unordered pair."""
    high = max(one, other)
    return (high * (high + 1)) // 2 + min(one, other)


@inlined
def grade(card: int, one: CardSet, other: CardSet) -> int:
    """In how many of the two sets the card is. It is a sum, since a branch is hard to predict."""
    return holds(one, card) + holds(other, card)


@inlined
def relation(prospects: Prospects, other: int, card: int) -> int:
    """`other` is home, unseen, free or stuck; or it is in the stock, behind `card` or not."""
    status: int = prospects.status[other]
    if status < LOOSE:
        return status
    if status < STUCK:
        return 2
    if status < IN_REACH:
        return 3
    is_behind: bool = prospects.place[other] > prospects.place[card]
    first = 6 if status == STRANDED else 4
    return first + 1 if is_behind else first


@compiled
def pass_stage(puzzle: Puzzle, node: Node, prospects: Prospects) -> int:
    has_unseen = count_of(cards_at(puzzle, node.stock)) < count_of(node.stock)
    if has_unseen:
        return PASS_STAGES - 1
    return min(max(prospects.passes_left, 0), PASS_STAGES - 2)


@compiled
def _status_of_head(prospects: Prospects, puzzle: Puzzle, card: int) -> int:
    depth = puzzle.hidden_under[card]
    if depth == 0:
        return BOTTOM
    if holds(prospects.freed, card):
        return FREED
    return STUCK_DEEP if depth >= _DEEP else STUCK


@compiled
def _classify_stock(prospects: Prospects, puzzle: Puzzle, node: Node) -> None:
    places = node.stock
    for place in range(count_of(node.stock)):
        known = puzzle.stock_card[lowest_of(places)]
        places = without_lowest(places)
        if not known:
            prospects.stock[place] = NO_CARD
            continue
        card = lowest_of(known)
        prospects.stock[place] = card
        prospects.status[card] = STRANDED - grade(card, prospects.reach, prospects.reach_now)
        prospects.need[card] = FITS - grade(card, prospects.played, prospects.greedy_moved)
        prospects.place[card] = 0 if puzzle.hand_is_free else place


@compiled
def _classify(prospects: Prospects, puzzle: Puzzle, node: Node) -> None:
    """Give every card its status."""
    for card in range(CARDS):
        elsewhere = LOOSE if holds(puzzle.known, card) else UNSEEN
        prospects.status[card] = HOME if holds(node.foundation, card) else elsewhere
    heads = node.heads
    while heads:
        card = lowest_of(heads)
        heads = without_lowest(heads)
        prospects.status[card] = _status_of_head(prospects, puzzle, card)
    _classify_stock(prospects, puzzle, node)


@inlined
def _need_at(prospects: Prospects, place: int, size: int) -> int:
    is_known = 0 <= place < size and prospects.stock[place] != NO_CARD
    return int(prospects.need[prospects.stock[place]]) if is_known else NOTHING


@inlined
def _needs_from(prospects: Prospects, place: int, size: int) -> tuple[int, int, int]:
    return (
        _need_at(prospects, place, size),
        _need_at(prospects, place + 1, size),
        _need_at(prospects, place + 2, size),
    )


@compiled
def _describe_this_pass(
    features: ValueFeatures, found: Description, puzzle: Puzzle, node: Node, prospects: Prospects
) -> None:
    size = count_of(node.stock)
    waste = count_of(waste_of(node))
    stage = pass_stage(puzzle, node, prospects)
    is_last = int(prospects.passes_left == 0)
    for place in range(size):
        if prospects.stock[place] != NO_CARD:
            distance = min(max(place - waste, -FEW), FEW - 1) + FEW
            add(found, features.from_waste_top[stage, distance, _need_at(prospects, place, size)])
    for packet in range(3):
        in_waste = _needs_from(prospects, waste - 3 * (packet + 1), size)
        in_hand = _needs_from(prospects, waste + 3 * packet, size)
        add(found, features.waste_packet[(is_last, packet, *in_waste)])
        add(found, features.hand_packet[(is_last, packet, *in_hand)])
    add(found, features.stage_and_hand[stage, size - waste, int(prospects.blank_depth == 0)])
    add(found, features.stage_and_waste[stage, waste])
    add(found, features.stage_and_face_down[stage, node.face_down])


@compiled
def _describe_stock(
    features: ValueFeatures, found: Description, puzzle: Puzzle, node: Node, prospects: Prospects
) -> None:
    size = count_of(node.stock)
    cards = cards_at(puzzle, node.stock)
    if prospects.passes_left != UNLIMITED:
        _describe_this_pass(features, found, puzzle, node, prospects)
    if prospects.passes_left != 0 and not puzzle.hand_is_free:
        for place in range(0, size, 3):
            add(found, features.packet[(place // 3, *_needs_from(prospects, place, size))])
    greedy_plays = count_of(cards & prospects.greedy_moved)
    add(found, features.stock_and_waste[size, waste_key(puzzle, node)])
    add(found, features.stock_and_most_played[size, min(prospects.most_played, FEW - 1)])
    add(found, features.stock_and_stranded[size, count_of(cards & ~prospects.reach)])
    add(found, features.stock_and_greedy_plays[size, min(greedy_plays, FEW - 1)])


@compiled
def _describe_piles(
    features: ValueFeatures, found: Description, puzzle: Puzzle, node: Node, prospects: Prospects
) -> None:
    down = node.face_down
    by_depth = 0  # four bits count the piles of each depth
    if prospects.blank_depth:
        by_depth = only(4 * (prospects.blank_depth - 1))
    heads = node.heads
    while heads:
        by_depth += only(4 * puzzle.hidden_under[lowest_of(heads)])
        heads = without_lowest(heads)
    for depth in range(DEPTHS):
        add(found, features.piles_of_depth[depth, (by_depth >> (4 * depth)) & 15])
    add(found, features.blank[down, prospects.blank_depth])

    freed = count_of(prospects.freed)
    free_now = count_of(prospects.free_now)
    add(found, features.heads_freed[down, freed, min(free_now, 3)])
    freed_greedily = count_of(prospects.freed & prospects.greedy_moved)
    add(found, features.heads_freed_greedily[down, freed_greedily])
    fit = min(count_of(prospects.fitting & ~puzzle.known), FEW - 1)
    add(found, features.unseen_that_fit[down, fit, int(freed == 0)])
    fit = min(count_of(prospects.greedy_fitting & ~puzzle.known), FEW - 1)
    add(found, features.unseen_that_fit_greedily[down, fit])
    gain = min(prospects.greedy_gain, FEW - 1)
    add(found, features.foundation_and_gain[count_of(node.foundation) // 2, gain])
    add(found, features.positions[min(prospects.positions, len(features.positions) - 1)])


@compiled
def describe(
    features: ValueFeatures, found: Description, puzzle: Puzzle, node: Node, prospects: Prospects
) -> None:
    """List the features of the afterstate `node`, after the network's bias."""
    found.size = 0
    add(found, _BIAS)
    _classify(prospects, puzzle, node)
    describe_cards(features, found, puzzle, node, prospects)
    _describe_stock(features, found, puzzle, node, prospects)
    _describe_piles(features, found, puzzle, node, prospects)
