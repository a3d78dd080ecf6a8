"""From the bytes of an observation to a `Table`.

A hand-written agent needs this at every decision, so it uses no NumPy and no loop over the cards.
"""

import functools
import struct
from collections.abc import Callable, Mapping
from typing import Any

from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.games.table import Cards, Table

_AS_DIGITS = b"0" + b"1" * 255  # for `bytes.translate`
_ALL_CARDS = bytes(range(CARDS))


class _Fields:
    """An observation's fields by name. As bytes, negative numbers are 256 higher."""

    __slots__ = ("_data", "_where")

    def __init__(self, data: bytes, where: Mapping[str, Any]) -> None:
        self._data = data
        self._where = where

    def __getitem__(self, name: str) -> Any:
        return self._data[self._where[name]]


class TableReader:
    """An observation gives each card's place, and a table each place's card.

    To turn one into the other, all places get a number: 0 for nowhere, then the stock's places,
    then each pile's from the bottom up.
    """

    def __init__(
        self,
        game: str,
        where: Mapping[str, Any],
        highest: bytes,
        foundations: Callable[[int, Any], tuple[Cards, ...]],
    ) -> None:
        """`where` has each field's index or slice, and `highest` each byte's upper bound."""
        self._game = game
        self._where = where
        self._foundations = foundations

        self._pile_starts = []  # the number of each pile's bottom place
        count = 1 + max(highest[where["stock_place"]])
        for room in highest[where["pile_size"]]:
            self._pile_starts.append(count)
            count += room
        # From the field `pile`, to the number that the field `height` counts from.
        self._pile_bases = bytes([0, *(start - 1 for start in self._pile_starts)]).ljust(256, b"\0")
        self._all_places = bytes(range(count))
        self._unseen_then_cards = struct.pack("b", NO_CARD) * count + _ALL_CARDS
        self._as_numbers = struct.Struct(f"{count}b").unpack_from

        # Agents often call both `legal_moves` and `table_of` on one observation.
        self.read = functools.lru_cache(maxsize=1)(self._read)

    def _read(self, data: bytes) -> Table:
        where = self._where
        pile_sizes = data[where["pile_size"]]
        hand_start = 1 + data[where["waste_size"]]
        hand_end = hand_start + data[where["hand_size"]]
        if sum(pile_sizes) + hand_end - 1 > CARDS:
            raise ValueError(f"no game of {self._game} gives this observation")

        cards = self._card_in_each_place(data)
        piles = [
            cards[start : start + size]
            for start, size in zip(self._pile_starts, pile_sizes, strict=True)
        ]
        on_foundations = int(data[where["foundation"]].translate(_AS_DIGITS)[::-1], base=2)
        passes_left = data[where["passes_left"]]
        return Table(
            game=self._game,
            piles=tuple(piles),
            face_down=tuple(data[where["pile_face_down"]]),
            foundations=self._foundations(on_foundations, _Fields(data, where)),
            hand=cards[hand_start:hand_end],
            waste=cards[1:hand_start],
            fan_size=data[where["fan_size"]],
            passes_left=passes_left if passes_left <= BYTE_MAX else None,
        )

    def _card_in_each_place(self, data: bytes) -> Cards:
        where = self._where
        # A place's number fits in a byte, so one sum of long integers adds for all 52 cards.
        places = (
            int.from_bytes(data[where["pile"]].translate(self._pile_bases))
            + int.from_bytes(data[where["height"]])
            + int.from_bytes(data[where["stock_place"]])
        ).to_bytes(CARDS)
        # `maketrans` makes a table from pairs, of which the later ones count. So each place is
        # unseen, unless a card names it.
        return self._as_numbers(bytes.maketrans(self._all_places + places, self._unseen_then_cards))
