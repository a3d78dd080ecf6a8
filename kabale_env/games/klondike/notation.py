"""Klondike's part in a position as text."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from kabale_env.engine.card_names import CARD_NAMES
from kabale_env.engine.cards import card_of, rank_of, suit_of
from kabale_env.games.game import Notation
from kabale_env.games.klondike.deal_formats import solvitaire_pile
from kabale_env.games.klondike.rules import COLUMNS, fits_on
from kabale_env.games.table import Cards, Table
from kabale_env.jit import Array
from kabale_env.support.files import LineError

_RULES = (
    "This is Klondike. Win by building the four foundations up by suit, from ace to king; their "
    "top cards are listed. The seven numbered piles build down in alternating colours. A face-up "
    "card moves with all that lies on it, and only a king fills an empty pile. An uncovered "
    "face-down card turns up. 9H→TS lays the nine of hearts on the ten of spades."
)


def _write(table: Table) -> dict[str, Cards]:
    return {"foundations": tuple(cards[-1] for cards in table.foundations if cards)}


def _read(lines: Mapping[str, tuple[int, Cards]], _fields: dict[str, Array]) -> dict[str, Cards]:
    number, tops = lines["foundations"]
    if len({suit_of(top) for top in tops}) < len(tops):
        raise LineError(number, "a suit appears twice: give only the top card of each foundation")
    cards = (card_of(rank, suit_of(top)) for top in tops for rank in range(rank_of(top) + 1))
    return {"foundations": tuple(cards)}


def _check_pile(column: int, cards: Cards, face_down: int) -> None:
    if face_down > column:
        raise ValueError(
            f"column {column + 1} has at most {column} face-down cards, not {face_down}"
        )
    for parent, card in pairwise(cards[face_down:]):
        if not fits_on(card, parent):
            raise ValueError(
                f"{CARD_NAMES[card]} cannot lie on {CARD_NAMES[parent]}: face-up cards go down by "
                f"one and alternate in colour; a known face-down card is <{CARD_NAMES[parent]}>"
            )


def _from_solvitaire(record: Any) -> list[str]:
    """A lower-case suit marks a face-down card. A fresh deal needs no marks."""
    fields = (
        {key.lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    )
    piles = fields.get("tableau piles")
    home = fields.get("foundations", fields.get("foundation", []))
    if not (isinstance(piles, list) and len(piles) == COLUMNS and isinstance(home, list)):
        raise ValueError(f'a Solvitaire game is a JSON object with {COLUMNS} "tableau piles"')
    names = [name for entry in home for name in (entry if isinstance(entry, list) else [entry])]
    tops = {suit_of(card): card for card in sorted(solvitaire_pile(list(filter(None, names))))}
    lines = {
        "foundations": [CARD_NAMES[card] for card in tops.values()],
        "waste": [CARD_NAMES[card] for card in solvitaire_pile(fields.get("waste", []))],
        "hand": [CARD_NAMES[card] for card in solvitaire_pile(fields.get("stock", []))[::-1]],
    }
    columns = [solvitaire_pile(pile) for pile in piles]
    is_down = [[name.strip()[-1].islower() for name in pile] for pile in piles]
    if not any(map(any, is_down)) and list(map(len, columns)) == list(range(1, COLUMNS + 1)):
        is_down = [[True] * column + [False] for column in range(COLUMNS)]
    for number, column in enumerate(zip(columns, is_down, strict=True), 1):
        lines[str(number)] = [
            ("<{}>" if down else "{}").format(CARD_NAMES[card])
            for card, down in zip(*column, strict=True)
        ]
    return [f"{label}: {' '.join(words)}" for label, words in lines.items()]


NOTATION = Notation(_RULES, ("foundations",), _write, _read, _check_pile, _from_solvitaire)
