"""A game cut down for searching: a few bit masks per position, and direct moves.

A `Puzzle` holds what never changes, such as which card lies under which. A `Node` is a position.
The solver searches a puzzle with every card known. The move features search one in which unseen
cards never appear. Each game's `model` module supplies the functions declared here.
"""

from typing import Annotated

import numpy as np

from kabale_env.cards import CARDS, NO_CARD, CardSet, holds, only, without_lowest
from kabale_env.engine.state import UNLIMITED, ByCard, State
from kabale_env.instructions import count_of, highest_of, lowest_of
from kabale_env.jit import Array, Flag, Int, compiled, inlined

UNSEEN = -2
NO_MOVE = -1
ONTO_COLUMN = 64  # a move is a card, plus this unless it goes to the foundation
Small = Annotated[int, np.int16]
Index = Annotated[int, np.int32]


class Puzzle:
    draw: Int
    hand_is_free: Flag  # turned in ones without limit, so any of its cards plays at any time
    known: CardSet
    known_stock: CardSet
    covering: CardSet  # the cards that were dealt onto another
    stock_card: Annotated[Array, ("i8", CARDS)]  # [place] -> that card as a set, if it is known
    place_of: ByCard
    under: ByCard  # a card, NO_CARD or UNSEEN
    hidden_under: ByCard


class Node:
    foundation: CardSet
    heads: CardSet  # the face-up cards that still lie where they were dealt
    stock: Int  # one bit for each place that still holds its card
    reach: CardSet  # the stock cards that turning can bring up
    fitting: CardSet  # the cards that would have a move, were they free to play
    to_foundation: CardSet  # moves not yet tried
    to_column: CardSet
    parent: Index
    next_open: Index
    turned: Small  # places below this are in the waste
    passes_left: Small
    face_down: Small
    move: Small  # the one that led here


def pose(puzzle: Puzzle, node: Node, state: State, known: CardSet) -> None:
    """Describe `state`, using only the places of the `known` cards."""
    raise NotImplementedError


def list_moves(puzzle: Puzzle, node: Node) -> None:
    """Set `reach`, `fitting` and the moves worth trying. If the node can be won, one wins."""
    raise NotImplementedError


def best_untried(puzzle: Puzzle, node: Node) -> int:
    """The most promising move that is left, or NO_MOVE."""
    raise NotImplementedError


def make_move(puzzle: Puzzle, node: Node, move: int) -> None:
    """Make a move, and all that follow from it without any choice."""
    raise NotImplementedError


def is_solved(puzzle: Puzzle, node: Node) -> bool:
    """Whether playing the remaining cards in the order of their ranks wins."""
    raise NotImplementedError


def key_of(puzzle: Puzzle, node: Node) -> int:
    """A positive word that is equal only for equal positions, passes left aside."""
    raise NotImplementedError


def essence_of(state: State) -> int:
    """A hash that leaves out what differs only by moves that can be undone, and the stock."""
    raise NotImplementedError


@compiled
def mix(digest: int, value: int) -> int:
    return (digest ^ digest >> 29) * 0x2545F4914F6CDD1D + value


@compiled
def pose_shared(puzzle: Puzzle, node: Node, state: State, known: CardSet) -> None:
    puzzle.draw, puzzle.known, puzzle.covering = state.draw, known, 0
    puzzle.hand_is_free = state.draw == 1 and state.passes_left == UNLIMITED
    puzzle.known_stock = state.stock_cards & known
    for place in range(state.stock_size):
        puzzle.stock_card[place] = only(state.stock[place]) & known
        puzzle.place_of[state.stock[place]] = place
    node.heads = 0
    for pile in range(len(state.pile_size)):
        under = NO_CARD
        for height in range(min(state.pile_face_down[pile] + 1, state.pile_size[pile])):
            card = state.piles[pile, height]
            puzzle.under[card], puzzle.hidden_under[card] = under, height
            puzzle.covering |= only(card) & known if height else 0
            under = card if holds(known, card) else UNSEEN
        if state.pile_size[pile]:
            node.heads |= only(under)
    node.foundation, node.face_down = state.foundation, state.face_down
    node.stock, node.turned = (1 << state.stock_size) - 1, state.waste_size
    node.passes_left, node.move = state.passes_left, NO_MOVE


@inlined
def take_untried(puzzle: Puzzle, node: Node) -> int:
    move = best_untried(puzzle, node)
    if move >= ONTO_COLUMN:
        node.to_column &= ~only(move - ONTO_COLUMN)
    elif move != NO_MOVE:
        node.to_foundation &= ~only(move)
    return move


@compiled
def waste_of(node: Node) -> int:
    return node.stock & (1 << node.turned) - 1


@compiled
def _packet_tops(draw: int, places: int) -> int:
    if draw == 1 or places == 0:
        return places
    tops = 1 << highest_of(places)
    places = without_lowest(without_lowest(places))
    while places:
        tops |= places & -places
        places = without_lowest(without_lowest(without_lowest(places)))
    return tops


@compiled
def places_this_pass(puzzle: Puzzle, node: Node) -> int:
    waste = waste_of(node)
    return _packet_tops(puzzle.draw, node.stock & ~waste) | (1 << highest_of(waste) if waste else 0)


@inlined
def places_in_reach(puzzle: Puzzle, node: Node) -> int:
    if node.passes_left == 0:
        return places_this_pass(puzzle, node)
    places = _packet_tops(puzzle.draw, node.stock)
    return places | places_this_pass(puzzle, node) if waste_key(puzzle, node) else places


@compiled
def cards_at(puzzle: Puzzle, places: int) -> CardSet:
    cards = 0
    while places:
        cards |= puzzle.stock_card[lowest_of(places)]
        places = without_lowest(places)
    return cards


@compiled
def waste_key(puzzle: Puzzle, node: Node) -> int:
    """The size of the waste, or 0 where a fresh pass would reach the same cards for free."""
    waste = waste_of(node)
    if node.passes_left != UNLIMITED:
        return count_of(waste)
    if puzzle.draw == 1 or waste == node.stock or count_of(waste) % 3 == 0:
        return 0
    return count_of(waste)


@compiled
def leave_stock(puzzle: Puzzle, node: Node, card: int) -> None:
    place = puzzle.place_of[card]
    if node.passes_left > 0 and not holds(places_this_pass(puzzle, node), place):
        node.passes_left -= 1
    node.stock &= ~(1 << place)
    node.turned = place


@compiled
def turn_packet(puzzle: Puzzle, node: Node) -> None:
    """Turn the hand once, in a node from which no stock card has left."""
    size = count_of(node.stock)
    if node.turned == size:
        node.turned = 0
        node.passes_left -= node.passes_left > 0
    node.turned = min(node.turned + puzzle.draw, size)


@compiled
def leave_pile(puzzle: Puzzle, node: Node, card: int) -> None:
    node.heads &= ~only(card)
    if puzzle.under[card] != NO_CARD:
        node.face_down -= 1
    if puzzle.under[card] >= 0:
        node.heads |= only(puzzle.under[card])


@compiled
def _highest_by(values: Array, cards: CardSet) -> int:
    best = lowest_of(cards)
    while cards:
        if values[lowest_of(cards)] > values[best]:
            best = lowest_of(cards)
        cards = without_lowest(cards)
    return best


@compiled
def deepest(puzzle: Puzzle, heads: CardSet) -> int:
    """The head with the most cards under it."""
    return _highest_by(puzzle.hidden_under, heads)


@compiled
def last_in_stock(puzzle: Puzzle, cards: CardSet) -> int:
    """Playing this one first leaves the packets in front of it as they are."""
    return _highest_by(puzzle.place_of, cards)


@inlined
def remember(keys: Array, passes: Array, key: int, passes_left: int) -> bool:
    """Enter a position in a hash table. False if it was there with as many passes left."""
    last = len(keys) - 1
    slot = mix(key, 0) >> 30 & last
    while keys[slot] != 0 and keys[slot] != key:
        slot = slot + 1 & last
    if keys[slot] == key and (passes_left == UNLIMITED or passes[slot] >= passes_left):
        return False
    keys[slot] = key
    if passes_left != UNLIMITED:
        passes[slot] = passes_left
    return True


@compiled
def forget_all(keys: Array) -> None:
    for slot in range(len(keys)):
        keys[slot] = 0
