"""Quick-Piles: one key for each pile, which makes that pile's most natural move."""

from kabale_env.engine.card_names import SUIT_SIGNS
from kabale_env.engine.cards import CLUBS, DIAMONDS, HEARTS, SPADES
from kabale_env.games.game import QuickKeys
from kabale_env.games.klondike.rules import (
    COLUMNS,
    TARGETS,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TURN,
)
from kabale_env.games.klondike.view import destination
from kabale_env.games.table import HAND, WASTE, Spot, Table
from kabale_env.jit import Array

_TAKE_BACK_SUITS = (HEARTS, DIAMONDS, CLUBS, SPADES)
_PLAYED_FROM = (
    WASTE,
    *(Spot("pile", column) for column in range(COLUMNS)),
    *(Spot("foundation", suit) for suit in _TAKE_BACK_SUITS),
)


def _natural_move(table: Table, mask: Array, spot: Spot) -> int | None:
    """The whole run to the best column, or else its top card to the foundation."""
    cards = table.cards_on(spot)[table.face_down_on(spot) :]
    if not cards:
        return None
    head = cards[0] if spot.kind == "pile" else cards[-1]
    across = (TARGETS * head + target for target in (TO_FIRST_PARENT, TO_SECOND_PARENT))
    by_column = {destination(table, action).number: action for action in across if mask[action]}
    if by_column:
        return by_column[table.best_pile(by_column)]
    up = TARGETS * cards[-1] + TO_FOUNDATION
    return up if mask[up] else None


def _actions(table: Table, mask: Array) -> list[int | None]:
    moves = (_natural_move(table, mask, spot) for spot in _PLAYED_FROM)
    return [TURN if mask[TURN] else None, *moves]


def _legend(keys: str) -> list[str]:
    hand = keys[0]
    waste = keys[1]
    columns = keys[2 : 2 + COLUMNS]
    back = keys[2 + COLUMNS :]
    suits = (key + SUIT_SIGNS[suit] for key, suit in zip(back, _TAKE_BACK_SUITS, strict=True))
    return [f"{hand} hand   {waste} waste", f"{columns} columns", f"{' '.join(suits)} back"]


QUICK_KEYS = QuickKeys("12567890+QWAS", (HAND, *_PLAYED_FROM), _actions, _legend)
