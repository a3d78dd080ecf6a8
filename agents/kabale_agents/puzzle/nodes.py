"""A `Puzzle` holds what never changes, such as which card lies under which. A `Node` is a position.

Each game's `puzzle` module supplies the functions that are declared here.
"""

from typing import Annotated

import numpy as np

from kabale_env.engine.cards import CARDS, NO_CARD, CardSet, holds, only
from kabale_env.engine.state import UNLIMITED, ByCard, State
from kabale_env.jit import Array, Flag, Int, compiled, inlined

UNSEEN = -2
NO_MOVE = NO_NODE = -1
ONTO_COLUMN = 64  # a move is a card, plus this unless it goes to the foundation
TURN_HAND = 2 * ONTO_COLUMN  # a move only while the hand holds unseen cards
Small = Annotated[int, np.int16]
Index = Annotated[int, np.int32]


class Puzzle:
    draw: Int
    hand_is_free: Flag  # turned in ones without limit, so any of its cards plays at any time
    known: CardSet
    known_stock: CardSet
    covering: CardSet  # the cards that were dealt onto another
    committing: CardSet  # the cards whose move decides so much that `td` stops there to judge it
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


def set_up(puzzle: Puzzle, node: Node, state: State, known: CardSet) -> None:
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


def is_deadlocked(puzzle: Puzzle, node: Node) -> bool:
    """Whether the order of the cards in the piles shows, with no search, that it cannot be won."""
    raise NotImplementedError


def key_of(puzzle: Puzzle, node: Node) -> int:
    """A positive word that is equal only for equal positions, passes left aside."""
    raise NotImplementedError


def normalise(puzzle: Puzzle, node: Node) -> None:
    """Give a node the one form of all those that differ only by moves that can be undone."""
    raise NotImplementedError


@compiled
def set_up_shared(puzzle: Puzzle, node: Node, state: State, known: CardSet) -> None:
    puzzle.draw = state.draw
    puzzle.known = known
    puzzle.covering = 0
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
            puzzle.under[card] = under
            puzzle.hidden_under[card] = height
            if height:
                puzzle.covering |= only(card) & known
            under = card if holds(known, card) else UNSEEN
        if state.pile_size[pile]:
            node.heads |= only(under)
    node.foundation = state.foundation
    node.face_down = state.face_down
    node.stock = (1 << state.stock_size) - 1
    node.turned = state.waste_size
    node.passes_left = state.passes_left
    node.move = NO_MOVE
    node.parent = NO_NODE


@compiled
def is_listed(node: Node, move: int) -> bool:
    return holds(node.to_column if move >= ONTO_COLUMN else node.to_foundation, move % ONTO_COLUMN)


@inlined
def take_untried(puzzle: Puzzle, node: Node) -> int:
    move = best_untried(puzzle, node)
    if move >= ONTO_COLUMN:
        node.to_column &= ~only(move - ONTO_COLUMN)
    elif move != NO_MOVE:
        node.to_foundation &= ~only(move)
    return move


@compiled
def leave_pile(puzzle: Puzzle, node: Node, card: int) -> None:
    node.heads &= ~only(card)
    if puzzle.under[card] != NO_CARD:
        node.face_down -= 1
    if puzzle.under[card] >= 0:
        node.heads |= only(puzzle.under[card])
