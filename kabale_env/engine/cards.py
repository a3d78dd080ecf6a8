"""Cards as numbers, `13 * suit + rank`, and sets of cards as 52-bit masks."""

from typing import Annotated

import numpy as np

from kabale_env.jit import compiled

CardSet = Annotated[int, np.int64]

RANKS = 13
SUITS = 4
CARDS = 52
CLUBS, DIAMONDS, HEARTS, SPADES = range(SUITS)
TWO = 1
KING = 12
NO_CARD = -1

ALL_RANKS = (1 << RANKS) - 1
ALL_CARDS = (1 << CARDS) - 1
ACES = sum(1 << (RANKS * suit) for suit in range(SUITS))
TWOS = ACES << TWO
KINGS = ACES << KING


@compiled
def rank_of(card: int) -> int:
    return card % RANKS


@compiled
def suit_of(card: int) -> int:
    return card // RANKS


@compiled
def card_of(rank: int, suit: int) -> int:
    return RANKS * suit + rank


@compiled
def is_red(card: int) -> bool:
    return RANKS * DIAMONDS <= card < RANKS * SPADES


@compiled
def only(card: int) -> CardSet:
    """The set of one card."""
    return 1 << card


@compiled
def holds(cards: CardSet, card: int) -> bool:
    return (cards >> card) & 1 != 0


@compiled
def without_lowest(cards: CardSet) -> CardSet:
    return cards & (cards - 1)


@compiled
def ranks_in(cards: CardSet, suit: int) -> int:
    """The ranks that `cards` holds in one suit, as a 13-bit mask."""
    return (cards >> (RANKS * suit)) & ALL_RANKS


@compiled
def in_suit(ranks: int, suit: int) -> CardSet:
    return ranks << (RANKS * suit)


@compiled
def one_rank_up(cards: CardSet) -> CardSet:
    return (cards & ~KINGS) << 1


@compiled
def one_rank_down(cards: CardSet) -> CardSet:
    return (cards & ~ACES) >> 1
