"""Chance: which cards an action may turn up, and how to make a chosen one turn up.

A card is hidden if the observation does not say where it lies. To the player, each hidden card is
equally likely to lie in each hidden place.
"""

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import ALL_CARDS, CARDS, NO_CARD, CardSet, holds, only
from kabale_env.engine.flow import turn_action
from kabale_env.engine.observation import shown
from kabale_env.engine.state import State
from kabale_env.jit import compiled


@compiled
def hidden_cards(state: State) -> CardSet:
    return ALL_CARDS & ~shown(state)


@compiled
def _card_beneath(state: State, card: int) -> int:
    """The card under `card` in its pile or in the waste, or NO_CARD."""
    if state.height_of[card] > 1:
        return int(state.piles[state.pile_of[card] - 1, state.height_of[card] - 2])
    if state.stock_place[card] > 1:
        return int(state.stock[state.stock_place[card] - 2])
    return NO_CARD


@compiled
def _topmost_in_next_packet(state: State, cards: CardSet) -> int:
    """The last of `cards` that the next turn lays on the waste, or NO_CARD."""
    begins_a_pass = state.waste_size == state.stock_size
    first = 0 if begins_a_pass else state.waste_size
    last = min(first + state.draw, state.stock_size) - 1
    for place in range(last, first - 1, -1):
        if holds(cards, state.stock[place]):
            return int(state.stock[place])
    return NO_CARD


@compiled
def card_to_show(state: State, action: int) -> int:
    """The hidden card that a legal action would turn up, or NO_CARD. Of several, the topmost."""
    hidden = hidden_cards(state)
    if action == turn_action(state):
        return _topmost_in_next_packet(state, hidden)
    beneath = _card_beneath(state, action // len(state.moves))
    if beneath != NO_CARD and holds(hidden, beneath):
        return beneath
    return NO_CARD


@compiled
def _with_exchanged(cards: CardSet, card: int, other: int) -> CardSet:
    if holds(cards, card) == holds(cards, other):
        return cards
    return cards ^ (only(card) | only(other))


@compiled
def _put_where_it_belongs(state: State, card: int) -> None:
    if state.pile_of[card]:
        state.piles[state.pile_of[card] - 1, state.height_of[card] - 1] = card
    else:
        state.stock[state.stock_place[card] - 1] = card


@compiled
def exchange(state: State, card: int, other: int) -> None:
    """Let two hidden cards change places."""
    pile_of = state.pile_of
    height_of = state.height_of
    stock_place = state.stock_place
    pile_of[card], pile_of[other] = pile_of[other], pile_of[card]
    height_of[card], height_of[other] = height_of[other], height_of[card]
    stock_place[card], stock_place[other] = stock_place[other], stock_place[card]
    _put_where_it_belongs(state, card)
    _put_where_it_belongs(state, other)
    state.stock_cards = _with_exchanged(state.stock_cards, card, other)
    # Without memory, a hidden card may have been seen and forgotten. That stays with its place.
    state.seen = _with_exchanged(state.seen, card, other)


@compiled
def make_show(state: State, action: int, card: int) -> None:
    """Put the hidden `card` where `action` will turn it up. The action must turn a card up.

    An exchange keeps the other hidden cards in a uniformly random order, if they were in one.
    """
    replaced = card_to_show(state, action)
    exchange(state, card, replaced)
    # The deal follows, so that the actions so far still lead from it to this position.
    for place in range(CARDS):
        dealt = state.deal[place]
        is_exchanged = (dealt == card) | (dealt == replaced)  # no branch, so the loop vectorises
        state.deal[place] = card + replaced - dealt if is_exchanged else dealt


def cannot_show(card: int, where: str = "") -> ValueError:
    if not 0 <= card < CARDS:
        return ValueError(f"shows must be a card from 0 to 51, or -1, not {card}{where}")
    return ValueError(
        f"card {card} ({CARD_NAMES[card]}) cannot show{where}: its chance after this action is 0"
    )
