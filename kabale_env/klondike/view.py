"""How Klondike is put into words and laid out for people."""

from itertools import zip_longest
from typing import Any

from kabale_env.cards import (
    CARD_NAMES,
    KING,
    RANKS,
    SUIT_SIGNS,
    SUITS,
    card_label,
    card_of,
    rank_of,
    ranks_in,
)
from kabale_env.klondike.rules import COLUMNS, TARGETS, TO_FIRST_PARENT, TO_FOUNDATION, parent_of
from kabale_env.table import (
    CARD_HEIGHT,
    CARD_WIDTH,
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

_STEP = CARD_WIDTH + GAP
_COLUMNS_TOP = MARGIN + CARD_HEIGHT + 30
_COLUMN_ROOM = 330  # from the top of a column's first card to the top of its last
_BACK_STEP, _FACE_STEP = 12, 27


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
    return f"{card_label(card)}{' and its run' if has_run else ''} from {source} {place}"


def foundations(state: Any) -> tuple[Cards, ...]:
    sizes = [ranks_in(int(state["foundation"]), suit).bit_count() for suit in range(SUITS)]
    return tuple(
        tuple(card_of(rank, suit) for rank in range(RANKS)[:size])
        for suit, size in enumerate(sizes)
    )


def arrange(table: Table) -> Layout:
    items = arrange_stock(table, MARGIN, MARGIN)
    for suit, cards in enumerate(table.foundations):
        x = MARGIN + _STEP * (COLUMNS - SUITS + suit)
        items.append(Placed(x, MARGIN, cards[-1]) if cards else Placed(x, MARGIN, -1, "spot", suit))
    for column, (cards, face_down) in enumerate(zip(table.piles, table.face_down, strict=True)):
        x, y = MARGIN + _STEP * column, _COLUMNS_TOP
        if not cards:
            items.append(Placed(x, y, look="spot"))
        # Face-down cards that are known need room for their names.
        back_step = _FACE_STEP if face_down and cards[0] >= 0 else _BACK_STEP
        steps = [back_step if height < face_down else _FACE_STEP for height in range(len(cards))]
        squeeze = min(1.0, _COLUMN_ROOM / max(sum(steps[:-1]), 1))
        for height, card in enumerate(cards):
            items.append(Placed(x, y, card, "back" if height < face_down else "face"))
            y += int(steps[height] * squeeze)
    return Layout(
        width=2 * MARGIN + COLUMNS * _STEP - GAP,
        height=_COLUMNS_TOP + _COLUMN_ROOM + CARD_HEIGHT + MARGIN,
        items=tuple(items),
        counter=(MARGIN + CARD_WIDTH // 2, MARGIN + CARD_HEIGHT + 14),
    )


def write(table: Table) -> list[str]:
    tops = [
        text_cell(cards[-1]) if cards else f" -{sign} "
        for cards, sign in zip(table.foundations, SUIT_SIGNS, strict=True)
    ]
    numbers = [f"  {column + 1} " for column in range(COLUMNS)]
    rows = zip_longest(*text_piles(table), fillvalue=" " * 4)
    return [f"foundations    {' '.join(tops)}", "", *map(" ".join, (numbers, *rows))]
