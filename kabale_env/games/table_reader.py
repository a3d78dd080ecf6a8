"""From the bytes of an observation to a `Table`.

A hand-written agent needs this at every decision, so it uses plain bytes and no loop over cards.
"""

import operator
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kabale_env.engine.cards import CARDS, NO_CARD
from kabale_env.engine.observation import BYTE_MAX
from kabale_env.games.table import Cards, Table
from kabale_env.jit import Array

_AS_DIGITS = b"0" + b"1" * 255  # for `bytes.translate`
_ALL_CARDS = bytes(range(CARDS))
_OF_CARDS = ("pile", "height", "stock_place", "foundation")
_OF_TABLE = ("pile_size", "pile_face_down", "waste_size", "hand_size", "fan_size", "passes_left")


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
        as_bytes: Callable[[Array], Array],
        foundations: Callable[[int, Any], tuple[Cards, ...]],
    ) -> None:
        """`where` has each field's index or slice, and `highest` each byte's upper bound."""
        self._game = game
        self._where = where
        self._card_fields = operator.itemgetter(*(where[name] for name in _OF_CARDS))
        self._table_fields = operator.itemgetter(*(where[name] for name in _OF_TABLE))
        self._size = len(highest)
        self._as_bytes = as_bytes
        self._foundations = foundations

        starts = []  # the number of each pile's bottom place
        count = 1 + max(highest[where["stock_place"]])
        for room in highest[where["pile_size"]]:
            starts.append(count)
            count += room
        self._pile_starts = list(enumerate(starts))
        # From the field `pile`, to the number that the field `height` counts from.
        self._pile_bases = bytes([0, *(start - 1 for start in starts)]).ljust(256, b"\0")
        self._all_places = bytes(range(count))
        self._unseen_then_cards = struct.pack("b", NO_CARD) * count + _ALL_CARDS
        self._as_numbers = struct.Struct(f"{count}b").unpack_from

        self._last: tuple[Any, Any] = (None, None)  # an observation's key, and what it gave

    def read(self, observation: Array) -> tuple[bytes, Table]:
        """One observation as checked bytes, and its table.

        The last answer is kept, since agents often call both `legal_moves` and `table_of`.
        """
        numbers = np.asarray(observation)
        key = (numbers.tobytes(), numbers.dtype, numbers.shape)
        answer: tuple[bytes, Table]
        last_key, answer = self._last
        if key != last_key or numbers.dtype.hasobject:  # whose bytes would be only addresses
            data = self._as_bytes(numbers).tobytes()
            if len(data) != self._size:
                raise ValueError(f"expected one observation, not the shape {numbers.shape}")
            answer = data, self._table_in(data)
            self._last = key, answer
        return answer

    def _table_in(self, data: bytes) -> Table:
        pile, height, stock_place, foundation = self._card_fields(data)
        sizes, face_down, waste_size, hand_size, fan_size, passes_left = self._table_fields(data)
        if sum(sizes) + waste_size + hand_size > CARDS:
            raise ValueError(f"no game of {self._game} gives this observation")

        # A place's number fits in a byte, so one sum of long integers adds for all 52 cards.
        places = (
            int.from_bytes(pile.translate(self._pile_bases))
            + int.from_bytes(height)
            + int.from_bytes(stock_place)
        ).to_bytes(CARDS)
        # `maketrans` makes a table from pairs, of which the later ones count. So each place is
        # unseen, unless a card names it.
        by_place = bytes.maketrans(self._all_places + places, self._unseen_then_cards)
        cards = self._as_numbers(by_place)

        piles = [cards[start : start + sizes[index]] for index, start in self._pile_starts]
        hand_start = 1 + waste_size
        on_foundations = int(foundation.translate(_AS_DIGITS)[::-1], 2)
        # A frozen class sets its fields one by one, which would take a quarter of all this time.
        table = object.__new__(Table)
        table.__dict__.update(
            game=self._game,
            piles=tuple(piles),
            face_down=tuple(face_down),
            foundations=self._foundations(on_foundations, _Fields(data, self._where)),
            hand=cards[hand_start : hand_start + hand_size],
            waste=cards[1:hand_start],
            fan_size=fan_size,
            passes_left=passes_left if passes_left <= BYTE_MAX else None,
            balance=None,
            is_direct=False,
        )
        return table
