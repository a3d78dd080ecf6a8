"""The rules of Klondike."""

from typing import Annotated

from kabale_env.engine import observation as observing
from kabale_env.engine import state as engine
from kabale_env.engine.cards import (
    ACES,
    ALL_CARDS,
    CARDS,
    CLUBS,
    DIAMONDS,
    HEARTS,
    KING,
    KINGS,
    SPADES,
    TWOS,
    CardSet,
    card_of,
    holds,
    in_suit,
    is_red,
    one_rank_down,
    one_rank_up,
    only,
    rank_of,
    ranks_in,
)
from kabale_env.engine.piles import clear_table, cut_pile, fill_pile, push, take_from_pile
from kabale_env.engine.stock import add_to_hand, take_from_stock, turn_hand
from kabale_env.jit import Array, Flag, Int, compiled, implements
from kabale_env.jit.instructions import count_of

COLUMNS = 7
HAND = 24
FACE_DOWN = 21
LONGEST_COLUMN = 19
TO_FOUNDATION, TO_FIRST_PARENT, TO_SECOND_PARENT = range(3)
TARGETS = 3
TURN = TARGETS * CARDS
REWARD_STANDARD = engine.REWARD_WIN + 1
REWARD_VEGAS = engine.REWARD_WIN + 2


class Klondike(engine.State):
    moves: Annotated[Array, ("i8", TARGETS)]
    stock: Annotated[Array, ("i1", HAND)]
    piles: Annotated[Array, ("i1", (COLUMNS, LONGEST_COLUMN))]
    pile_size: Annotated[Array, ("i1", COLUMNS)]
    pile_face_down: Annotated[Array, ("i1", COLUMNS)]
    standard_score: Int
    auto_win: Flag


class KlondikeObservation(observing.Observation):
    stock_place: Annotated[Array, ("i1", CARDS), 0, HAND]
    pile: Annotated[Array, ("i1", CARDS), 0, COLUMNS]
    height: Annotated[Array, ("i1", CARDS), 0, LONGEST_COLUMN]
    pile_size: Annotated[Array, ("i1", COLUMNS), 0, LONGEST_COLUMN]
    pile_face_down: Annotated[Array, ("i1", COLUMNS), 0, COLUMNS - 1]
    hand_size: Annotated[int, "i1", 0, HAND]
    waste_size: Annotated[int, "i1", 0, HAND]


@compiled
def fits_on(card: int, parent: int) -> bool:
    return rank_of(parent) == rank_of(card) + 1 and is_red(parent) != is_red(card)


@compiled
def parent_of(card: int, target: int) -> int:
    """The card that `target` lays `card` on. A king has none."""
    if target == TO_FIRST_PARENT:
        return card_of(rank_of(card) + 1, CLUBS if is_red(card) else DIAMONDS)
    return card_of(rank_of(card) + 1, SPADES if is_red(card) else HEARTS)


@compiled
def _in_colours(black_ranks: int, red_ranks: int) -> CardSet:
    black = in_suit(black_ranks, CLUBS) | in_suit(black_ranks, SPADES)
    return black | in_suit(red_ranks, DIAMONDS) | in_suit(red_ranks, HEARTS)


@compiled
def twins_of(cards: CardSet) -> CardSet:
    """The other card of the same rank and colour, for each card."""
    black = in_suit(ranks_in(cards, SPADES), CLUBS) | in_suit(ranks_in(cards, CLUBS), SPADES)
    red = in_suit(ranks_in(cards, HEARTS), DIAMONDS) | in_suit(ranks_in(cards, DIAMONDS), HEARTS)
    return black | red


@compiled
def in_other_colour(cards: CardSet) -> CardSet:
    """Both cards of the same rank and the other colour, for each card."""
    red = ranks_in(cards, DIAMONDS) | ranks_in(cards, HEARTS)
    return _in_colours(red, ranks_in(cards, CLUBS) | ranks_in(cards, SPADES))


@compiled
def parents_of(cards: CardSet) -> CardSet:
    """The cards that one of `cards` fits on."""
    return one_rank_up(in_other_colour(cards))


@compiled
def children_of(cards: CardSet) -> CardSet:
    """The cards that fit on one of `cards`."""
    return one_rank_down(in_other_colour(cards))


@compiled
def next_for(foundation: CardSet) -> CardSet:
    """The card that each foundation takes next."""
    return (one_rank_up(foundation) | ACES) & ~foundation


@compiled
def tops_of(foundation: CardSet) -> CardSet:
    return foundation & ~one_rank_down(foundation)


@compiled
def supports_for(wanted: CardSet, foundation: CardSet) -> CardSet:
    """The foundation cards that must come back so that a `wanted` one can lie in a column.

    They are the wanted cards, the cards on top of those, the parents that all these need, and
    so on up.
    """
    supports = 0
    more = wanted & foundation
    while more:
        supports |= more
        more = (one_rank_up(more) | parents_of(more)) & foundation & ~supports
    return supports


@compiled
def first_empty_column(state: Klondike) -> int:
    """The leftmost empty column, or COLUMNS if there is none."""
    column = 0
    while column < COLUMNS and state.pile_size[column]:
        column += 1
    return column


@compiled
def _bottoms(state: Klondike) -> CardSet:
    cards = 0
    for column in range(COLUMNS):
        if state.pile_size[column]:
            cards |= only(state.piles[column, 0])
    return cards


@compiled
def _worth_moving(state: Klondike, stock_cards: CardSet) -> CardSet:
    """The cards that `prune` lets go to a column. Any other such move can wait or never helps."""
    due = next_for(state.foundation)
    cards = stock_cards
    for column in range(COLUMNS):
        head = state.pile_face_down[column]
        if head:
            cards |= only(state.piles[column, head])
        for height in range(head + 1, state.pile_size[column]):
            if holds(due, state.piles[column, height - 1]):
                cards |= only(state.piles[column, height])
    if count_of(state.tops) == COLUMNS and (cards | tops_of(state.foundation)) & KINGS:
        cards |= _bottoms(state) & state.face_up & ~KINGS
    cards &= ~ACES
    return cards | (supports_for(parents_of(cards), state.foundation) & ~TWOS)


@implements(engine.lay_out, Klondike)
def lay_out(state: Klondike) -> None:
    dealt = 0
    for column in range(COLUMNS):
        fill_pile(state, column, dealt, column + 1, column)
        dealt += column + 1
    for place in range(dealt, CARDS):
        add_to_hand(state, int(state.deal[place]))
    state.standard_score = 0


@implements(engine.opening_face_down, Klondike)
def opening_face_down(state: Klondike) -> int:
    return FACE_DOWN


@implements(engine.card_moves, Klondike)
def card_moves(state: Klondike, stock_cards: CardSet) -> tuple[CardSet, CardSet, CardSet]:
    tops = state.tops
    movable = state.face_up | stock_cards | tops_of(state.foundation)
    if state.prune:
        movable &= _worth_moving(state, stock_cards)
    first = one_rank_down(_in_colours(ranks_in(tops, DIAMONDS), ranks_in(tops, CLUBS)))
    second = one_rank_down(_in_colours(ranks_in(tops, HEARTS), ranks_in(tops, SPADES)))
    if count_of(tops) < COLUMNS and movable & KINGS:
        first |= KINGS & ~_bottoms(state)
    return (tops | stock_cards) & next_for(state.foundation), movable & first, movable & second


@compiled
def column_for(state: Klondike, card: int, target: int) -> int:
    if rank_of(card) == KING:
        return first_empty_column(state)
    return int(state.pile_of[parent_of(card, target)] - 1)


@compiled
def _move_to_column(state: Klondike, card: int, column: int) -> None:
    if holds(state.face_up, card):
        source = state.pile_of[card] - 1
        head = state.height_of[card] - 1
        for height in range(head, state.pile_size[source]):
            push(state, column, int(state.piles[source, height]))
        cut_pile(state, source, head)
        return
    if holds(state.foundation, card):
        state.foundation &= ~only(card)
        state.standard_score -= 15
    else:
        take_from_stock(state, card)
        state.standard_score += 5
    push(state, column, card)


@compiled
def _move_to_foundation(state: Klondike, card: int) -> None:
    if holds(state.face_up, card):
        take_from_pile(state, card)
    else:
        take_from_stock(state, card)
    state.foundation |= only(card)
    state.standard_score += 10


@compiled
def _cost_of_pass(state: Klondike) -> int:
    if state.draw == 1:
        return 100
    return 20 if state.passes_begun > 4 else 0


@implements(engine.play, Klondike)
def play(state: Klondike, action: int) -> None:
    face_down = state.face_down
    passes_begun = state.passes_begun
    card = action // TARGETS
    target = action % TARGETS
    if action == TURN:
        turn_hand(state)
    elif target == TO_FOUNDATION:
        _move_to_foundation(state, card)
    else:
        _move_to_column(state, card, column_for(state, card, target))
    state.standard_score += 5 * (face_down - state.face_down)
    if state.passes_begun > passes_begun:
        state.standard_score -= _cost_of_pass(state)


@implements(engine.win_if_decided, Klondike)
def win_if_decided(state: Klondike) -> None:
    if not state.auto_win or state.face_down:
        return
    if state.stock_size == 0 or (state.draw == 1 and state.passes_left == engine.UNLIMITED):
        state.standard_score += 10 * (CARDS - count_of(state.foundation))
        clear_table(state)
        state.foundation = state.seen = ALL_CARDS


@compiled
def vegas_score(foundation_cards: int) -> int:
    return 5 * foundation_cards - CARDS


@implements(engine.points, Klondike)
def points(state: Klondike) -> float:
    if state.reward == REWARD_STANDARD:
        return float(state.standard_score)
    if state.reward == REWARD_VEGAS:
        return float(vegas_score(count_of(state.foundation)) if state.started else 0)
    return (count_of(state.foundation) + FACE_DOWN - state.face_down) / (CARDS + FACE_DOWN)


@implements(observing.observe_extra_fields, Klondike)
def observe_extra_fields(state: Klondike, observation: KlondikeObservation) -> None:
    """Klondike has no fields beyond the shared ones."""


@implements(observing.recall_extra_fields, Klondike)
def recall_extra_fields(state: Klondike, observation: KlondikeObservation) -> bool:
    state.standard_score = 0
    for column in range(COLUMNS):
        if state.pile_face_down[column] > column:
            return False
        for height in range(state.pile_face_down[column] + 1, state.pile_size[column]):
            if not fits_on(state.piles[column, height], state.piles[column, height - 1]):
                return False
    return one_rank_down(state.foundation) & ~state.foundation == 0
