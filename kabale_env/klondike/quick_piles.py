"""Quick-Piles: one key for each pile, which makes that pile's most natural move."""

from kabale_env.cards import CLUBS, DIAMONDS, HEARTS, KING, SPADES, rank_of
from kabale_env.jit import Array
from kabale_env.klondike.rules import (
    TARGETS,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TURN,
    parent_of,
)
from kabale_env.table import Table

QUICK_KEYS = ("1", "2", "5", "6", "7", "8", "9", "0", "+", "Q", "W", "A", "S")
TAKE_BACK_SUITS = (HEARTS, DIAMONDS, CLUBS, SPADES)


def column_moves(table: Table, mask: Array, card: int) -> dict[int, int]:
    """The legal actions that take `card` to a column, by that column."""
    moves = {}
    for target in (TO_FIRST_PARENT, TO_SECOND_PARENT):
        if mask[TARGETS * card + target]:
            is_king = rank_of(card) == KING
            column = table.piles.index(()) if is_king else table.locate(parent_of(card, target))[1]
            moves[column] = TARGETS * card + target
    return moves


def to_best_column(table: Table, mask: Array, card: int) -> int | None:
    """The best column hides the fewest cards, since its run has the least need to move on."""
    moves = column_moves(table, mask, card)
    return (
        moves[min(moves, key=lambda column: (table.face_down[column], column))] if moves else None
    )


def to_foundation(mask: Array, card: int) -> int | None:
    return TARGETS * card + TO_FOUNDATION if mask[TARGETS * card + TO_FOUNDATION] else None


def to_column_else_foundation(table: Table, mask: Array, head: int, top: int) -> int | None:
    action = to_best_column(table, mask, head)
    return to_foundation(mask, top) if action is None else action


def quick_actions(table: Table, mask: Array) -> list[int | None]:
    """The action of each of QUICK_KEYS, or None for a key that does nothing now."""
    runs = [pile[face_down:] for pile, face_down in zip(table.piles, table.face_down, strict=True)]
    taken_back = [table.foundations[suit] for suit in TAKE_BACK_SUITS]
    return [
        TURN if mask[TURN] else None,
        *(
            to_column_else_foundation(table, mask, run[0], run[-1]) if run else None
            for run in (table.waste[-1:], *runs)
        ),
        *(to_best_column(table, mask, cards[-1]) if cards else None for cards in taken_back),
    ]
