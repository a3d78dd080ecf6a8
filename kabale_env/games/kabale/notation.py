"""Kabale's part in a position as text."""

from collections.abc import Mapping

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import RANKS, SUITS, rank_of, suit_of
from kabale_env.games.game import Notation
from kabale_env.games.kabale.rules import NO_SUIT, STACK_SIZE
from kabale_env.games.table import Cards, Table
from kabale_env.jit import Array
from kabale_env.support.files import LineError, at_line

_ROWS = tuple(f"row {row + 1}" for row in range(SUITS))
_RULES = (
    "This is Kabale, also called Osmosis. Win by playing every card to the four rows, one row for "
    "each suit. Row 1 takes any card of its suit. A card of the base card's rank opens the next "
    "row for its suit. A lower row takes a card only if that rank lies in the row above. Cards "
    "come from the tops of the four numbered piles and from the hand. 9H→row plays the nine of "
    "hearts."
)


def _write(table: Table) -> dict[str, Cards]:
    return {"base": table.foundations[0][:1], **dict(zip(_ROWS, table.foundations, strict=True))}


def _read(lines: Mapping[str, tuple[int, Cards]], fields: dict[str, Array]) -> dict[str, Cards]:
    number, base = lines["base"]
    if len(base) != 1 or base[0] not in lines[_ROWS[0]][1]:
        raise LineError(number, "name the card that began row 1, as in base: 5H")
    fields["base_rank"][...] = rank_of(base[0])
    fields["row_suit"][:] = NO_SUIT
    ranks_above = set(range(RANKS))
    for row, label in enumerate(_ROWS):
        number, cards = lines[label]
        with at_line(number):
            _check_row(cards, rank_of(base[0]), ranks_above)
        if cards:
            fields["row_suit"][row] = suit_of(cards[0])
        ranks_above = set(map(rank_of, cards))
    return {label: lines[label][1] for label in _ROWS}


def _check_row(cards: Cards, base_rank: int, ranks_above: set[int]) -> None:
    if len(set(map(suit_of, cards))) > 1:
        raise ValueError("a row holds one suit")
    if cards and base_rank not in map(rank_of, cards):
        raise ValueError("a row opens with a card of the base card's rank, and this has none")
    for card in cards:
        if rank_of(card) not in ranks_above:
            raise ValueError(f"{CARD_NAMES[card]} needs its rank in the row above")


def _check_pile(_stack: int, cards: Cards, face_down: int) -> None:
    if len(cards) > min(STACK_SIZE, face_down + 1):
        raise ValueError(
            f"a stack holds up to {STACK_SIZE} cards, and only its top is face up; "
            "a known face-down card is written like <4H>"
        )


NOTATION = Notation(_RULES, ("base", *_ROWS), _write, _read, _check_pile)
