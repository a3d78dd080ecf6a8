"""How Kabale is put into words and laid out for people."""

from typing import Any

from kabale_env.cards import CARD_NAMES, RANKS, card_label, card_of, holds, rank_of, suit_of
from kabale_env.kabale.rules import NO_SUIT, STACK_SIZE, STACKS
from kabale_env.table import (
    CARD_HEIGHT,
    CARD_WIDTH,
    FAN_STEP,
    GAP,
    MARGIN,
    Cards,
    Layout,
    Placed,
    Table,
    arrange_stock,
    text_cell,
    text_piles,
)

_LINE = CARD_HEIGHT + GAP
_ROWS_LEFT = MARGIN + FAN_STEP * (STACK_SIZE - 1) + CARD_WIDTH + 2 * GAP
_RANK_STEP = 30


def action_name(action: int) -> str:
    return f"{CARD_NAMES[action]}→row"


def row_for(table: Table, card: int) -> int:
    """The row of the card's suit, or the one that would open next."""
    return next(
        row
        for row, cards in enumerate(table.foundations)
        if not cards or suit_of(cards[0]) == suit_of(card)
    )


def slot_for(table: Table, card: int) -> int:
    """A card's place in its row. Equal ranks line up, so that gaps show what may be played."""
    return (rank_of(card) - rank_of(table.foundations[0][0])) % RANKS


def describe(table: Table, action: int) -> str:
    kind, index, _ = table.locate(action)
    source = f"stack {index + 1}" if kind == "pile" else f"the {kind}"
    row = row_for(table, action)
    verb = "to" if table.foundations[row] else "opens"
    return f"{card_label(action)} from {source} {verb} row {row + 1}"


def foundations(state: Any) -> tuple[Cards, ...]:
    """The rows from the top, each from the base card's rank upwards."""
    ranks = [(int(state["base_rank"]) + slot) % RANKS for slot in range(RANKS)]
    rows = [
        [card_of(rank, suit) for rank in ranks if suit != NO_SUIT]
        for suit in state["row_suit"].tolist()
    ]
    return tuple(
        tuple(card for card in row if holds(int(state["foundation"]), card)) for row in rows
    )


def arrange(table: Table) -> Layout:
    items = []
    for line, (stack, row) in enumerate(zip(table.piles, table.foundations, strict=True)):
        y = MARGIN + _LINE * line
        for x, cards in ((MARGIN, stack), (_ROWS_LEFT, row)):
            if not cards:
                items.append(Placed(x, y, look="spot"))
        for height, card in enumerate(stack):
            is_top = height == len(stack) - 1
            items.append(Placed(MARGIN + FAN_STEP * height, y, card, "face" if is_top else "back"))
        items += [Placed(_ROWS_LEFT + _RANK_STEP * slot_for(table, card), y, card) for card in row]
    bottom = MARGIN + _LINE * STACKS + GAP
    return Layout(
        width=_ROWS_LEFT + _RANK_STEP * (RANKS - 1) + CARD_WIDTH + MARGIN,
        height=bottom + CARD_HEIGHT + MARGIN,
        items=(*items, *arrange_stock(table, _ROWS_LEFT, bottom)),
        counter=(_ROWS_LEFT - 4 * GAP, bottom + CARD_HEIGHT // 2),
    )


def write(table: Table) -> list[str]:
    lines = [f"{'stacks':<19}rows"]
    for stack, row in zip(text_piles(table), table.foundations, strict=True):
        slots = {slot_for(table, card): text_cell(card).strip() for card in row}
        cells = " ".join(slots.get(slot, " ·") for slot in range(RANKS)) if row else ""
        lines.append(f"{''.join(stack):<19}{cells}")
    return lines
