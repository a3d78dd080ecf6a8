"""What the player knows: written from a state, and turned back into one."""

from typing import Annotated

import numpy as np

from kabale_env.engine.cards import ALL_CARDS, CARDS, NO_CARD, CardSet, holds, only, without_lowest
from kabale_env.engine.flow import list_moves, note_what_shows, settle
from kabale_env.engine.piles import clear_table, fill_pile
from kabale_env.engine.shuffle import Generator, shuffle
from kabale_env.engine.state import PLAYING, UNLIMITED, State, opening_face_down
from kabale_env.engine.stock import add_to_hand, waste_top
from kabale_env.jit import Array, compiled, inlined
from kabale_env.jit.instructions import bits_of, copy_where, count_of, lowest_of

BYTE_MAX = 127
_WIDEST_FAN = 3
_ONES = np.ones(CARDS, np.int8)
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Observation:
    """The fields of the flat int8 observation, as `Annotated[type, dtype, low, high]`.

    A game's subclass gives the plain arrays their sizes and bounds.
    """

    foundation: Annotated[Array, ("i1", CARDS), 0, 1]
    top: Annotated[Array, ("i1", CARDS), 0, 1]
    stock_place: Array
    pile: Array
    height: Array
    pile_size: Array
    pile_face_down: Array
    hand_size: int
    waste_size: int
    fan_size: Annotated[int, "i1", 0, _WIDEST_FAN]
    draw: Annotated[int, "i1", 0, 3]
    passes_left: Annotated[int, "i1", UNLIMITED, BYTE_MAX]
    passes_begun: Annotated[int, "i1", 0, BYTE_MAX]
    stall: Annotated[int, "i1", 0, BYTE_MAX]
    foundation_high: Annotated[int, "i1", 0, CARDS]


def observe_extra_fields(state: State, observation: Observation) -> None:
    """Write the fields that only this game has."""
    raise NotImplementedError


def recall_extra_fields(state: State, observation: Observation) -> bool:
    """Read the fields that only this game has. Returns whether play can lead to this table."""
    raise NotImplementedError


@inlined
def shown(state: State) -> CardSet:
    """The cards whose places the player may be told. This is the one gate against leaks."""
    if state.memory or state.open_cards or state.direct:
        return state.seen
    cards = state.face_up | state.foundation
    for place in range(state.waste_size - state.fan_size, state.waste_size):
        cards |= only(state.stock[place])
    return cards


@inlined
def observe(state: State, observation: Observation) -> None:
    write_known(state, observation, shown(state))


@inlined
def write_known(state: State, observation: Observation, known: CardSet) -> None:
    copy_where(observation.foundation, _ONES, state.foundation)
    copy_where(observation.top, _ONES, state.tops | waste_top(state))
    copy_where(observation.stock_place, state.stock_place, known)
    copy_where(observation.pile, state.pile_of, known)
    copy_where(observation.height, state.height_of, known)
    for pile in range(len(state.pile_size)):
        observation.pile_size[pile] = state.pile_size[pile]
        observation.pile_face_down[pile] = state.pile_face_down[pile]
    observation.hand_size = state.stock_size - state.waste_size
    observation.waste_size = state.waste_size
    observation.fan_size = state.fan_size
    observation.draw = state.draw
    observation.passes_left = state.passes_left
    observation.passes_begun = min(state.passes_begun, BYTE_MAX)
    observation.stall = state.stall
    observation.foundation_high = state.foundation_high
    observe_extra_fields(state, observation)


@compiled
def layout_key(observation: Observation) -> int:
    """A hash of where the known cards lie. It leaves room to count upwards without overflow."""
    key = np.uint64(0)
    for card in range(CARDS):
        place = (observation.pile[card] << 12) + (observation.height[card] << 6)
        key = (key + np.uint64(place + observation.stock_place[card])) * _HASH_FACTOR
    return int(np.int64(key >> np.uint64(2)))


@compiled
def _pile_start(observation: Observation, pile: int) -> int:
    start = 0
    for other in range(len(observation.pile_size)):  # a fixed count is quicker than range(pile)
        start += observation.pile_size[other] * (other < pile)  # a product needs no branch
    return start


@compiled
def _sizes_are_sound(state: State, observation: Observation) -> bool:
    for pile in range(len(state.pile_size)):
        size = observation.pile_size[pile]
        face_down = observation.pile_face_down[pile]
        if not (0 <= face_down < size <= state.piles.shape[1] or face_down == size == 0):
            return False
    stock_size = observation.waste_size + observation.hand_size
    return bool(
        0 <= observation.fan_size <= observation.waste_size <= stock_size <= len(state.stock)
        and _pile_start(observation, len(state.pile_size)) + stock_size <= CARDS
        and (observation.draw == 1 or observation.draw == 3)
        and observation.passes_left >= UNLIMITED
        and observation.stall >= 0
    )


@compiled
def counters_are_sound(state: State) -> bool:
    """Whether the counters of a rebuilt state, which are copied unchecked, can occur in play."""
    return (
        state.passes_begun >= 1
        and min(state.waste_size, 1) <= state.fan_size <= _WIDEST_FAN
        and count_of(state.foundation) <= state.foundation_high <= CARDS
    )


@compiled
def _place_known_cards(state: State, observation: Observation) -> bool:
    """Write the known cards into `state.deal`, piles first and then the stock."""
    stock_start = _pile_start(observation, len(state.pile_size))
    for place in range(CARDS):
        state.deal[place] = NO_CARD
    state.foundation = bits_of(observation.foundation)
    in_piles = bits_of(observation.pile) & ~state.foundation
    in_stock = bits_of(observation.stock_place) & ~(state.foundation | in_piles)
    state.seen = in_piles | in_stock
    while in_piles:
        card = lowest_of(in_piles)
        in_piles = without_lowest(in_piles)
        pile = observation.pile[card] - 1
        height = observation.height[card] - 1
        if not (0 <= pile < len(state.pile_size) and 0 <= height < observation.pile_size[pile]):
            return False
        if not _place(state, card, _pile_start(observation, pile) + height):
            return False
    while in_stock:
        card = lowest_of(in_stock)
        in_stock = without_lowest(in_stock)
        place = observation.stock_place[card] - 1
        if not 0 <= place < observation.waste_size + observation.hand_size:
            return False
        if not _place(state, card, stock_start + place):
            return False
    return True


@compiled
def _place(state: State, card: int, place: int) -> bool:
    was_free = state.deal[place] == NO_CARD
    state.deal[place] = card
    return bool(was_free)


@compiled
def recall(state: State, observation: Observation, generator: Generator) -> bool:
    """Rebuild the position that `observation` shows, with the unseen cards placed at random.

    `state` must hold its options. Returns False if the cards cannot lie that way.
    """
    is_sound = replace_cards(state, observation, generator)
    if is_sound:
        resume(state)
    return is_sound


@compiled
def replace_cards(state: State, observation: Observation, generator: Generator) -> bool:
    clear_table(state)
    state.seen = 0
    if not _sizes_are_sound(state, observation) or not _place_known_cards(state, observation):
        return False
    stock_start = _pile_start(observation, len(state.pile_size))
    in_play = stock_start + observation.waste_size + observation.hand_size
    if in_play + count_of(state.foundation) != CARDS:
        return False

    # The stock's places by card are free until it is rebuilt, so they hold the shuffle.
    unseen = ALL_CARDS & ~(state.seen | state.foundation)
    spare = state.stock_place[: count_of(unseen)]
    for index in range(len(spare)):
        spare[index] = lowest_of(unseen)
        unseen = without_lowest(unseen)
    shuffle(spare, generator)
    used = 0
    for place in range(in_play):
        if state.deal[place] == NO_CARD:
            state.deal[place] = spare[used]
            spare[used] = 0
            used += 1

    for pile in range(len(state.pile_size)):
        size = int(observation.pile_size[pile])
        face_down = int(observation.pile_face_down[pile])
        fill_pile(state, pile, _pile_start(observation, pile), size, face_down)
    for place in range(stock_start, in_play):
        add_to_hand(state, int(state.deal[place]))
    state.waste_size = observation.waste_size
    state.fan_size = observation.fan_size
    state.draw = observation.draw
    state.passes_left = observation.passes_left
    state.passes_begun = observation.passes_begun
    state.stall = observation.stall
    state.foundation_high = observation.foundation_high
    if state.face_up & ~state.seen or not recall_extra_fields(state, observation):
        return False
    return state.waste_size == 0 or holds(state.seen, state.stock[state.waste_size - 1])


@compiled
def resume(state: State) -> None:
    """Go on under the state's options, once the cards lie in their places."""
    note_what_shows(state)
    # Before the first step the hand is whole, and so are the piles, each with one card face up.
    state.started = not (
        state.stall == 0
        and state.stock_size == len(state.stock)
        and state.face_down == opening_face_down(state)
        and state.face_up == state.tops
        and count_of(state.tops) == len(state.pile_size)
    )
    state.end = PLAYING
    if state.started:
        settle(state)
    else:
        list_moves(state)
