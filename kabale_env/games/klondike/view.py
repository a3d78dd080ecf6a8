"""How Klondike is put into words and laid out for people."""

import functools
from itertools import zip_longest
from typing import Any

from kabale_env.engine.card_names import CARD_NAMES, SUIT_SIGNS, card_label
from kabale_env.engine.cards import KING, SUITS, card_of, rank_of, ranks_in, suit_of
from kabale_env.games.klondike.rules import (
    COLUMNS,
    TARGETS,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    parent_of,
)
from kabale_env.games.layout import (
    CARD_HEIGHT,
    CARD_WIDTH,
    GAP,
    MARGIN,
    Layout,
    Place,
    hand_and_waste,
)
from kabale_env.games.table import Cards, Spot, Table, text_cell, text_piles

_STEP = CARD_WIDTH + GAP
_COLUMNS_TOP = MARGIN + CARD_HEIGHT + 30
_COLUMN_ROOM = 330  # from the top of a column's first card to the top of its last
_WIDTH = 2 * MARGIN + COLUMNS * _STEP - GAP
_COLUMN_SPOTS = [Spot("pile", column) for column in range(COLUMNS)]
_FOUNDATION_SPOTS = [Spot("foundation", suit) for suit in range(SUITS)]

LAYOUT = Layout(
    width=_WIDTH,
    height=_COLUMNS_TOP + _COLUMN_ROOM + CARD_HEIGHT + MARGIN,
    places=(
        *hand_and_waste(MARGIN, MARGIN),
        *(
            Place(_FOUNDATION_SPOTS[suit], MARGIN + _STEP * column, MARGIN, "top", suit)
            for suit, column in enumerate(range(COLUMNS - SUITS, COLUMNS))
        ),
        *(
            Place(_COLUMN_SPOTS[column], MARGIN + _STEP * column, _COLUMNS_TOP, "down")
            for column in range(COLUMNS)
        ),
    ),
    counter=(MARGIN + CARD_WIDTH // 2, MARGIN + CARD_HEIGHT + 14),
    notes=(_WIDTH + GAP, MARGIN),
)


def action_name(action: int) -> str:
    card, target = divmod(action, TARGETS)
    if target == TO_FOUNDATION:
        place = "foundation"
    elif rank_of(card) == KING:
        place = "empty" if target == TO_FIRST_PARENT else "never"
    else:
        place = CARD_NAMES[parent_of(card, target)]
    return f"{CARD_NAMES[card]}→{place}"


def describe(table: Table, action: int) -> str:
    card, target = divmod(action, TARGETS)
    kind, index, height = table.locate(card)
    source = f"column {index + 1}" if kind == "pile" else f"the {kind}"
    has_run = kind == "pile" and height + 1 < len(table.piles[index])
    if target == TO_FOUNDATION:
        place = "to its foundation"
    elif rank_of(card) == KING:
        place = "to an empty column"
    else:
        place = f"onto {card_label(parent_of(card, target))}"
    moved = f"{card_label(card)} and its run" if has_run else card_label(card)
    return f"{moved} from {source} {place}"


def destination(table: Table, action: int) -> Spot:
    goal = _goal_of(action)
    if isinstance(goal, Spot):
        return goal
    for column, cards in enumerate(table.piles):
        top = cards[-1] if cards else None
        if top == goal:
            return _COLUMN_SPOTS[column]
    raise ValueError(f"no column of this table takes {action_name(action)}")


@functools.cache
def _goal_of(action: int) -> Spot | int | None:
    """A foundation, or the card that must top the column, or None for an empty column."""
    card, target = divmod(action, TARGETS)
    if target == TO_FOUNDATION:
        return _FOUNDATION_SPOTS[suit_of(card)]
    return None if rank_of(card) == KING else parent_of(card, target)


def foundations(cards: int, _fields: Any) -> tuple[Cards, ...]:
    return _foundations(cards)


@functools.lru_cache(maxsize=4096)
def _foundations(cards: int) -> tuple[Cards, ...]:
    piles = []
    for suit in range(SUITS):
        ace = card_of(0, suit)
        size = ranks_in(cards, suit).bit_count()
        piles.append(tuple(range(ace, ace + size)))
    return tuple(piles)


def write(table: Table) -> list[str]:
    tops = [
        text_cell(cards[-1]) if cards else f" -{sign} "
        for cards, sign in zip(table.foundations, SUIT_SIGNS, strict=True)
    ]
    numbers = [f"  {column + 1} " for column in range(COLUMNS)]
    rows = zip_longest(*text_piles(table), fillvalue=" " * 4)
    columns = [" ".join(row) for row in (numbers, *rows)]
    return [f"foundations    {' '.join(tops)}", "", *columns]
