"""Other programs' formats for a Klondike deal. Each is read into, and written from, our order."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from typing import Any

from kabale_env.cards import CARD_NAMES, CARDS, RANKS, SUITS, card_of, deal_line, rank_of, suit_of
from kabale_env.deals.names import checked_deck, parse_cards, words_of
from kabale_env.klondike.rules import COLUMNS, HAND

_COLUMN_STARTS = list(accumulate(range(COLUMNS + 1)))
# Where the cards land when the columns are dealt row by row, and then the hand.
_ROW_BY_ROW = [
    *(_COLUMN_STARTS[column] + row for row in range(COLUMNS) for column in range(row, COLUMNS)),
    *range(CARDS - HAND, CARDS),
]


def _split(cards: bytes) -> tuple[list[bytes], bytes]:
    columns = [cards[start : start + size] for size, start in enumerate(_COLUMN_STARTS[:-1], 1)]
    return columns, cards[-HAND:]


def join_layout(columns: Sequence[bytes], hand: bytes) -> bytes:
    sizes = [len(column) for column in columns]
    if sizes != list(range(1, COLUMNS + 1)) or len(hand) != HAND:
        raise ValueError(
            f"no Klondike deal: it has columns of {sizes} cards and {len(hand)} in the hand, "
            f"not columns of 1 to {COLUMNS} and {HAND}"
        )
    return checked_deck(b"".join([*columns, hand]))


def read_digits(digits: str) -> bytes:
    """Klondike-Solver and MinimalKlondike: a two-digit rank and a one-digit suit per card."""
    if len(digits) != 3 * CARDS:
        raise ValueError(f"a digit string has {3 * CARDS} digits, not {len(digits)}")
    cards = bytearray(CARDS)
    for index, place in enumerate(_ROW_BY_ROW):
        code = digits[3 * index : 3 * index + 3]
        rank, suit = int(code[:2]) - 1, int(code[2]) - 1
        if not (0 <= rank < RANKS and 0 <= suit < SUITS):
            raise ValueError(f"unknown card {code!r}, number {index + 1} of the digit string")
        cards[place] = card_of(rank, suit)
    return checked_deck(bytes(cards))


def write_digits(cards: bytes) -> str:
    dealt = [cards[place] for place in _ROW_BY_ROW]
    return "".join(f"{rank_of(card) + 1:02}{suit_of(card) + 1}" for card in dealt)


def read_pysol_column(words: list[str]) -> bytes:
    """A board may leave out the marks of the face-down cards, but not put them elsewhere."""
    names = [re.sub(r"^<(.*)>$", r"\1", word) for word in words]
    is_down = [name != word for name, word in zip(names, words, strict=True)]
    cards = parse_cards(names)
    if any(is_down) and is_down != [True] * (len(words) - 1) + [False]:
        raise ValueError("no Klondike deal: a column starts with just its top card face up")
    return cards


def write_pysol(cards: bytes) -> str:
    columns, hand = _split(cards)
    lines = [
        " ".join([*(f"<{CARD_NAMES[card]}>" for card in column[:-1]), CARD_NAMES[column[-1]]])
        for column in columns
    ]
    return "\n".join([f"Talon: {deal_line(hand)}", *lines])


def _solvitaire_pile(pile: Any) -> bytes:
    if not isinstance(pile, list) or not all(isinstance(name, str) for name in pile):
        raise ValueError("a Solvitaire pile is a list of card names")
    return parse_cards(" ".join(words_of(name)) for name in pile)


def read_solvitaire(record: Any) -> bytes:
    """Solvitaire turns the last card of its stock first."""
    fields = (
        {key.lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    )
    piles, stock = fields.pop("tableau piles", None), fields.pop("stock", None)
    if not isinstance(piles, list) or stock is None:
        raise ValueError('a Solvitaire deal is a JSON object with "tableau piles" and "stock"')
    for name, value in fields.items():
        if isinstance(value, list) and any(value):
            raise ValueError(f"no Klondike deal: it has cards in {name[:30]!r}")
    return join_layout([_solvitaire_pile(pile) for pile in piles], _solvitaire_pile(stock)[::-1])


def write_solvitaire(cards: bytes) -> str:
    columns, hand = _split(cards)
    stock, *piles = (
        [CARD_NAMES[card].replace("T", "10") for card in pile]
        for pile in chain([hand[::-1]], columns)
    )
    piles = [[*(name[:-1] + name[-1].lower() for name in pile[:-1]), pile[-1]] for pile in piles]
    return json.dumps({"tableau piles": piles, "stock": stock})


WRITERS: dict[str, Callable[[bytes], str]] = {
    "lines": deal_line,
    "digits": write_digits,
    "pysol": write_pysol,
    "solvitaire": write_solvitaire,
}
