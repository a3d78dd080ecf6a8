"""Other programs' formats for a Klondike deal. Each is read into, and written from, our order."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import Any

from kabale_env.engine.card_names import (
    CARD_NAMES,
    checked_deck,
    deal_line,
    parse_cards,
    unlabelled,
    words_of,
)
from kabale_env.engine.cards import CARDS, RANKS, SUITS, card_of, rank_of, suit_of
from kabale_env.games.game import DealFormat
from kabale_env.games.klondike.rules import COLUMNS, HAND
from kabale_env.support.files import Lines, at_line
from kabale_env.support.json_values import begins_json, json_values

_COLUMN_STARTS = list(accumulate(range(COLUMNS + 1)))
# Where the cards land when the columns are dealt row by row, and then the hand.
_ROW_BY_ROW = [
    *(_COLUMN_STARTS[column] + row for row in range(COLUMNS) for column in range(row, COLUMNS)),
    *range(CARDS - HAND, CARDS),
]
_TALON = re.compile(r"""^[\s"',;]*talon\s*:""", re.IGNORECASE)
_RANK_BY_NUMBER = {"1": "A", "11": "J", "12": "Q", "13": "K"}
_NUMBERED_PILE = re.compile(r"\s*(\d{1,2})\s*:([^#]*)(#.*)?")
_DIAGRAM_TRIMMINGS = re.compile(r"\s*((0|9|1[0-2])\s*:|minimum moves needed\s*:\s*\d+)\s*", re.I)


def _split(cards: bytes) -> tuple[list[bytes], bytes]:
    columns = [cards[start : start + size] for size, start in enumerate(_COLUMN_STARTS[:-1], 1)]
    return columns, cards[-HAND:]


def _joined(columns: Sequence[bytes], hand: bytes) -> bytes:
    sizes = [len(column) for column in columns]
    if sizes != list(range(1, COLUMNS + 1)) or len(hand) != HAND:
        raise ValueError(
            f"no Klondike deal: it has columns of {sizes} cards and {len(hand)} in the hand, "
            f"not columns of 1 to {COLUMNS} and {HAND}"
        )
    return checked_deck(b"".join([*columns, hand]))


def _begins_digits(line: str) -> bool:
    return re.fullmatch("[0-9]{21,}", "".join(words_of(unlabelled(line)))) is not None


def _read_digits(_number: int, line: str, _lines: Lines) -> Iterator[bytes]:
    """Klondike-Solver and MinimalKlondike: a two-digit rank and a one-digit suit per card."""
    digits = "".join(words_of(unlabelled(line)))
    if len(digits) != 3 * CARDS:
        raise ValueError(f"a digit string has {3 * CARDS} digits, not {len(digits)}")
    cards = bytearray(CARDS)
    for index, place in enumerate(_ROW_BY_ROW):
        code = digits[3 * index : 3 * index + 3]
        rank = int(code[:2]) - 1
        suit = int(code[2]) - 1
        if not (0 <= rank < RANKS and 0 <= suit < SUITS):
            raise ValueError(f"unknown card {code!r}, number {index + 1} of the digit string")
        cards[place] = card_of(rank, suit)
    yield checked_deck(bytes(cards))


def _write_digits(cards: bytes) -> str:
    dealt = [cards[place] for place in _ROW_BY_ROW]
    return "".join(f"{rank_of(card) + 1:02}{suit_of(card) + 1}" for card in dealt)


def _pysol_column(words: list[str]) -> bytes:
    """A board may leave out the marks of the face-down cards, but not put them elsewhere."""
    names = [re.sub(r"^<(.*)>$", r"\1", word) for word in words]
    is_down = [name != word for name, word in zip(names, words, strict=True)]
    cards = parse_cards(names)
    if any(is_down) and is_down != [True] * (len(words) - 1) + [False]:
        raise ValueError("no Klondike deal: a column starts with just its top card face up")
    return cards


def _read_pysol(_number: int, line: str, lines: Lines) -> Iterator[bytes]:
    hand = parse_cards(words_of(_TALON.sub("", line)))
    columns = []
    for number, following in islice(lines, COLUMNS):
        if _TALON.match(following):
            break
        with at_line(number):
            columns.append(_pysol_column(words_of(unlabelled(following))))
    yield _joined(columns, hand)


def _write_pysol(cards: bytes) -> str:
    columns, hand = _split(cards)
    lines = [
        " ".join([*(f"<{CARD_NAMES[card]}>" for card in column[:-1]), CARD_NAMES[column[-1]]])
        for column in columns
    ]
    return "\n".join([f"Talon: {deal_line(hand)}", *lines])


def solvitaire_pile(pile: Any) -> bytes:
    if not isinstance(pile, list) or not all(isinstance(name, str) for name in pile):
        raise ValueError("a Solvitaire pile is a list of card names")
    names = (" ".join(words_of(name)) for name in pile)
    return parse_cards(_RANK_BY_NUMBER.get(name[:-1], name[:-1]) + name[-1:] for name in names)


def _solvitaire_deal(record: Any) -> bytes:
    """Solvitaire turns the last card of its stock first."""
    fields = (
        {key.lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    )
    piles = fields.pop("tableau piles", None)
    stock = fields.pop("stock", None)
    if not isinstance(piles, list) or stock is None:
        raise ValueError('a Solvitaire deal is a JSON object with "tableau piles" and "stock"')
    for name, value in fields.items():
        if isinstance(value, list) and any(value):
            raise ValueError(f"no Klondike deal: it has cards in {name[:30]!r}")
    return _joined([solvitaire_pile(pile) for pile in piles], solvitaire_pile(stock)[::-1])


def _read_solvitaire(number: int, line: str, lines: Lines) -> Iterator[bytes]:
    for value in json_values(number, line, lines):
        yield from map(_solvitaire_deal, value if isinstance(value, list) and value else [value])


def _write_solvitaire(cards: bytes) -> str:
    columns, hand = _split(cards)
    stock, *piles = (
        [CARD_NAMES[card].replace("T", "10") for card in pile]
        for pile in chain([hand[::-1]], columns)
    )
    piles = [[*(name[:-1] + name[-1].lower() for name in pile[:-1]), pile[-1]] for pile in piles]
    return json.dumps({"tableau piles": piles, "stock": stock})


def _diagram_pile(line: str, wanted: int) -> list[str] | None:
    match = _NUMBERED_PILE.fullmatch(line)
    return words_of(match[2].replace("-", " ")) if match and int(match[1]) == wanted else None


def _begins_diagram(line: str) -> bool:
    return len(_diagram_pile(line, 1) or ()) == 1 or bool(_DIAGRAM_TRIMMINGS.fullmatch(line))


def _read_diagram(number: int, line: str, lines: Lines) -> Iterator[bytes]:
    """Klondike-Solver numbers the columns 1 to 7, top card first, and the hand 8."""
    if _DIAGRAM_TRIMMINGS.fullmatch(line):  # the empty waste and foundations, and its estimate
        return
    piles = []
    for wanted, (at, text) in enumerate([(number, line), *islice(lines, COLUMNS)], 1):
        with at_line(at):
            if (names := _diagram_pile(text, wanted)) is None:
                raise ValueError(f"expected pile {wanted} of Klondike-Solver's diagram")
            if 1 < wanted <= COLUMNS and text.partition("#")[0].count("-") != len(names) - 1:
                raise ValueError(
                    "in Klondike-Solver's diagram the top card comes first, and a - marks "
                    "each card under it; without them the order is unclear"
                )
            piles.append(parse_cards(names))
    yield _joined([pile[::-1] for pile in piles[:COLUMNS]], b"".join(piles[COLUMNS:]))


FORMATS = {
    "digits": DealFormat(_begins_digits, _read_digits, _write_digits),
    "pysol": DealFormat(lambda line: bool(_TALON.match(line)), _read_pysol, _write_pysol),
    "solvitaire": DealFormat(begins_json, _read_solvitaire, _write_solvitaire),
    "diagram": DealFormat(_begins_diagram, _read_diagram),
}
