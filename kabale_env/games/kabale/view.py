"""How Kabale is put into words and laid out for people."""

import functools
from typing import Any

from kabale_env.engine.card_names import CARD_NAMES, card_label
from kabale_env.engine.cards import RANKS, SUITS, card_of, holds, ranks_in, suit_of
from kabale_env.games.kabale.rules import STACK_SIZE, STACKS
from kabale_env.games.layout import (
    CARD_HEIGHT,
    CARD_WIDTH,
    FAN_STEP,
    GAP,
    MARGIN,
    SLOT_STEP,
    Layout,
    Place,
    hand_and_waste,
)
from kabale_env.games.table import Cards, Spot, Table, text_cell, text_piles

_LINE = CARD_HEIGHT + GAP
_ROWS_LEFT = MARGIN + FAN_STEP * (STACK_SIZE - 1) + CARD_WIDTH + 2 * GAP
_BOTTOM = MARGIN + _LINE * STACKS + GAP

LAYOUT = Layout(
    width=_ROWS_LEFT + SLOT_STEP * (RANKS - 1) + CARD_WIDTH + MARGIN,
    height=_BOTTOM + CARD_HEIGHT + MARGIN,
    places=(
        *(Place(Spot("pile", n), MARGIN, MARGIN + _LINE * n, "right") for n in range(STACKS)),
        *(
            Place(Spot("foundation", n), _ROWS_LEFT, MARGIN + _LINE * n, "slots")
            for n in range(SUITS)
        ),
        *hand_and_waste(_ROWS_LEFT, _BOTTOM),
    ),
    counter=(_ROWS_LEFT - 4 * GAP, _BOTTOM + CARD_HEIGHT // 2),
    notes=(_ROWS_LEFT + 3 * (CARD_WIDTH + GAP), _BOTTOM),
)


def action_name(action: int) -> str:
    return f"{CARD_NAMES[action]}→row"


def destination(table: Table, card: int) -> Spot:
    """The row of the card's suit, or the one that would open next."""
    for row, cards in enumerate(table.foundations):
        if not cards or suit_of(cards[0]) == suit_of(card):
            return Spot("foundation", row)
    raise ValueError(f"card {card} has no row on this table")


def describe(table: Table, action: int) -> str:
    kind, index, _ = table.locate(action)
    source = f"stack {index + 1}" if kind == "pile" else f"the {kind}"
    row = destination(table, action).number
    verb = "to" if table.foundations[row] else "opens"
    return f"{card_label(action)} from {source} {verb} row {row + 1}"


def foundations(cards: int, fields: Any) -> tuple[Cards, ...]:
    """The rows from the top, each from the base card's rank upwards."""
    base_rank = int(fields["base_rank"])
    rows = []
    for suit in map(int, fields["row_suit"]):
        is_open = 0 <= suit < SUITS
        rows.append(_row(suit, base_rank, ranks_in(cards, suit)) if is_open else ())
    return tuple(rows)


@functools.lru_cache(maxsize=4096)
def _row(suit: int, base_rank: int, ranks: int) -> Cards:
    in_order = [(base_rank + slot) % RANKS for slot in range(RANKS)]
    return tuple(card_of(rank, suit) for rank in in_order if holds(ranks, rank))


def write(table: Table) -> list[str]:
    lines = [f"{'stacks':<19}rows"]
    for stack, row in zip(text_piles(table), table.foundations, strict=True):
        slots = {table.slot_of(card): text_cell(card).strip() for card in row}
        cells = " ".join(slots.get(slot, " ·") for slot in range(RANKS)) if row else ""
        lines.append(f"{''.join(stack):<19}{cells}")
    return lines
