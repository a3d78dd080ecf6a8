"""A position as plain Python values, and its arrangement, for all that shows a game to people."""

from dataclasses import dataclass
from typing import Literal

from kabale_env.cards import NO_CARD, RANK_LETTERS, SUIT_SIGNS, rank_of, suit_of

Cards = tuple[int, ...]
PileKind = Literal["hand", "waste", "pile", "foundation"]


@dataclass(frozen=True)
class Table:
    """Cards are listed bottom to top, the hand in turning order. An unknown card is NO_CARD."""

    game: str
    piles: tuple[Cards, ...]
    face_down: tuple[int, ...]
    foundations: tuple[Cards, ...]
    hand: Cards
    waste: Cards
    fan_size: int

    @property
    def fan(self) -> Cards:
        """The waste cards that show."""
        return self.waste[len(self.waste) - self.fan_size :]

    def locate(self, card: int) -> tuple[PileKind, int, int]:
        """The kind of pile that holds a known card, which one of that kind, and at what height."""
        places: dict[PileKind, tuple[Cards, ...]] = {
            "pile": self.piles,
            "foundation": self.foundations,
            "waste": (self.waste,),
            "hand": (self.hand,),
        }
        for kind, piles in places.items():
            for index, pile in enumerate(piles):
                if card in pile:
                    return kind, index, pile.index(card)
        raise ValueError(f"card {card} is not known to lie on this table")


@dataclass(frozen=True)
class Placed:
    """A card, or the spot of an empty pile, with its top left corner in pixels."""

    x: int
    y: int
    card: int = NO_CARD
    look: Literal["face", "back", "spot"] = "face"
    suit: int | None = None  # the sign on a spot


@dataclass(frozen=True)
class Layout:
    """A picture's contents, back to front. Its size is the same throughout a game."""

    width: int
    height: int
    items: tuple[Placed, ...]
    counter: tuple[int, int]  # where the count of cards left in the hand is centred


CARD_WIDTH, CARD_HEIGHT = 72, 100
MARGIN, GAP, FAN_STEP = 20, 14, 24


def arrange_stock(table: Table, x: int, y: int) -> list[Placed]:
    """The hand at `x`, `y`, with the fan of the waste to its right."""
    hand = Placed(x, y, look="back" if table.hand else "spot")
    left = x + CARD_WIDTH + GAP
    return [hand, *(Placed(left + FAN_STEP * n, y, card) for n, card in enumerate(table.fan))]


def text_cell(card: int, face_down: bool = False) -> str:
    """Four signs wide. A face-down card is in brackets, and `##` while it is unknown."""
    name = "##" if card == NO_CARD else RANK_LETTERS[rank_of(card)] + SUIT_SIGNS[suit_of(card)]
    return f"[{name}]" if face_down else f" {name} "


def text_piles(table: Table) -> list[list[str]]:
    return [
        [text_cell(card, height < face_down) for height, card in enumerate(pile)]
        for pile, face_down in zip(table.piles, table.face_down, strict=True)
    ]
