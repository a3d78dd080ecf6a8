"""The hand and the waste, which work alike in both games."""

from kabale_env.engine.cards import CardSet, only
from kabale_env.engine.state import UNLIMITED, State
from kabale_env.jit import compiled


@compiled
def add_to_hand(state: State, card: int) -> None:
    state.stock[state.stock_size] = card
    state.stock_size += 1
    state.stock_place[card] = state.stock_size
    state.stock_cards |= only(card)


@compiled
def may_turn(state: State) -> bool:
    return state.waste_size < state.stock_size or (state.stock_size > 0 and state.passes_left != 0)


@compiled
def turn_hand(state: State) -> None:
    if state.waste_size == state.stock_size:
        state.waste_size = 0
        state.passes_begun += 1
        if state.passes_left != UNLIMITED:
            state.passes_left -= 1
    state.fan_size = min(state.draw, state.stock_size - state.waste_size)
    for _ in range(state.fan_size):
        state.seen |= only(state.stock[state.waste_size])
        state.waste_size += 1


@compiled
def take_from_stock(state: State, card: int) -> None:
    """Remove `card`, leaving the stock as if it had been turned to that card first."""
    place = state.stock_place[card] - 1
    if place != state.waste_size - 1:
        this_pass = place >= state.waste_size and (
            (place + 1 - state.waste_size) % state.draw == 0 or place == state.stock_size - 1
        )
        state.fan_size = (place - (state.waste_size if this_pass else 0)) % state.draw + 1
    state.stock_size -= 1
    for later in range(place, state.stock_size):
        state.stock[later] = state.stock[later + 1]
        state.stock_place[state.stock[later]] = later + 1
    state.stock_place[card] = 0
    state.stock_cards &= ~only(card)
    state.waste_size = place
    state.fan_size = min(max(state.fan_size - 1, 1), place)
    state.seen |= waste_top(state)  # new only in a typed position, whose waste may hold ??


@compiled
def waste_top(state: State) -> CardSet:
    return only(state.stock[state.waste_size - 1]) if state.waste_size else 0


@compiled
def _packet_tops(state: State, turned: int) -> CardSet:
    tops = only(state.stock[state.stock_size - 1]) if state.stock_size else 0
    place = turned + state.draw - 1
    while place < state.stock_size:
        tops |= only(state.stock[place])
        place += state.draw
    return tops


@compiled
def reachable(state: State) -> CardSet:
    """The stock cards that turning alone can bring to the top of the waste."""
    if state.passes_left != 0 and state.draw == 1:
        return state.stock_cards
    cards = waste_top(state) | _packet_tops(state, state.waste_size)
    return cards | _packet_tops(state, 0) if state.passes_left != 0 else cards


@compiled
def hand_is_seen(state: State) -> bool:
    return state.stock_cards & ~state.seen == 0
