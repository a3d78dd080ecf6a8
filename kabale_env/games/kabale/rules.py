"""The rules of Kabale, also known as Osmosis."""

from typing import Annotated

from kabale_env.engine import observation as observing
from kabale_env.engine import state as engine
from kabale_env.engine.cards import (
    ACES,
    ALL_RANKS,
    CARDS,
    RANKS,
    SUITS,
    CardSet,
    card_of,
    holds,
    in_suit,
    only,
    rank_of,
    ranks_in,
    suit_of,
)
from kabale_env.engine.piles import fill_pile, take_from_pile
from kabale_env.engine.stock import add_to_hand, take_from_stock, turn_hand
from kabale_env.jit import Array, Int, compiled, implements
from kabale_env.jit.instructions import count_of

STACKS = 4
STACK_SIZE = 4
HAND = 35
FACE_DOWN = 12
TURN = CARDS
NO_SUIT = -1


class Kabale(engine.State):
    moves: Annotated[Array, ("i8", 1)]
    stock: Annotated[Array, ("i1", HAND)]
    piles: Annotated[Array, ("i1", (STACKS, STACK_SIZE))]
    pile_size: Annotated[Array, ("i1", STACKS)]
    pile_face_down: Annotated[Array, ("i1", STACKS)]
    row_suit: Annotated[Array, ("i1", SUITS)]  # top row first; NO_SUIT until the row opens
    base_rank: Int


class KabaleObservation(observing.Observation):
    stock_place: Annotated[Array, ("i1", CARDS), 0, HAND]
    pile: Annotated[Array, ("i1", CARDS), 0, STACKS]
    height: Annotated[Array, ("i1", CARDS), 0, STACK_SIZE]
    pile_size: Annotated[Array, ("i1", STACKS), 0, STACK_SIZE]
    pile_face_down: Annotated[Array, ("i1", STACKS), 0, STACK_SIZE - 1]
    hand_size: Annotated[int, "i1", 0, HAND]
    waste_size: Annotated[int, "i1", 0, HAND]
    row_suit: Annotated[Array, ("i1", SUITS), NO_SUIT, SUITS - 1]
    base_rank: Annotated[int, "i1", 0, RANKS - 1]


@compiled
def base_cards(base_rank: int) -> CardSet:
    """The four cards that open rows."""
    return ACES << base_rank


@compiled
def fitting_rows(row_suit: Array, rows: CardSet) -> CardSet:
    """The cards that an open row takes: those whose rank lies in the row directly above."""
    cards = 0
    ranks_above = ALL_RANKS
    for row in range(SUITS):
        suit = int(row_suit[row])
        if suit == NO_SUIT:
            break
        cards |= in_suit(ranks_above, suit)
        ranks_above = ranks_in(rows, suit)
    return cards & ~rows


@compiled
def _lay_in_row(state: Kabale, card: int) -> None:
    if rank_of(card) == state.base_rank:
        state.row_suit[count_of(state.foundation & base_cards(state.base_rank))] = suit_of(card)
    state.foundation |= only(card)


@implements(engine.lay_out, Kabale)
def lay_out(state: Kabale) -> None:
    for stack in range(STACKS):
        fill_pile(state, stack, stack * STACK_SIZE, STACK_SIZE, STACK_SIZE - 1)
    for row in range(SUITS):
        state.row_suit[row] = NO_SUIT
    base_card = int(state.deal[STACKS * STACK_SIZE])
    state.base_rank = rank_of(base_card)
    _lay_in_row(state, base_card)
    for place in range(CARDS - HAND, CARDS):
        add_to_hand(state, int(state.deal[place]))


@implements(engine.opening_face_down, Kabale)
def opening_face_down(state: Kabale) -> int:
    return FACE_DOWN


@implements(engine.card_moves, Kabale)
def card_moves(state: Kabale, stock_cards: CardSet) -> tuple[CardSet]:
    fitting = fitting_rows(state.row_suit, state.foundation) | base_cards(state.base_rank)
    return ((state.tops | stock_cards) & fitting,)


@implements(engine.play, Kabale)
def play(state: Kabale, action: int) -> None:
    if action == TURN:
        turn_hand(state)
        return
    if holds(state.tops, action):
        take_from_pile(state, action)
    else:
        take_from_stock(state, action)
    _lay_in_row(state, action)


@implements(engine.win_if_decided, Kabale)
def win_if_decided(state: Kabale) -> None:
    """Kabale is played to the last card."""


@implements(engine.points, Kabale)
def points(state: Kabale) -> float:
    return (count_of(state.foundation) - 1 + FACE_DOWN - state.face_down) / (CARDS - 1 + FACE_DOWN)


@implements(observing.observe_extra_fields, Kabale)
def observe_extra_fields(state: Kabale, observation: KabaleObservation) -> None:
    for row in range(SUITS):
        observation.row_suit[row] = state.row_suit[row]
    observation.base_rank = state.base_rank


@implements(observing.recall_extra_fields, Kabale)
def recall_extra_fields(state: Kabale, observation: KabaleObservation) -> bool:
    state.base_rank = observation.base_rank
    if not 0 <= state.base_rank < RANKS or state.face_up != state.tops:
        return False
    openers = state.foundation & base_cards(state.base_rank)
    in_rows = 0
    ranks_above = ALL_RANKS
    for row in range(SUITS):
        suit = int(observation.row_suit[row])
        state.row_suit[row] = suit
        if openers == 0:
            if suit != NO_SUIT:
                return False
        elif 0 <= suit < SUITS and holds(openers, card_of(state.base_rank, suit)):
            openers &= ~only(card_of(state.base_rank, suit))
            ranks_above &= ranks_in(state.foundation, suit)
            in_rows |= in_suit(ranks_above, suit)
        else:
            return False
    return state.foundation != 0 and in_rows == state.foundation
